// SPDX-License-Identifier: GPL-2.0-only
/*
 * Any rail may send any of its link's buffers. The rails of one controller
 * share one mapping of them, as the DMA API cannot tell two apart in a sync.
 */

#include <linux/dma-mapping.h>
#include <linux/slab.h>

#include "kernel/tb/tx_map.h"

/* Guards the list, and the count of each window's users. */
static DEFINE_MUTEX(windows_lock);
static LIST_HEAD(windows);

static void destroy(struct tbv_window *window)
{
	for (u32 i = 0; i < window->mapped; i++)
		dma_unmap_single(window->dev, window->addrs[i], TBV_FRAME_SIZE,
				 DMA_TO_DEVICE);
	kvfree(window);
}

static struct tbv_window *create(struct device *dev, void *const *buffers)
{
	struct tbv_window *window = kvzalloc(sizeof(*window), GFP_KERNEL);

	lockdep_assert_held(&windows_lock);
	if (!window)
		return NULL;
	window->dev = dev;
	window->buffers = buffers;
	while (window->mapped < TBV_WINDOW) {
		dma_addr_t addr = dma_map_single(dev, buffers[window->mapped],
						 TBV_FRAME_SIZE, DMA_TO_DEVICE);

		if (dma_mapping_error(dev, addr)) {
			destroy(window);
			return NULL;
		}
		window->addrs[window->mapped++] = addr;
	}
	list_add(&window->node, &windows);
	return window;
}

static struct tbv_window *find(struct device *dev, void *const *buffers)
{
	struct tbv_window *window;

	lockdep_assert_held(&windows_lock);
	list_for_each_entry(window, &windows, node)
		if (window->dev == dev && window->buffers == buffers)
			return window;
	return NULL;
}

struct tbv_window *tbv_window_get(struct device *dev, void *const *buffers)
{
	struct tbv_window *window;

	mutex_lock(&windows_lock);
	window = find(dev, buffers) ?: create(dev, buffers);
	if (window)
		window->users++;
	mutex_unlock(&windows_lock);
	return window;
}

void tbv_window_put(struct tbv_window *window)
{
	if (!window)
		return;
	mutex_lock(&windows_lock);
	if (!--window->users) {
		list_del(&window->node);
		destroy(window);
	}
	mutex_unlock(&windows_lock);
}
