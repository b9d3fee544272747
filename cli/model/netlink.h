/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the kernel tells only over netlink: DCB and link modes. */
#ifndef TBV_MODEL_NETLINK_H
#define TBV_MODEL_NETLINK_H

#include "util/text.h"

#define PRIORITIES 8

struct lossless {
	bool has_pfc;
	uint8_t pfc_priorities;
	uint64_t pauses[PRIORITIES];
	/* The priority of each DSCP; -1 where it has no entry. */
	int8_t dscp_priority[64];
};

bool read_lossless(const char *interface, struct lossless *lossless);

/* The best link mode that both ends offer, in Gb/s, or -1. */
double best_common_gbps(const char *interface);

#endif
