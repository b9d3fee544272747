/* SPDX-License-Identifier: GPL-2.0-only */
/* A lane is the hardware under one rail: a tunnel and its buffers. */
#ifndef TBV_KERNEL_TB_RAIL_H
#define TBV_KERNEL_TB_RAIL_H

#include "kernel/link/napi.h"
#include "kernel/tb/tunnel.h"

struct tbv_lane_memory;

/* Its cable's work owns it, but for what the link does with @source. */
struct tbv_lane {
	struct tbv_source source;
	struct tbv_tunnel tunnel;
	struct tbv_lane_memory *memory; /* while the rings run */
	u32 next_descriptor;
	bool in_link;
};

int tbv_lane_open(struct tbv_lane *lane, struct tb_xdomain *xd);
int tbv_lane_connect(struct tbv_lane *lane, struct tbv_progress *progress,
		     int in_hopid);
void tbv_lane_drain(struct tbv_lane *lane);
void tbv_lane_close(struct tbv_lane *lane);

#endif
