/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Memory for frames, in blocks as large as can be had: an IOMMU then has few
 * pages to look up. They hold nothing else, since it shows whole pages.
 */
#ifndef TBV_KERNEL_LINK_FRAMES_H
#define TBV_KERNEL_LINK_FRAMES_H

#include <linux/mm.h>

#include "engine/wire.h"

static_assert(PAGE_SIZE % TBV_FRAME_SIZE == 0);

struct tbv_frames {
	void **frames;
	u32 count;
	u32 order; /* of each block */
};

int tbv_frames_alloc(struct tbv_frames *pool, u32 count);
void tbv_frames_free(struct tbv_frames *pool);

static inline u32 tbv_frames_per_block(const struct tbv_frames *pool)
{
	return (PAGE_SIZE << pool->order) / TBV_FRAME_SIZE;
}

#endif
