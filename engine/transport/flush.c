// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Ends the work of a QP that has stopped. A QP can fail under a link's lock,
 * with 65,000 requests posted, so that goes in batches and the rest is deferred.
 */

#include "engine/transport/qp.h"

/* Numbers are not reused, so a late reply can match nothing. */
static void forget_sends(struct tbv_qp *qp)
{
	struct tbv_requester *req = &qp->requester;

	tbv_datagram_stop_waiting(qp);
	req->acked = req->tail;
	req->next = req->tail;
	req->begun = req->tail;
	req->offset = 0;
	req->rc.awaited = 0;
	req->rc.allowance = TBV_FULL_ALLOWANCE;
	req->rc.run++;
	req->rc.run_state = TBV_RUN_ENDED;
	req->rc.opened = false;
	req->rc.wants_receive = false;
	req->rc.paused = false;
	req->gather.asking = false;
	req->gather.gathering = false;
	req->gather.haste = 0;
	req->draining = false;
	req->discarding = req->head != req->tail;
	req->rc.rnr_count = 0;
	req->rc.backoff_ns = 0;
	req->rc.waited_ns = 0;
	req->ud.next_channel = 0;
}

/*
 * Empties the send queue: silently before RTS, else as flushed. Returns whether
 * there may be more, which has then been deferred.
 */
bool tbv_qp_discard_sends(struct tbv_qp *qp)
{
	struct tbv_requester *req = &qp->requester;
	u32 left = TBV_FLUSH_BATCH;

	tbv_assert_held(&qp->tx_lock);
	for (; left && (req->head != req->tail || tbv_qp_take_send(qp));
	     left--) {
		if (qp->state >= TBV_QP_RTS) {
			tbv_qp_complete_oldest(qp, TBV_FLUSHED);
		} else {
			req->head++;
			tbv_qp_ops(qp)->retire_send(qp);
		}
	}
	forget_sends(qp);
	if (!left)
		tbv_qp_ops(qp)->defer(qp);
	return !left;
}

static bool flush_receives(struct tbv_qp *qp)
{
	struct tbv_completion done = {
		.op = TBV_OP_RECEIVE,
		.result = TBV_FLUSHED,
	};
	u32 left = TBV_FLUSH_BATCH;

	for (; left && tbv_qp_take_receive(qp); left--)
		tbv_qp_complete_receive(qp, &done);
	if (!left)
		tbv_qp_ops(qp)->defer(qp);
	return !left;
}

/* For a QP that cannot send, under both locks. Returns as the above do. */
bool tbv_qp_flush_batch(struct tbv_qp *qp)
{
	bool more = tbv_qp_discard_sends(qp);

	if (qp->state == TBV_QP_ERROR)
		more |= flush_receives(qp);
	return more;
}

/* Flushes what has been posted since the QP entered the error state, likewise. */
bool tbv_qp_flush(struct tbv_qp *qp)
{
	bool more;

	tbv_qp_lock(qp);
	more = qp->state == TBV_QP_ERROR && tbv_qp_flush_batch(qp);
	tbv_qp_unlock(qp);
	return more;
}

/* A send on UC completes as the link takes it, and then has to arrive. */
static bool is_given_up(const struct tbv_qp *qp,
			const struct tbv_packet *packet)
{
	return tbv_packet_is_request(packet->op) &&
	       le32_to_cpu(packet->src_qpn) == qp->actor.qpn &&
	       (qp->type == TBV_QP_RC ||
		!tbv_before(le32_to_cpu(packet->msn),
			    qp->requester.withdrawal.first));
}

static void withdraw_from_frame(const struct tbv_qp *qp, struct tbv_link *link,
				u32 seq)
{
	const struct tbv_packet *packet;
	struct tbv_contents walk;
	u16 groups = 0;

	tbv_link_contents(link, seq, &walk);
	while ((packet = tbv_contents_next(&walk)))
		groups |= is_given_up(qp, packet) << walk.group;
	if (groups)
		tbv_link_withdraw(link, seq, groups);
}

/*
 * The link would deliver the requests that a stopped QP gave up, however long
 * that takes. This needs the link's lock, so the caller holds none.
 */
void tbv_qp_withdraw(struct tbv_qp *qp)
{
	struct tbv_requester *req = &qp->requester;
	/* Pairs with the release below. */
	struct tbv_channel *channel =
		smp_load_acquire(&req->withdrawal.channel);
	struct tbv_link *link;

	if (!channel)
		return;
	link = &channel->link;
	tbv_lock(&link->tx.lock);
	tbv_lock(&qp->tx_lock);
	if (req->withdrawal.channel == channel) {
		for (u32 seq = link->tx.acked; seq != link->tx.next; seq++)
			withdraw_from_frame(qp, link, seq);
		/* Pairs with the acquire above: a caller may now rely on it. */
		smp_store_release(&req->withdrawal.channel, NULL);
	}
	tbv_unlock(&qp->tx_lock);
	tbv_unlock(&link->tx.lock);
}
