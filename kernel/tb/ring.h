/* SPDX-License-Identifier: GPL-2.0-only */
/* A controller's rings, which come in pairs. */
#ifndef TBV_KERNEL_TB_RING_H
#define TBV_KERNEL_TB_RING_H

#include <linux/thunderbolt.h>

#include "engine/nhi/ring.h"

struct tbv_ring {
	struct tb_ring *ring;
	/* Runs in the interrupt, which stays off until it is rearmed. */
	void (*interrupt)(struct tbv_ring *ring);
	bool needs_rearm; /* it may be masked, or its status set */
	/* While it has changed a throttle, under ring_quirks.c's lock for those. */
	struct list_head throttle_node;
	u32 old_throttle;
};

struct tbv_ring_shape {
	u16 size; /* it holds one frame less */
	bool credits; /* the hardware's end-to-end flow control */
	/* Of an RX ring. */
	u16 end_markers;
	void (*interrupt)(struct tbv_ring *ring);
};

struct tbv_pair_shape {
	struct tbv_ring_shape tx;
	struct tbv_ring_shape rx;
};

struct tbv_ring_pair {
	struct tb *domain;
	struct tbv_ring tx;
	struct tbv_ring rx;
	bool running;
};

int tbv_pair_alloc(struct tbv_ring_pair *pair, struct tb *domain,
		   const struct tbv_pair_shape *shape);
int tbv_pair_start(struct tbv_ring_pair *pair);
void tbv_pair_stop(struct tbv_ring_pair *pair);
void tbv_pair_free(struct tbv_ring_pair *pair);

void tbv_ring_restart(struct tbv_ring *ring);
struct ring_frame *tbv_ring_receive(struct tbv_ring *ring);
bool tbv_ring_rearm(struct tbv_ring *ring);

/* A frame sets the status, whether or not an interrupt comes of it. */
static inline void tbv_ring_note_arrival(struct tbv_ring *ring)
{
	WRITE_ONCE(ring->needs_rearm, true);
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
