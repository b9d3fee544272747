/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The verdict on each host of a log, and on the whole. */
#ifndef TBV_CMD_LOG_VERDICT_H
#define TBV_CMD_LOG_VERDICT_H

#include "cmd/log/nccl.h"

enum verdict {
	VERDICT_UNKNOWN,
	VERDICT_UNPROVEN,
	VERDICT_RDMA,
	VERDICT_TCP,
	VERDICT_MIXED,
	VERDICT_FAILED
};

enum verdict host_verdict(const struct nccl_log *log,
			  const struct log_host *host);
enum verdict log_verdict(const struct nccl_log *log);
struct symptoms all_symptoms(const struct nccl_log *log);

#endif
