/* SPDX-License-Identifier: GPL-2.0-only */
/* A rail on a cable: a tunnel and its buffers. */
#ifndef TBV_KERNEL_TB_RAIL_H
#define TBV_KERNEL_TB_RAIL_H

#include "kernel/link/napi.h"
#include "kernel/tb/tunnel.h"

struct tbv_cable_rail_memory;

/* Its cable's work owns it, but for what the link does with @source. */
struct tbv_cable_rail {
	struct tbv_source source;
	struct tbv_tunnel tunnel;
	struct tbv_cable_rail_memory *memory; /* while the rings run */
	u32 next_descriptor;
	bool in_link;
};

int tbv_cable_rail_open(struct tbv_cable_rail *cabled, struct tb_xdomain *xd);
int tbv_cable_rail_connect(struct tbv_cable_rail *cabled, struct tbv_napi *napi,
			   int in_hopid);
void tbv_cable_rail_drain(struct tbv_cable_rail *cabled);
void tbv_cable_rail_close(struct tbv_cable_rail *cabled);

#endif
