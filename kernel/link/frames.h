/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Memory for frames. A large page holds several, each with a reference to it,
 * and nothing else, since an IOMMU shows the controller whole pages.
 */
#ifndef TBV_KERNEL_LINK_FRAMES_H
#define TBV_KERNEL_LINK_FRAMES_H

#include <linux/mm.h>

#include "engine/wire.h"

static_assert(PAGE_SIZE % TBV_FRAME_SIZE == 0);

/* It is zeroed. @previous is the caller's last one, still in use, or NULL. */
static inline void *tbv_frame_alloc(void *previous)
{
	if (!previous || PAGE_ALIGNED(previous + TBV_FRAME_SIZE))
		return (void *)get_zeroed_page(GFP_KERNEL);
	get_page(virt_to_page(previous));
	return previous + TBV_FRAME_SIZE;
}

static inline void tbv_frame_free(const void *frame)
{
	if (frame)
		put_page(virt_to_page(frame));
}

#endif
