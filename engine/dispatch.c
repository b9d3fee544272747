// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Hands arriving packets, doorbells and timers to the part that they are for. */

#include "engine/engine.h"
#include "engine/relay/relay.h"

#define REPLY_BATCH 8U

void tbv_channel_init(struct tbv_channel *channel, struct tbv_engine *engine,
		      void *const *buffers, u32 depth)
{
	channel->engine = engine;
	tbv_link_init(&channel->link, buffers, depth);
	tbv_lock_init(&channel->lock);
	tbv_lock_init(&channel->datagrams.lock);
	INIT_LIST_HEAD(&channel->flows);
	INIT_LIST_HEAD(&channel->ether.flow.turn);
	INIT_LIST_HEAD(&channel->datagrams.flow.turn);
	INIT_LIST_HEAD(&channel->datagrams.waiting);
	channel->ether.flow.fill = tbv_ether_fill;
	channel->datagrams.flow.fill = tbv_datagram_fill;
	channel->replies.due = TBV_NEVER;
}

/*
 * The caller has set the actor, the type, the send slots and, for RC, the
 * response queue. One slot will do if sends finish as they leave. A random
 * @seed keeps replies to an earlier QP of this number from matching.
 */
void tbv_qp_init(struct tbv_qp *qp, u32 seed)
{
	struct tbv_requester *req = &qp->requester;

	tbv_lock_init(&qp->tx_lock);
	tbv_lock_init(&qp->rx_lock);
	INIT_LIST_HEAD(&req->flow.turn);
	INIT_LIST_HEAD(&qp->responses.flow.turn);
	req->flow.fill = tbv_requester_fill;
	qp->responses.flow.fill = tbv_response_fill;
	req->head = seed;
	req->acked = seed;
	req->next = seed;
	req->begun = seed;
	req->tail = seed;
	req->rc.run = seed >> 16;
	req->rc.allowance = TBV_FULL_ALLOWANCE;
}

/* Starts afresh, once the rails are removed and the QPs have lost the peer. */
void tbv_channel_reset(struct tbv_channel *channel)
{
	struct tbv_datagrams *datagrams = &channel->datagrams;
	struct tbv_link *link = &channel->link;

	tbv_link_reset(link);
	tbv_replies_reset(channel);
	tbv_lock(&link->rx.lock);
	tbv_lock(&link->tx.lock);
	tbv_lock(&datagrams->lock);
	datagrams->head = datagrams->tail;
	datagrams->stuck = false;
	datagrams->sent = 0;
	datagrams->received = 0;
	channel->ether.sent = 0;
	channel->ether.received = channel->ether.total;
	tbv_unlock(&datagrams->lock);
	tbv_relay_port_reset(channel);
	tbv_unlock(&link->tx.lock);
	tbv_unlock(&link->rx.lock);
}

/* With many QPs each is cold, and its lines are best fetched together. */
static struct tbv_qp *find_qp(struct tbv_channel *channel, u32 qpn)
{
	struct tbv_qp *qp = channel->engine->ops->find_qp(channel->engine, qpn);

	if (qp) {
		prefetchw(&qp->rx_lock);
		prefetchw(&qp->request_seen_at);
	}
	return qp;
}

/* Takes @qp's receive lock if @in may reach it. */
static __always_inline bool lock_connected(struct tbv_qp *qp,
					   const struct tbv_arrival *in)
{
	bool unreliable = in->flags & TBV_PACKET_UNRELIABLE;

	if (unlikely(!qp || qp->type != (unreliable ? TBV_QP_UC : TBV_QP_RC))) {
		tbv_drop(in, TBV_DROP_NO_QP);
		return false;
	}
	tbv_lock(&qp->rx_lock);
	if (unlikely(!tbv_qp_can_receive(qp)))
		tbv_drop(in, TBV_DROP_NOT_READY);
	else if (qp->channel != in->channel || qp->attr.dest_qpn != in->src_qpn)
		tbv_drop(in, TBV_DROP_WRONG_PEER);
	else
		return true;
	tbv_unlock(&qp->rx_lock);
	tbv_qp_settle(qp);
	return false;
}

static void unlock_connected(struct tbv_qp *qp)
{
	tbv_unlock(&qp->rx_lock);
	tbv_qp_settle(qp);
}

static void receive_connected(const struct tbv_arrival *in)
{
	bool is_request = tbv_packet_is_request(in->op);
	struct tbv_qp *qp = find_qp(in->channel, in->dst_qpn);

	if (qp)
		prefetchw(&qp->responder.offset);
	if (!lock_connected(qp, in)) {
		if (is_request)
			tbv_reply_not_ready(in);
		return;
	}
	if (in->flags & TBV_PACKET_HAS_ACK && qp->type == TBV_QP_RC)
		tbv_take_ack(qp, in->ack);
	if (is_request)
		tbv_take_request(qp, in);
	else
		tbv_take_response(qp, in);
	unlock_connected(qp);
}

static void receive_reply(struct tbv_arrival *in, struct tbv_qp *qp,
			  const struct tbv_reply *reply)
{
	in->src_qpn = le32_to_cpu(reply->src_qpn);
	if (unlikely(reply->verdict >= TBV_VERDICT_COUNT)) {
		tbv_drop(in, TBV_DROP_MALFORMED);
	} else if (lock_connected(qp, in)) {
		tbv_take_reply(qp, reply);
		unlock_connected(qp);
	}
}

/* In batches, so that the cache misses of several QPs overlap. */
static void receive_replies(struct tbv_arrival *in)
{
	struct tbv_reply replies[REPLY_BATCH];
	struct tbv_qp *qps[REPLY_BATCH];

	in->flags = 0;
	if (in->size % sizeof(*replies)) {
		tbv_drop(in, TBV_DROP_MALFORMED);
		return;
	}
	for (u32 at = 0; at < in->size; at += sizeof(replies)) {
		u32 count = min((u32)((in->size - at) / sizeof(*replies)),
				REPLY_BATCH);

		for (u32 i = 0; i < count; i++) {
			memcpy(&replies[i],
			       in->payload + at + i * sizeof(*replies),
			       sizeof(*replies));
			qps[i] = find_qp(in->channel,
					 le32_to_cpu(replies[i].dst_qpn));
		}
		for (u32 i = 0; i < count; i++) {
			if (!qps[i])
				continue;
			prefetchw(&qps[i]->tx_lock);
			prefetchw(&qps[i]->requester.rc.waited_ns);
		}
		for (u32 i = 0; i < count; i++)
			receive_reply(in, qps[i], &replies[i]);
	}
}

static bool parse(const struct tbv_packet *packet, struct tbv_arrival *in)
{
	in->op = READ_ONCE(packet->op);
	in->flags = READ_ONCE(packet->flags);
	in->run = le16_to_cpu(READ_ONCE(packet->run));
	in->dst_qpn = le32_to_cpu(READ_ONCE(packet->dst_qpn));
	in->src_qpn = le32_to_cpu(READ_ONCE(packet->src_qpn));
	in->msn = le32_to_cpu(READ_ONCE(packet->msn));
	in->ack = le32_to_cpu(READ_ONCE(packet->ack));
	in->length = le32_to_cpu(READ_ONCE(packet->length));
	in->addr = le64_to_cpu(READ_ONCE(packet->addr));
	in->key = le32_to_cpu(READ_ONCE(packet->key));
	in->immediate = le32_to_cpu(READ_ONCE(packet->immediate));
	in->payload = packet->payload;
	return in->op >= TBV_PACKET_SEND && in->op <= TBV_PACKET_PROBE;
}

static void receive_packet(struct tbv_arrival *in)
{
	if (tbv_packet_is_work(in->op))
		tbv_note_work(in->channel);

	if (in->op == TBV_PACKET_RESPONSE || tbv_packet_is_request(in->op))
		receive_connected(in);
	else if (in->op == TBV_PACKET_REPLIES)
		receive_replies(in);
	else if (in->op == TBV_PACKET_DATAGRAM)
		tbv_datagram_receive(in);
	else if (in->op == TBV_PACKET_ETHERNET)
		tbv_ether_receive(in);
	else
		tbv_relay_receive(in);
}

/* With many QPs each is cold, and the misses of a frame's can overlap. */
static void prefetch_qps(struct tbv_channel *channel, struct tbv_contents walk)
{
	const struct tbv_packet *packet;
	u32 group = 0;

	while ((packet = tbv_contents_next(&walk))) {
		struct tbv_qp *qp;

		if (walk.group == group)
			continue;
		group = walk.group;
		qp = find_qp(channel, le32_to_cpu(READ_ONCE(packet->dst_qpn)));
		if (qp)
			prefetchw(&qp->responder.offset);
	}
}

static void receive_frame(struct tbv_channel *channel, struct tbv_frame *frame)
{
	const struct tbv_link_header *header = frame->data;
	u32 withdrawn = le16_to_cpu(READ_ONCE(header->seal.withdrawn));
	const struct tbv_packet *packet;
	struct tbv_contents walk;
	struct tbv_arrival in __uninitialized;

	in.channel = channel;
	in.frame = frame;
	tbv_contents_open(&walk, header + 1, frame->length - sizeof(*header),
			  frame->packed);
	if (frame->packed)
		prefetch_qps(channel, walk);
	while ((packet = tbv_contents_next(&walk))) {
		in.size = walk.size;
		in.withdrawn = withdrawn >> walk.group & 1;
		if (likely(parse(packet, &in)))
			receive_packet(&in);
		else
			tbv_drop(&in, TBV_DROP_MALFORMED);
	}
	if (unlikely(walk.left))
		tbv_drop(&in, TBV_DROP_MALFORMED);
}

void tbv_channel_accept(struct tbv_channel *channel, struct tbv_frame *frame,
			u64 now)
{
	channel->link.rx.now = now;
	tbv_link_accept(&channel->link, frame);
}

/* The link has read its first line already. */
static void prefetch_frame(const struct tbv_frame *frame)
{
	u32 end = frame ? min(frame->length, TBV_PREFETCH_BYTES) : 0;

	for (u32 at = 64; at < end; at += 64)
		prefetch((const u8 *)frame->data + at);
}

void tbv_channel_deliver(struct tbv_channel *channel)
{
	struct tbv_link *link = &channel->link;
	struct tbv_relay_port *port = channel->relay_port;
	struct tbv_frame *frame;
	u32 count = 0;

	if (port && READ_ONCE(port->returned))
		tbv_relay_return_frames(port);
	for (; (frame = tbv_link_peek(link, count)); count++) {
		prefetch_frame(tbv_link_peek(link, count + 1));
		receive_frame(channel, frame);
	}
	if (count)
		tbv_link_consume(link, count);
}

static __always_inline struct tbv_channel *kick(struct tbv_qp *qp)
{
	if (!tbv_qp_accepts_sends(qp))
		return NULL;
	if (qp->type == TBV_QP_UD) {
		tbv_datagram_send(qp);
		return NULL;
	}
	prefetchw(tbv_send_at(qp, qp->requester.tail));
	tbv_flow_start(qp->channel, &qp->requester.flow);
	return qp->channel;
}

/* The doorbell. Returns a channel to pump if that has flows, or NULL. */
struct tbv_channel *tbv_qp_kick(struct tbv_qp *qp)
{
	struct tbv_channel *channel;

	tbv_lock(&qp->tx_lock);
	channel = tbv_qp_gathers(qp) ? qp->channel : kick(qp);
	tbv_unlock(&qp->tx_lock);
	tbv_qp_settle(qp);
	return channel;
}

/* Returns whether the QP may have something to send now. */
static bool run_timer(struct tbv_qp *qp, u64 now)
{
	struct tbv_requester *req = &qp->requester;

	req->timer_runs = false;
	if (!tbv_qp_can_send(qp))
		return false;
	if (qp->type == TBV_QP_UD)
		return tbv_datagram_tick(qp);
	if (!req->rc.paused)
		return tbv_probe_tick(qp);
	/* A tick can have been under way when the pause began. */
	if (now < req->rc.resume_at)
		tbv_qp_set_timer(qp, req->rc.resume_at - now);
	else
		req->rc.paused = false;
	return !req->rc.paused;
}

void tbv_qp_timer(struct tbv_qp *qp, u64 now)
{
	struct tbv_channel *channel = NULL;

	tbv_qp_lock(qp);
	if (run_timer(qp, now))
		channel = kick(qp);
	tbv_qp_unlock(qp);
	tbv_qp_settle(qp);
	if (channel)
		tbv_qp_ops(qp)->wake(channel);
}

/*
 * Does one batch of what was too much, or too deep in locks, to do at once.
 * Returns whether a flush has more to do; it has then been deferred again.
 * A change of state is complete once this has returned false.
 */
bool tbv_qp_catch_up(struct tbv_qp *qp)
{
	struct tbv_channel *channel = NULL;
	bool more = false;

	tbv_qp_settle(qp);
	tbv_qp_withdraw(qp);
	tbv_qp_lock(qp);
	tbv_qp_retire(qp);
	if (!tbv_qp_can_send(qp))
		more = !READ_ONCE(qp->failing) && tbv_qp_flush_batch(qp);
	if (tbv_qp_can_send(qp) && (qp->channel || qp->type == TBV_QP_UD))
		channel = kick(qp);
	tbv_qp_unlock(qp);
	tbv_qp_settle(qp);
	if (channel)
		tbv_qp_ops(qp)->wake(channel);
	return more;
}
