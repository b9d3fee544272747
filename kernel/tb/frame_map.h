/* SPDX-License-Identifier: GPL-2.0-only */
/* A pool of frames, as one controller sees it. */
#ifndef TBV_KERNEL_TB_FRAME_MAP_H
#define TBV_KERNEL_TB_FRAME_MAP_H

#include <linux/dma-mapping.h>

#include "kernel/link/frames.h"

struct tbv_frame_map {
	struct device *dev;
	enum dma_data_direction direction;
	dma_addr_t *addrs; /* of each frame */
	u32 mapped;
	u32 per_piece; /* frames that are mapped together */
	bool needs_sync;
};

/* A pool that one ring has to itself. */
struct tbv_buffers {
	struct tbv_frames pool;
	struct tbv_frame_map map;
};

int tbv_frames_map(struct tbv_frame_map *map, const struct tbv_frames *pool,
		   struct device *dev, enum dma_data_direction direction);
void tbv_frames_unmap(struct tbv_frame_map *map);
int tbv_buffers_alloc(struct tbv_buffers *buffers, u32 count,
		      struct device *dev, enum dma_data_direction direction);
void tbv_buffers_free(struct tbv_buffers *buffers);

static inline void tbv_sync_for_device(const struct tbv_frame_map *map,
				       dma_addr_t addr, u32 length)
{
	if (map->needs_sync)
		dma_sync_single_for_device(map->dev, addr, length,
					   map->direction);
}

static inline void tbv_sync_for_cpu(const struct tbv_frame_map *map,
				    dma_addr_t addr, u32 length)
{
	if (map->needs_sync)
		dma_sync_single_for_cpu(map->dev, addr, length, map->direction);
}

#endif
