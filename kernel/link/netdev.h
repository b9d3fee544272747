/* SPDX-License-Identifier: GPL-2.0-only */
/* tbv0: Ethernet over the links, which together act as a switch. */
#ifndef TBV_KERNEL_LINK_NETDEV_H
#define TBV_KERNEL_LINK_NETDEV_H

#include <linux/ethtool.h>

#include "engine/switch/fdb.h"
#include "kernel/link/peer.h"

extern struct net_device *tbv_netdev;

int tbv_netdev_alloc(struct device *parent,
		     const struct ethtool_ops *ethtool_ops);
u32 tbv_netdev_keep_mac(u64 mac);
int tbv_netdev_send(struct tbv_kpeer *peer, struct sk_buff *skb);
void tbv_netdev_flood(struct sk_buff *skb);
void tbv_netdev_free(void);
void tbv_netdev_update_carrier(void);
void tbv_netdev_forget(struct tbv_kpeer *peer);
void tbv_netdev_add_napi(struct napi_struct *instance,
			 int (*poll)(struct napi_struct *, int));
struct net_device *tbv_gid_netdev(void);
bool tbv_netdev_check_up_and_put(struct net_device *netdev);
void tbv_own_macs(u8 *mac, u8 *gid_mac);

/* For struct tbv_ops. */
u32 tbv_netdev_length(struct tbv_channel *channel);
void tbv_netdev_read(struct tbv_channel *channel, u32 offset, void *to,
		     u32 length);
void tbv_netdev_write(struct tbv_channel *channel, u32 total, u32 offset,
		      const void *from, u32 length);

#endif
