/* SPDX-License-Identifier: GPL-2.0-only */
/* The RDMA payload of one tree of processes. */
#ifndef TBV_KERNEL_VERBS_TALLY_H
#define TBV_KERNEL_VERBS_TALLY_H

#include "engine/ops.h"

int tbv_tallies_init(void);
void tbv_tallies_exit(void);
struct tbv_tally *tbv_tally_of_caller(void);
void tbv_tally_put(struct tbv_tally *tally);
void tbv_tally_add(struct tbv_tally *tally, struct tbv_channel *channel,
		   enum tbv_direction direction, u32 bytes);

#endif
