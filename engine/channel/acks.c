// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keeps the newest reply for each of the peer's QPs until it can be sent. */

#include "engine/channel/channel.h"

static struct tbv_reply_slot *slot_of(struct tbv_channel *channel, __le32 qpn)
{
	return &channel->replies.slots[le32_to_cpu(qpn) % TBV_MAX_QPS];
}

static void store(struct tbv_channel *channel, const struct tbv_reply *reply,
		  u64 due)
{
	struct tbv_reply_slot *slot = slot_of(channel, reply->dst_qpn);
	struct tbv_replies *replies = &channel->replies;

	tbv_assert_held(&channel->lock);
	slot->reply = *reply;
	if (!slot->unsent)
		WRITE_ONCE(replies->unsent, replies->unsent + 1);
	if (!slot->listed)
		replies->order[replies->tail++ % TBV_MAX_QPS] =
			slot - replies->slots;
	slot->unsent = true;
	slot->listed = true;
	WRITE_ONCE(replies->due, min(replies->due, due));
}

static void mark_sent(struct tbv_replies *replies, struct tbv_reply_slot *slot)
{
	slot->unsent = false;
	WRITE_ONCE(replies->unsent, replies->unsent - 1);
	if (!replies->unsent)
		WRITE_ONCE(replies->due, TBV_NEVER);
}

/* Until @due, an acknowledgement waits for a packet to ride on. */
void tbv_reply(struct tbv_channel *channel, const struct tbv_reply *reply,
	       u64 due)
{
	tbv_lock(&channel->lock);
	store(channel, reply, due);
	tbv_unlock(&channel->lock);
}

static bool is_between(const struct tbv_reply *reply, __le32 dst_qpn,
		       __le32 src_qpn)
{
	return reply->dst_qpn == dst_qpn && reply->src_qpn == src_qpn;
}

/* The peer may since have used the QP's number for another connection. */
void tbv_reply_last(struct tbv_channel *channel, const struct tbv_reply *reply)
{
	const struct tbv_reply_slot *slot = slot_of(channel, reply->dst_qpn);

	tbv_lock(&channel->lock);
	if (is_between(&slot->reply, reply->dst_qpn, reply->src_qpn))
		store(channel, reply, 0);
	tbv_unlock(&channel->lock);
}

/*
 * Answers a request that has no connection here. Only the slot still knows how
 * much of its run was accepted. Where it does not, the requester has to probe.
 */
void tbv_reply_not_ready(const struct tbv_arrival *in)
{
	struct tbv_channel *channel = in->channel;
	struct tbv_reply refusal = {
		.dst_qpn = cpu_to_le32(in->src_qpn),
		.src_qpn = cpu_to_le32(in->dst_qpn),
		.msn = cpu_to_le32(in->msn),
		.run = cpu_to_le16(in->run),
		.verdict = TBV_NOT_READY,
	};
	const struct tbv_reply *last =
		&slot_of(channel, refusal.dst_qpn)->reply;

	if (in->flags & TBV_PACKET_UNRELIABLE || in->withdrawn)
		return;
	tbv_lock(&channel->lock);
	if (in->op == TBV_PACKET_PROBE) {
		store(channel, &refusal, 0);
	} else if (is_between(last, refusal.dst_qpn, refusal.src_qpn) &&
		   last->run == refusal.run && last->verdict <= TBV_READY) {
		refusal.msn = last->msn;
		store(channel, &refusal, 0);
	}
	tbv_unlock(&channel->lock);
}

/* Lets the acknowledgement for @packet's own connection ride on it. */
void tbv_replies_attach(struct tbv_channel *channel, struct tbv_packet *packet)
{
	struct tbv_reply_slot *slot = slot_of(channel, packet->dst_qpn);

	if (!READ_ONCE(channel->replies.unsent))
		return;
	tbv_lock(&channel->lock);
	if (slot->unsent && slot->reply.verdict == TBV_ACCEPTED &&
	    is_between(&slot->reply, packet->dst_qpn, packet->src_qpn)) {
		packet->flags |= TBV_PACKET_HAS_ACK;
		packet->ack = slot->reply.msn;
		mark_sent(&channel->replies, slot);
	}
	tbv_unlock(&channel->lock);
}

static struct tbv_reply_slot *unlist(struct tbv_replies *replies)
{
	struct tbv_reply_slot *slot;

	slot = &replies->slots[replies->order[replies->head++ % TBV_MAX_QPS]];
	slot->listed = false;
	return slot;
}

int tbv_replies_fill(struct tbv_channel *channel, struct tbv_packet *packet,
		     u32 room)
{
	struct tbv_replies *replies = &channel->replies;
	struct tbv_reply *out = (void *)packet->payload;
	u32 count = 0;

	tbv_lock(&channel->lock);
	while (replies->unsent && count < room / sizeof(*out)) {
		struct tbv_reply_slot *slot = unlist(replies);

		if (!slot->unsent)
			continue;
		out[count++] = slot->reply;
		mark_sent(replies, slot);
	}
	tbv_unlock(&channel->lock);

	*packet = (struct tbv_packet){ .op = TBV_PACKET_REPLIES };
	return count ? (int)(count * sizeof(*out)) : TBV_NOTHING;
}

void tbv_replies_reset(struct tbv_channel *channel)
{
	tbv_lock(&channel->lock);
	memset(&channel->replies, 0, sizeof(channel->replies));
	WRITE_ONCE(channel->replies.due, TBV_NEVER);
	tbv_unlock(&channel->lock);
}
