/* SPDX-License-Identifier: GPL-2.0-only */
/* A tunnel is the paths that join a pair of rings to a peer's pair. */
#ifndef TBV_KERNEL_TB_TUNNEL_H
#define TBV_KERNEL_TB_TUNNEL_H

#include "kernel/tb/ring.h"

struct tbv_tunnel {
	struct tb_xdomain *xd;
	const struct tbv_ring_pair *rings;
	int out_hopid; /* 0 while it is closed */
	int in_hopid; /* 0 while its paths are disabled */
};

int tbv_tunnel_open(struct tbv_tunnel *tunnel, struct tb_xdomain *xd,
		    const struct tbv_ring_pair *rings, int least_hopid);
int tbv_tunnel_connect(struct tbv_tunnel *tunnel, int in_hopid);
void tbv_tunnel_close(struct tbv_tunnel *tunnel);

static inline u32 tbv_cable_gbps(const struct tb_xdomain *xd)
{
	/* 4 and 8 mark an asymmetric link, with three lanes one way. */
	u32 width = xd->link_width;

	return xd->link_speed * (width <= 2 ? width : width == 4 ? 3 : 1);
}

#endif
