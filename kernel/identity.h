/* SPDX-License-Identifier: GPL-2.0-only */
/* Who this host is, to its peers and to programs. */
#ifndef TBV_KERNEL_IDENTITY_H
#define TBV_KERNEL_IDENTITY_H

#include <linux/if_ether.h>

struct tbv_identity {
	u64 guid;
	u8 mac[ETH_ALEN]; /* that tbv0 starts with */
};

extern struct tbv_identity tbv_self;

void tbv_identity_init(void);

#endif
