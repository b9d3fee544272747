// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Sending on UD. A QP sends to many peers and must not wait for a dead one, so datagrams
 * go through a bounded queue for each peer and complete on entering it. QPs
 * that find it full get its room in turn. Only a peer that takes nothing loses
 * datagrams.
 */

#include "engine/transport/qp.h"

#define QKEY_OWN 0x80000000U

#define SEND_BATCH 32
/* A link that sends nothing for so many ticks after the first is stuck. */
#define STUCK_TICKS 2

static bool is_full(struct tbv_datagrams *datagrams)
{
	/* Pairs with the release in tbv_datagram_fill(). */
	return datagrams->tail - smp_load_acquire(&datagrams->head) ==
	       TBV_DATAGRAM_QUEUE;
}

static bool takes_nothing(struct tbv_channel *channel)
{
	struct tbv_datagrams *datagrams = &channel->datagrams;
	const struct tbv_link_tx *tx = &channel->link.tx;

	tbv_assert_held(&datagrams->lock);
	datagrams->stuck &= datagrams->stuck_at == READ_ONCE(tx->next);
	return datagrams->stuck || !READ_ONCE(tx->rails_up);
}

/* A bad key sets the send's result. */
static void enqueue(struct tbv_qp *qp, struct tbv_send *send,
		    struct tbv_datagrams *datagrams)
{
	struct tbv_datagram *entry =
		&datagrams->queue[datagrams->tail % TBV_DATAGRAM_QUEUE];
	u32 qkey = send->datagram.qkey;

	tbv_assert_held(&datagrams->lock);
	if (!tbv_qp_load(qp, send, entry->bytes + TBV_ROUTE_SIZE,
			 send->length)) {
		send->result = TBV_LOCAL_PROTECTION_ERROR;
		return;
	}
	memcpy(entry->bytes, &send->datagram.address.route, TBV_ROUTE_SIZE);
	entry->dst_qpn = send->datagram.qpn;
	entry->src_qpn = qp->actor.qpn;
	entry->qkey = qkey & QKEY_OWN ? qp->attr.qkey : qkey;
	entry->immediate = send->immediate;
	entry->length = TBV_ROUTE_SIZE + send->length;
	entry->flags = send->flags & TBV_WORK_ON_WIRE;
	/* Pairs with the acquire in is_empty(). */
	smp_store_release(&datagrams->tail, datagrams->tail + 1);
}

/*
 * Returns false if the QP has to wait. *@turn is a channel on which it has
 * waited and may now pass the others, once.
 */
static bool offer(struct tbv_qp *qp, struct tbv_send *send,
		  struct tbv_channel *channel, struct tbv_channel **turn)
{
	struct tbv_datagrams *datagrams = &channel->datagrams;
	struct tbv_requester *req = &qp->requester;
	bool has_turn = *turn == channel;

	*turn = NULL;
	tbv_lock(&datagrams->lock);
	if (!is_full(datagrams) &&
	    (has_turn || list_empty(&datagrams->waiting))) {
		enqueue(qp, send, datagrams);
		tbv_qp_count_sent(qp, channel, send->result ? 0 : send->length);
	} else if (takes_nothing(channel)) {
		tbv_link_drop(&channel->link, TBV_DROP_UD_QUEUE);
	} else {
		list_add_tail(&req->flow.turn, &datagrams->waiting);
		req->ud.waits_for = channel;
		req->quiet_ticks = 0;
		tbv_qp_keep_ticking(qp);
	}
	tbv_flow_start(channel, &datagrams->flow);
	tbv_unlock(&datagrams->lock);
	tbv_qp_ops(qp)->wake(channel);
	return !req->ud.waits_for;
}

static bool send_one(struct tbv_qp *qp, struct tbv_send *send,
		     struct tbv_channel **turn)
{
	struct tbv_requester *req = &qp->requester;
	struct tbv_engine *engine = qp->actor.engine;
	u32 cursor = req->ud.next_channel;
	struct tbv_channel *channel;

	if (send->datagram.qpn != TBV_MULTICAST_QPN) {
		channel = engine->ops->find_channel(engine,
						    &send->datagram.address);
		return !channel || offer(qp, send, channel, turn);
	}
	while ((channel = engine->ops->next_channel(engine, &cursor))) {
		if (!offer(qp, send, channel, turn))
			return false;
		req->ud.next_channel = cursor;
	}
	req->ud.next_channel = 0;
	return true;
}

static void send_batch(struct tbv_qp *qp, struct tbv_channel *turn)
{
	for (u32 i = 0; i < SEND_BATCH; i++) {
		struct tbv_send *send = tbv_qp_next_send(qp);

		if (!send)
			return;
		if (!send->result && (send->op != TBV_OP_SEND ||
				      send->flags & TBV_WORK_INVALIDATE))
			send->result = TBV_LOCAL_OPERATION_ERROR;
		if (!send->result && send->length > TBV_MAX_DATAGRAM)
			send->result = TBV_LOCAL_LENGTH_ERROR;
		if (!send->result && !send_one(qp, send, &turn))
			return;
		qp->requester.begun = ++qp->requester.next;
		qp->requester.acked = qp->requester.next;
		tbv_qp_retire(qp);
	}
	tbv_qp_ops(qp)->defer(qp);
}

void tbv_datagram_send(struct tbv_qp *qp)
{
	if (!qp->requester.ud.waits_for)
		send_batch(qp, NULL);
}

void tbv_datagram_stop_waiting(struct tbv_qp *qp)
{
	struct tbv_requester *req = &qp->requester;
	struct tbv_channel *channel = req->ud.waits_for;

	tbv_assert_held(&qp->tx_lock);
	if (!channel)
		return;
	tbv_lock(&channel->datagrams.lock);
	list_del_init(&req->flow.turn);
	tbv_unlock(&channel->datagrams.lock);
	req->ud.waits_for = NULL;
}

/* Returns whether the QP waits no longer. */
bool tbv_datagram_tick(struct tbv_qp *qp)
{
	struct tbv_requester *req = &qp->requester;
	struct tbv_channel *channel = req->ud.waits_for;
	bool gives_up;
	u32 next;

	if (!channel)
		return false;
	next = READ_ONCE(channel->link.tx.next);
	req->quiet_ticks = next == req->mark ? req->quiet_ticks + 1 : 1;
	req->mark = next;

	tbv_lock(&channel->datagrams.lock);
	if (req->quiet_ticks > STUCK_TICKS) {
		channel->datagrams.stuck = true;
		channel->datagrams.stuck_at = next;
	}
	gives_up = takes_nothing(channel);
	tbv_unlock(&channel->datagrams.lock);
	if (gives_up)
		tbv_datagram_stop_waiting(qp);
	else
		tbv_qp_keep_ticking(qp);
	return gives_up;
}

/* Gives room in the queue to the QP that has waited longest. */
static void admit(struct tbv_channel *channel)
{
	struct tbv_datagrams *datagrams = &channel->datagrams;
	struct tbv_qp *qp = NULL;

	/* Whoever joins the list starts the flow afterwards. */
	if (list_empty(&datagrams->waiting))
		return;
	tbv_lock(&datagrams->lock);
	if (!is_full(datagrams))
		qp = list_first_entry_or_null(&datagrams->waiting,
					      struct tbv_qp,
					      requester.flow.turn);
	tbv_unlock(&datagrams->lock);
	if (!qp)
		return;

	tbv_lock(&qp->tx_lock);
	if (qp->requester.ud.waits_for == channel) {
		tbv_datagram_stop_waiting(qp);
		send_batch(qp, channel);
	}
	tbv_unlock(&qp->tx_lock);
	tbv_qp_settle(qp);
}

static bool is_empty(struct tbv_datagrams *datagrams)
{
	/* Pairs with the release in enqueue(). */
	return datagrams->head == smp_load_acquire(&datagrams->tail);
}

int tbv_datagram_fill(struct tbv_flow *flow, struct tbv_channel *channel,
		      struct tbv_packet *packet, u32 room)
{
	struct tbv_datagrams *datagrams = &channel->datagrams;
	const struct tbv_datagram *entry;
	u32 size;

	tbv_assert_held(&channel->link.tx.lock);
	admit(channel);
	if (is_empty(datagrams)) {
		tbv_lock(&datagrams->lock);
		if (is_empty(datagrams) && list_empty(&datagrams->waiting))
			tbv_flow_stop(channel, flow);
		tbv_unlock(&datagrams->lock);
		return TBV_NOTHING;
	}

	entry = &datagrams->queue[datagrams->head % TBV_DATAGRAM_QUEUE];
	size = min(entry->length - datagrams->sent, room);
	*packet = (struct tbv_packet){
		.op = TBV_PACKET_DATAGRAM,
		.flags = entry->flags |
			 (datagrams->sent ? 0 : TBV_PACKET_FIRST),
		.dst_qpn = cpu_to_le32(entry->dst_qpn),
		.src_qpn = cpu_to_le32(entry->src_qpn),
		.length = cpu_to_le32(entry->length),
		.key = cpu_to_le32(entry->qkey),
		.immediate = cpu_to_le32(entry->immediate),
	};
	memcpy(packet->payload, entry->bytes + datagrams->sent, size);
	datagrams->sent = (datagrams->sent + size) % entry->length;
	if (!datagrams->sent) {
		tbv_count(&channel->link, TBV_RDMA_TX_BYTES,
			  entry->length - TBV_ROUTE_SIZE);
		/* Pairs with the acquire in is_full(). */
		smp_store_release(&datagrams->head, datagrams->head + 1);
	}
	return size;
}
