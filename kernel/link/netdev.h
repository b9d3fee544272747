/* SPDX-License-Identifier: GPL-2.0-only */
/* tbv0: Ethernet over the links, as if the peers hung on one switch. */
#ifndef TBV_KERNEL_LINK_NETDEV_H
#define TBV_KERNEL_LINK_NETDEV_H

#include "kernel/link/peer.h"

int tbv_netdev_alloc(struct device *parent);
void tbv_netdev_free(void);
void tbv_netdev_update_carrier(void);
void tbv_netdev_forget(struct tbv_peer *peer);

/* For struct tbv_ops. */
u32 tbv_netdev_length(struct tbv_channel *channel);
void tbv_netdev_read(struct tbv_channel *channel, u32 offset, void *to,
		     u32 length);
void tbv_netdev_write(struct tbv_channel *channel, u32 total, u32 offset,
		      const void *from, u32 length);

#endif
