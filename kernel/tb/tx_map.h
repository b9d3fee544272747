/* SPDX-License-Identifier: GPL-2.0-only */
/* A link's send buffers, as one controller sees them. */
#ifndef TBV_KERNEL_TB_TX_MAP_H
#define TBV_KERNEL_TB_TX_MAP_H

#include <linux/device.h>

#include "engine/link/link.h"

struct tbv_tx_map {
	struct list_head node;
	struct device *dev;
	void *const *buffers;
	u32 users;
	u32 mapped;
	dma_addr_t addrs[TBV_TX_WINDOW];
};

struct tbv_tx_map *tbv_tx_map_get(struct device *dev, void *const *buffers);
void tbv_tx_map_put(struct tbv_tx_map *map);

#endif
