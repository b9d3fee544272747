/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Gives the simulator's two hosts cores, on which all work takes its time. */
#ifndef TBV_BENCH_CORES_H
#define TBV_BENCH_CORES_H

#include "network.h"

/* One direction's work, as the native benchmark has measured it. */
struct work_costs {
	double frame_ns; /* a full one */
	double small_ns; /* one of 64 bytes */
};

extern struct work_costs sending_costs, receiving_costs;

/* Takes over the contexts of both hosts. */
void cores_start(void);
/* A program's call. It sends a little on its own core, as in the module. */
void cores_post(struct sim_qp *qp);
/* When what @port is doing now will be visible. */
u64 cores_time(const struct port *port);

#endif
