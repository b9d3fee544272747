/* SPDX-License-Identifier: GPL-2.0-only */
/* Asks the peers for a MAC that RDMA needs and tbv0 has not learned. */
#ifndef TBV_KERNEL_LINK_SEARCH_H
#define TBV_KERNEL_LINK_SEARCH_H

#include "kernel/link/peer.h"

void tbv_search_start(u64 mac);
void tbv_search_await(const struct tbv_address *address);
bool tbv_search_receive(struct tbv_kpeer *peer, const struct sk_buff *skb);
void tbv_search_exit(void);

#endif
