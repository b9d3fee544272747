/* SPDX-License-Identifier: GPL-2.0-only */
/* Thunderbolt rings that are polled rather than called back. */
#ifndef TBV_KERNEL_NHI_H
#define TBV_KERNEL_NHI_H

#include <linux/thunderbolt.h>

#define TBV_PDF_START 1
#define TBV_PDF_END 2

struct tbv_ring {
	struct tb_ring *ring;
	/* Runs in the interrupt, which stays off until it is rearmed. */
	void (*interrupt)(struct tbv_ring *ring);
	bool needs_rearm; /* it may be masked, or its status set */
	u32 old_throttle;
};

int tbv_ring_alloc(struct tbv_ring *ring, struct tb_nhi *nhi, int size,
		   void (*interrupt)(struct tbv_ring *ring));
void tbv_ring_start(struct tbv_ring *ring);
struct ring_frame *tbv_ring_receive(struct tbv_ring *ring);
bool tbv_ring_rearm(struct tbv_ring *ring);
void tbv_ring_stop(struct tbv_ring *ring);
void tbv_ring_free(struct tbv_ring *ring);

#endif
