/* SPDX-License-Identifier: GPL-2.0-only */
/* A tunnel is a pair of rings, and the paths that join it to a peer's pair. */
#ifndef TBV_KERNEL_TB_TUNNEL_H
#define TBV_KERNEL_TB_TUNNEL_H

#include "engine/wire.h"
#include "kernel/tb/ring.h"

struct tbv_tunnel_shape {
	struct tbv_ring_shape tx;
	struct tbv_ring_shape rx;
	int out_hopid; /* 0 for any */
};

struct tbv_tunnel {
	struct tb_xdomain *xd;
	struct tbv_ring tx;
	struct tbv_ring rx;
	int out_hopid; /* 0 while it is closed */
	int in_hopid; /* 0 while its paths are disabled */
	bool running; /* the rings */
};

int tbv_tunnel_open(struct tbv_tunnel *tunnel, struct tb_xdomain *xd,
		    const struct tbv_tunnel_shape *shape);
void tbv_tunnel_start(struct tbv_tunnel *tunnel);
int tbv_tunnel_connect(struct tbv_tunnel *tunnel, int in_hopid);
void tbv_tunnel_stop(struct tbv_tunnel *tunnel);
void tbv_tunnel_close(struct tbv_tunnel *tunnel);

void *tbv_buffer_alloc(struct tbv_ring *ring, void *previous, dma_addr_t *addr);
void tbv_buffer_free(struct tbv_ring *ring, const void *buffer,
		     dma_addr_t addr);

static inline u32 tbv_cable_gbps(const struct tb_xdomain *xd)
{
	/* 4 and 8 mark an asymmetric link, with three lanes one way. */
	u32 width = xd->link_width;

	return xd->link_speed * (width <= 2 ? width : width == 4 ? 3 : 1);
}

/* The 12-bit length of a descriptor has 0 for a full frame. */
static inline u32 tbv_frame_length(const struct ring_frame *hw)
{
	return hw->size ?: TBV_FRAME_SIZE;
}

static inline bool tbv_frame_is_damaged(const struct ring_frame *hw)
{
	return hw->flags & (RING_DESC_CRC_ERROR | RING_DESC_BUFFER_OVERRUN);
}

#endif
