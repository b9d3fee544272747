// SPDX-License-Identifier: GPL-2.0-only
/* Maps frames for DMA once, a block at a time. */

#include <linux/slab.h>

#include "kernel/tb/frame_map.h"

/* It may be zeroed, or have failed. */
void tbv_frames_unmap(struct tbv_frame_map *map)
{
	for (u32 i = 0; i < map->mapped; i += map->per_piece)
		dma_unmap_single(map->dev, map->addrs[i],
				 map->per_piece * TBV_FRAME_SIZE,
				 map->direction);
	kvfree(map->addrs);
	*map = (struct tbv_frame_map){};
}

static int map_piece(struct tbv_frame_map *map, const struct tbv_frames *pool)
{
	dma_addr_t addr = dma_map_single(map->dev, pool->frames[map->mapped],
					 map->per_piece * TBV_FRAME_SIZE,
					 map->direction);

	if (dma_mapping_error(map->dev, addr))
		return -ENOMEM;
	map->needs_sync |= dma_need_sync(map->dev, addr);
	for (u32 i = 0; i < map->per_piece && map->mapped < pool->count; i++)
		map->addrs[map->mapped++] = addr + i * TBV_FRAME_SIZE;
	return 0;
}

int tbv_frames_map(struct tbv_frame_map *map, const struct tbv_frames *pool,
		   struct device *dev, enum dma_data_direction direction)
{
	/* Bounce buffers take less than a block. */
	size_t most = dma_max_mapping_size(dev) / TBV_FRAME_SIZE;
	int err;

	*map = (struct tbv_frame_map){
		.dev = dev,
		.direction = direction,
		.addrs = kvcalloc(pool->count, sizeof(*map->addrs), GFP_KERNEL),
		.per_piece = min_t(size_t, tbv_frames_per_block(pool),
				   rounddown_pow_of_two(most)),
	};
	err = map->addrs ? 0 : -ENOMEM;
	while (!err && map->mapped < pool->count)
		err = map_piece(map, pool);
	if (err)
		tbv_frames_unmap(map);
	return err;
}

/* Free them after a failure too. */
int tbv_buffers_alloc(struct tbv_buffers *buffers, u32 count,
		      struct device *dev, enum dma_data_direction direction)
{
	return tbv_frames_alloc(&buffers->pool, count) ?:
		       tbv_frames_map(&buffers->map, &buffers->pool, dev,
				      direction);
}

void tbv_buffers_free(struct tbv_buffers *buffers)
{
	tbv_frames_unmap(&buffers->map);
	tbv_frames_free(&buffers->pool);
}
