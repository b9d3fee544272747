/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The report of tbv status. */
#ifndef TBV_CLI_STATUS_H
#define TBV_CLI_STATUS_H

#include "report.h"

/* Adds the devices, peers and cables, with totals but no rates. */
void describe_status(json_object *report);

#endif
