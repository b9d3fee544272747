/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Keeping the hosts of a launcher in the order of their cables. */
#ifndef TBV_CMD_LAUNCH_RING_H
#define TBV_CMD_LAUNCH_RING_H

#include "model/crew.h"

/*
 * Sorts by each agent's topology; the first stays first. Gives false, and
 * changes nothing, if order does not matter or not all are on its cables.
 */
bool sort_into_ring(struct crew *crew);
/* Says so if vLLM, which ranks Ray's hosts by address, will not follow them. */
void check_rank_order(const struct crew *crew);

#endif
