// SPDX-License-Identifier: GPL-2.0-only
/*
 * Any rail may send any of its link's buffers. The rails of one controller
 * share one mapping of them, as the DMA API cannot tell two apart in a sync.
 */

#include <linux/dma-mapping.h>
#include <linux/slab.h>

#include "kernel/tb/tx_map.h"

/* Guards the list, and the count of each map's users. */
static DEFINE_MUTEX(maps_lock);
static LIST_HEAD(maps);

static void destroy(struct tbv_tx_map *map)
{
	for (u32 i = 0; i < map->mapped; i++)
		dma_unmap_single(map->dev, map->addrs[i], TBV_FRAME_SIZE,
				 DMA_TO_DEVICE);
	kvfree(map);
}

static struct tbv_tx_map *create(struct device *dev, void *const *buffers)
{
	struct tbv_tx_map *map = kvzalloc(sizeof(*map), GFP_KERNEL);

	lockdep_assert_held(&maps_lock);
	if (!map)
		return NULL;
	map->dev = dev;
	map->buffers = buffers;
	while (map->mapped < TBV_TX_WINDOW) {
		dma_addr_t addr = dma_map_single(dev, buffers[map->mapped],
						 TBV_FRAME_SIZE, DMA_TO_DEVICE);

		if (dma_mapping_error(dev, addr)) {
			destroy(map);
			return NULL;
		}
		map->addrs[map->mapped++] = addr;
	}
	list_add(&map->node, &maps);
	return map;
}

static struct tbv_tx_map *find(struct device *dev, void *const *buffers)
{
	struct tbv_tx_map *map;

	lockdep_assert_held(&maps_lock);
	list_for_each_entry(map, &maps, node)
		if (map->dev == dev && map->buffers == buffers)
			return map;
	return NULL;
}

struct tbv_tx_map *tbv_tx_map_get(struct device *dev, void *const *buffers)
{
	struct tbv_tx_map *map;

	mutex_lock(&maps_lock);
	map = find(dev, buffers) ?: create(dev, buffers);
	if (map)
		map->users++;
	mutex_unlock(&maps_lock);
	return map;
}

void tbv_tx_map_put(struct tbv_tx_map *map)
{
	if (!map)
		return;
	mutex_lock(&maps_lock);
	if (!--map->users) {
		list_del(&map->node);
		destroy(map);
	}
	mutex_unlock(&maps_lock);
}
