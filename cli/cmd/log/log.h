/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The report of tbv log. */
#ifndef TBV_CMD_LOG_LOG_H
#define TBV_CMD_LOG_LOG_H

#include "cmd/log/nccl.h"
#include "util/json.h"

/* Call once, after the last file. @gbps is the link's rate, or 0 to take it from the log. */
void describe_log(json_object *report, struct nccl_log *log, double gbps);

#endif
