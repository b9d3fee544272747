/* SPDX-License-Identifier: GPL-2.0-only */
/* The module's parameters; docs/reference.md describes them. */
#ifndef TBV_KERNEL_PARAMS_H
#define TBV_KERNEL_PARAMS_H

#include <linux/if.h>
#include <linux/types.h>

/* With the status frames, the deepest queue must fit a TX ring. */
#define TBV_MAX_DEPTH 240

enum tbv_tbnet {
	TBV_TBNET_AUTO,
	TBV_TBNET_ALLOW,
	TBV_TBNET_PREFER_RDMA,
	TBV_TBNET_BLOCK,
};

/* Whom the module admits when it has just loaded. */
enum tbv_admits {
	TBV_ADMITS_CABLED, /* the hosts on the cables then, and those behind them */
	TBV_ADMITS_ALL,
	TBV_ADMITS_MEMBERS, /* once tbv has loaded them */
};

struct tbv_params {
	enum tbv_admits admits;
	enum tbv_tbnet tbnet;
	u32 rails_min;
	u32 rails_max;
	u32 qp_timeout_ms;
	u32 throttle_ns;
	u32 poll_us;
	u32 poll_max_us;
	u32 rail_depth;
	bool relay;
	bool own_descriptors;
	bool reset_interface;
	bool serves_linux;
	bool serves_macs;
	bool apple_tx_e2e;
	u64 node_guid;
	char roce_netdev[IFNAMSIZ];
};

extern struct tbv_params tbv_params;

int tbv_params_check(void);

#endif
