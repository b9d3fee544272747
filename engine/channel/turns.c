// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Gives the link to those who have something to send, a frame at a time. */

#include "engine/channel/channel.h"

void tbv_flow_start(struct tbv_channel *channel, struct tbv_flow *flow)
{
	tbv_lock(&channel->lock);
	if (list_empty(&flow->turn))
		list_add_tail(&flow->turn, &channel->flows);
	tbv_unlock(&channel->lock);
}

void tbv_flow_stop(struct tbv_channel *channel, struct tbv_flow *flow)
{
	tbv_lock(&channel->lock);
	list_del_init(&flow->turn);
	tbv_unlock(&channel->lock);
}

/* Lets a flow that is on the channel wait for one other at most. */
void tbv_flow_favour(struct tbv_channel *channel, struct tbv_flow *flow)
{
	struct list_head *first;

	tbv_lock(&channel->lock);
	first = channel->flows.next;
	if (first != &flow->turn && first->next != &flow->turn)
		list_move_tail(&flow->turn, first->next);
	tbv_unlock(&channel->lock);
}

/* A turn is one frame long. */
static struct tbv_flow *next_flow(struct tbv_channel *channel)
{
	struct tbv_flow *flow;

	tbv_lock(&channel->lock);
	flow = list_first_entry_or_null(&channel->flows, struct tbv_flow, turn);
	if (flow)
		list_move_tail(&flow->turn, &channel->flows);
	tbv_unlock(&channel->lock);
	return flow;
}

static bool replies_are_due(struct tbv_channel *channel)
{
	return READ_ONCE(channel->replies.due) <= channel->link.tx.now;
}

/* Takes up to @budget turns, and returns whether more could be taken now. */
bool tbv_channel_pump(struct tbv_channel *channel, u64 now, u32 budget)
{
	struct tbv_link *link = &channel->link;

	tbv_link_begin(link, now);
	tbv_link_send_status(link);
	tbv_link_resend(link);
	for (;; budget--) {
		bool replying = replies_are_due(channel);
		struct tbv_packet *packet;
		struct tbv_flow *flow;
		int size = TBV_NOTHING;

		/* Whoever starts a flow pumps afterwards, so no lock is needed. */
		if (!replying && list_empty(&channel->flows))
			return false;
		packet = tbv_link_claim(link);
		if (!packet || !budget)
			return packet;

		flow = replying ? NULL : next_flow(channel);
		if (replying)
			size = tbv_replies_fill(channel, packet);
		else if (flow)
			size = flow->fill(flow, channel, packet);
		if (size != TBV_NOTHING)
			tbv_link_commit(link, sizeof(*packet) + size);
	}
}

/* When to pump next. Ask after a pump, with the send lock still held. */
u64 tbv_channel_deadline(struct tbv_channel *channel)
{
	u64 deadline = tbv_link_deadline(&channel->link);
	u64 due = READ_ONCE(channel->replies.due);

	/* Replies that are overdue wait for the link, or for their own pump. */
	return due > channel->link.tx.now ? min(deadline, due) : deadline;
}

/* Whether its rails answer and yet nothing has moved for @timeout_ns. */
bool tbv_channel_is_stuck(struct tbv_channel *channel, u64 now, u64 timeout_ns)
{
	bool stuck;

	tbv_lock(&channel->link.tx.lock);
	stuck = tbv_link_is_stuck(&channel->link,
				  replies_are_due(channel) ||
					  !list_empty(&channel->flows),
				  now, timeout_ns);
	tbv_unlock(&channel->link.tx.lock);
	return stuck;
}
