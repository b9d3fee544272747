/* SPDX-License-Identifier: GPL-2.0-only */
/* A lane is the hardware under one rail: two rings, their buffers and paths. */
#ifndef TBV_KERNEL_LANE_H
#define TBV_KERNEL_LANE_H

#include "nhi.h"
#include "progress.h"

struct tbv_lane_memory;

/* Its cable's work owns it, but for what the link does with @source. */
struct tbv_lane {
	struct tbv_source source;
	struct tb_xdomain *xd;
	struct tbv_ring tx;
	struct tbv_ring rx;
	struct tbv_lane_memory *memory; /* while the rings run */
	u32 next_descriptor;
	int out_hopid; /* 0 while it is closed */
	int in_hopid; /* 0 while its paths are disabled */
	bool in_link;
};

int tbv_lane_open(struct tbv_lane *lane, struct tb_xdomain *xd);
int tbv_lane_connect(struct tbv_lane *lane, struct tbv_progress *progress,
		     int in_hopid);
void tbv_lane_drain(struct tbv_lane *lane);
void tbv_lane_close(struct tbv_lane *lane);

#endif
