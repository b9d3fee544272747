// SPDX-License-Identifier: GPL-2.0-only
/* Cuts frames from blocks of pages. */

#include <linux/sizes.h>
#include <linux/slab.h>

#include "kernel/link/frames.h"

static void free_blocks(struct tbv_frames *pool, u32 end)
{
	for (u32 i = 0; i < end; i += tbv_frames_per_block(pool))
		free_pages((unsigned long)pool->frames[i], pool->order);
}

static bool alloc_blocks(struct tbv_frames *pool)
{
	gfp_t flags = GFP_KERNEL | __GFP_ZERO |
		      (pool->order ? __GFP_NORETRY | __GFP_NOWARN : 0);

	for (u32 i = 0; i < pool->count; i++) {
		if (i % tbv_frames_per_block(pool))
			pool->frames[i] = pool->frames[i - 1] + TBV_FRAME_SIZE;
		else
			pool->frames[i] =
				(void *)__get_free_pages(flags, pool->order);
		if (!pool->frames[i]) {
			free_blocks(pool, i);
			return false;
		}
	}
	return true;
}

/* The frames are zeroed. */
int tbv_frames_alloc(struct tbv_frames *pool, u32 count)
{
	pool->count = count;
	pool->order = get_order(min_t(u32, count * TBV_FRAME_SIZE, SZ_2M));
	pool->frames = kvcalloc(count, sizeof(*pool->frames), GFP_KERNEL);
	while (pool->frames && !alloc_blocks(pool)) {
		if (!pool->order) {
			kvfree(pool->frames);
			pool->frames = NULL;
		}
		pool->order /= 2;
	}
	return pool->frames ? 0 : -ENOMEM;
}

/* It may be zeroed, or have failed. */
void tbv_frames_free(struct tbv_frames *pool)
{
	if (pool->frames)
		free_blocks(pool, pool->count);
	kvfree(pool->frames);
	pool->frames = NULL;
}
