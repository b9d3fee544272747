/* SPDX-License-Identifier: GPL-2.0-only */
/* One direction of a tunnel. */
#ifndef TBV_KERNEL_TB_RING_H
#define TBV_KERNEL_TB_RING_H

#include <linux/thunderbolt.h>

#define TBV_PDF_START 1
#define TBV_PDF_END 2

struct tbv_ring {
	struct tb_ring *ring;
	/* Runs in the interrupt, which stays off until it is rearmed. */
	void (*interrupt)(struct tbv_ring *ring);
	bool needs_rearm; /* it may be masked, or its status set */
	/* While it has changed a throttle, under quirks.c's lock for those. */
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

int tbv_ring_alloc_tx(struct tbv_ring *ring, struct tb_nhi *nhi,
		      const struct tbv_ring_shape *shape);
int tbv_ring_alloc_rx(struct tbv_ring *ring, struct tb_nhi *nhi,
		      const struct tbv_ring_shape *shape,
		      const struct tbv_ring *tx);
void tbv_ring_start(struct tbv_ring *ring);
struct ring_frame *tbv_ring_receive(struct tbv_ring *ring);
bool tbv_ring_rearm(struct tbv_ring *ring);
void tbv_ring_stop(struct tbv_ring *ring);
void tbv_ring_free(struct tbv_ring *ring);

#endif
