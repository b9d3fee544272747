/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How the two ends of tbv bench find each other. */
#ifndef TBV_CMD_BENCH_MEET_H
#define TBV_CMD_BENCH_MEET_H

#include "cmd/bench/wire.h"

/*
 * Returns, in a child, once a caller has shown that RDMA reaches it. The parent
 * ends as that child does, or when @cancel is readable; that may be -1.
 */
void await_client(struct bench_end *end, int listener, int cancel);
/* Adds both nodes, and what lies between them, to @result. */
void meet_server(struct bench_end *end, const char *host, int port,
		 long long largest, bool with_tcp, json_object *result);

#endif
