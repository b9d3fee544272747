/* SPDX-License-Identifier: GPL-2.0-only */
/* Sharing a cable with thunderbolt-net. */
#ifndef TBV_KERNEL_TB_NETWORK_H
#define TBV_KERNEL_TB_NETWORK_H

#include <linux/thunderbolt.h>

/* The one tunnel that a firmware connection manager gives a cable. */
struct tbv_sole_tunnel {
	struct list_head node;
	struct tb_xdomain *xd; /* NULL unless we hold it */
};

int tbv_sole_tunnel_claim(struct tbv_sole_tunnel *claim, struct tb_xdomain *xd);
void tbv_sole_tunnel_release(struct tbv_sole_tunnel *claim);
int tbv_network_init(void);
void tbv_network_exit(void);

#endif
