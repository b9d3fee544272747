/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The report of tbv log. */
#ifndef TBV_CLI_LOG_H
#define TBV_CLI_LOG_H

#include "nccl.h"
#include "report.h"

/* @gbps is the link's rate, or 0 to take it from the log. */
void describe_log(json_object *report, const struct nccl_log *log, double gbps);

#endif
