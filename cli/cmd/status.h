/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The report of tbv status. */
#ifndef TBV_CMD_STATUS_H
#define TBV_CMD_STATUS_H

#include "util/json.h"

/* Adds the devices, peers and cables, with totals but no rates. */
void describe_status(json_object *report);
/* For an entry of "devices", and one of "cables". */
const char *paint_port_state(json_object *device);
const char *cable_summary(json_object *cable);

#endif
