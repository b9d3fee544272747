/* SPDX-License-Identifier: GPL-2.0-only */
/* A link's send buffers, as one controller sees them. */
#ifndef TBV_KERNEL_TB_TX_MAP_H
#define TBV_KERNEL_TB_TX_MAP_H

#include <linux/device.h>

#include "engine/link/link.h"

struct tbv_window {
	struct list_head node;
	struct device *dev;
	void *const *buffers;
	u32 users;
	u32 mapped;
	dma_addr_t addrs[TBV_WINDOW];
};

struct tbv_window *tbv_window_get(struct device *dev, void *const *buffers);
void tbv_window_put(struct tbv_window *window);

#endif
