/* SPDX-License-Identifier: GPL-2.0-only */
/* Who this host is, to its peers and to programs. */
#ifndef TBV_KERNEL_IDENTITY_H
#define TBV_KERNEL_IDENTITY_H

#include <linux/netdevice.h>

struct tbv_identity {
	u64 guid;
	u8 mac[ETH_ALEN]; /* that tbv0 starts with */
	struct net_device *netdev; /* tbv0 */
	/* Guards adding to its NAPI instances, which older kernels do not. */
	struct mutex napi_lock;
};

extern struct tbv_identity tbv_self;

void tbv_identity_init(void);
struct net_device *tbv_gid_netdev(void);
bool tbv_netdev_check_up_and_put(struct net_device *netdev);
void tbv_own_macs(u8 *mac, u8 *gid_mac);

#endif
