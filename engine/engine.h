/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The engine's front door. A host gives each peer a channel, adds rails to its
 * link, and then runs two contexts:
 *
 *  - under the link's receive lock, tbv_channel_accept() for each frame of a
 *    round, and then tbv_channel_deliver();
 *  - under its send lock, tbv_channel_pump(): after frames were received, after
 *    a kick or a wake, after a change of rails, and at tbv_channel_deadline().
 *
 * login/ decides which rails a link has, and when it is given up.
 */
#ifndef TBV_ENGINE_ENGINE_H
#define TBV_ENGINE_ENGINE_H

#include "engine/transport/qp.h"

/* Both start from zeroed memory. */
void tbv_channel_init(struct tbv_channel *channel, struct tbv_engine *engine,
		      void *const *buffers, u32 depth);
void tbv_qp_init(struct tbv_qp *qp, u32 seed);

void tbv_channel_reset(struct tbv_channel *channel);
void tbv_channel_accept(struct tbv_channel *channel, struct tbv_frame *frame,
			u64 now);
void tbv_channel_deliver(struct tbv_channel *channel);

struct tbv_channel *tbv_qp_kick(struct tbv_qp *qp);
void tbv_qp_timer(struct tbv_qp *qp, u64 now);
bool tbv_qp_catch_up(struct tbv_qp *qp);

/* Call when ether_length() has something new, then pump. */
static inline void tbv_ether_kick(struct tbv_channel *channel)
{
	tbv_flow_start(channel, &channel->ether.flow);
}

#endif
