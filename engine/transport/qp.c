// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A QP's states, and taking and completing its work. */

#include <tbv_trace.h>

#include "engine/transport/qp.h"

/* One acknowledgement covers no more, unless they have waited for a READ. */
#define RETIRE_BATCH TBV_TX_WINDOW

void tbv_qp_lock(struct tbv_qp *qp)
{
	tbv_lock(&qp->rx_lock);
	tbv_lock(&qp->tx_lock);
}

void tbv_qp_unlock(struct tbv_qp *qp)
{
	tbv_unlock(&qp->tx_lock);
	tbv_unlock(&qp->rx_lock);
}

/* Stops the QP at once. Call tbv_qp_settle() when its locks are dropped. */
void tbv_qp_fail(struct tbv_qp *qp, enum tbv_event event)
{
	if (READ_ONCE(qp->failing) || READ_ONCE(qp->state) == TBV_QP_ERROR)
		return;
	WRITE_ONCE(qp->fail_event, event);
	WRITE_ONCE(qp->failing, true);
}

static void report_completion(struct tbv_qp *qp,
			      const struct tbv_completion *done)
{
	tbv_trace(completion, qp, done->wr_id, done->op, done->length,
		  done->result);
	if (unlikely(!tbv_qp_ops(qp)->complete(qp, done)))
		tbv_qp_fail(qp, TBV_EVENT_FATAL);
}

void tbv_qp_complete_oldest(struct tbv_qp *qp, enum tbv_result result)
{
	const struct tbv_send *send = tbv_send_at(qp, qp->requester.head++);
	const struct tbv_completion done = {
		.wr_id = send->wr_id,
		.op = send->op,
		.result = result,
		.length = send->length,
	};

	/* Whoever sees the completion may post into its slot. */
	tbv_qp_ops(qp)->retire_send(qp);
	if (result || send->flags & TBV_WORK_SIGNALED)
		report_completion(qp, &done);
}

bool tbv_qp_take_send(struct tbv_qp *qp)
{
	struct tbv_requester *req = &qp->requester;
	struct tbv_send *send = tbv_send_at(qp, req->tail);

	if (tbv_qp_slots_are_full(qp) || !tbv_qp_ops(qp)->take_send(qp, send))
		return false;
	tbv_trace(post, qp, send->wr_id, send->op, send->length, send->result);
	send->done = false;
	req->tail++;
	return true;
}

/* Copies the next @size bytes of the message that is being sent. */
bool tbv_qp_load(struct tbv_qp *qp, const struct tbv_send *send, void *to,
		 u32 size)
{
	struct tbv_requester *req = &qp->requester;

	if (send->flags & TBV_WORK_INLINE) {
		memcpy(to, (const u8 *)send->sge + req->offset, size);
		return true;
	}
	if (!req->offset)
		req->cursor = (struct tbv_cursor){ .sge = send->sge };
	return tbv_gather(&qp->actor, &req->cursor, to, size);
}

void tbv_qp_address(struct tbv_qp *qp, struct tbv_packet *packet)
{
	packet->dst_qpn = cpu_to_le32(qp->attr.dest_qpn);
	packet->src_qpn = cpu_to_le32(qp->actor.qpn);
	if (qp->type == TBV_QP_RC)
		tbv_replies_attach(qp->channel, packet);
	else
		packet->flags |= TBV_PACKET_UNRELIABLE;
}

static void fail_oldest(struct tbv_qp *qp, enum tbv_result result)
{
	/* The state comes first, for a program that asks on seeing the error. */
	if (qp->type == TBV_QP_RC) {
		tbv_qp_fail(qp, TBV_EVENT_NONE);
		tbv_qp_complete_oldest(qp, result);
		return;
	}
	WRITE_ONCE(qp->state, TBV_QP_SQE);
	tbv_trace(qp_state, qp);
	tbv_qp_complete_oldest(qp, result);
	tbv_qp_discard_sends(qp);
}

static bool has_finished(const struct tbv_qp *qp, const struct tbv_send *send)
{
	const struct tbv_requester *req = &qp->requester;

	if (req->head == req->next)
		return false;
	if (tbv_op_is_local(send->op) || tbv_op_has_response(send->op))
		return send->done;
	return tbv_before(req->head, req->acked);
}

/* Completes, in order, the sends that have finished or failed. */
void tbv_qp_retire(struct tbv_qp *qp)
{
	struct tbv_requester *req = &qp->requester;
	u32 first = req->head;

	tbv_assert_held(&qp->tx_lock);
	while (req->head != req->tail && tbv_qp_can_send(qp)) {
		const struct tbv_send *send = tbv_send_at(qp, req->head);

		if (unlikely(send->result)) {
			fail_oldest(qp, send->result);
			return;
		}
		if (!has_finished(qp, send))
			break;
		if (unlikely(req->head - first == RETIRE_BATCH)) {
			tbv_qp_ops(qp)->defer(qp);
			break;
		}
		tbv_qp_complete_oldest(qp, TBV_SUCCESS);
	}
	if (tbv_before(req->acked, req->head))
		req->acked = req->head;
	if (unlikely(req->draining) && req->head == req->begun) {
		req->draining = false;
		if (qp->attr.notify_drained)
			tbv_qp_ops(qp)->event(qp, TBV_EVENT_DRAINED);
	}
}

/* A receive that an abandoned message left unused serves the next one. */
bool tbv_qp_take_receive(struct tbv_qp *qp)
{
	struct tbv_responder *resp = &qp->responder;

	tbv_assert_held(&qp->rx_lock);
	if (!resp->has_receive)
		resp->has_receive = tbv_qp_ops(qp)->take_receive(
			qp, &resp->receive, qp->state == TBV_QP_ERROR);
	resp->cursor = (struct tbv_cursor){ .sge = resp->receive.sge };
	return resp->has_receive;
}

void tbv_qp_complete_receive(struct tbv_qp *qp, struct tbv_completion *done)
{
	tbv_assert_held(&qp->rx_lock);
	qp->responder.has_receive = false;
	done->wr_id = qp->responder.receive.wr_id;
	report_completion(qp, done);
}

/* The peer must not be left waiting for an answer that will never come. */
static void leave_channel(struct tbv_qp *qp)
{
	struct tbv_responses *responses = &qp->responses;
	struct tbv_channel *channel = qp->channel;
	struct tbv_reply reply = responses->verdict;

	if (!channel)
		return;
	if (responses->head != responses->tail) {
		u32 msn = responses->queue[responses->head % TBV_MAX_READS].msn;

		if (!reply.verdict || le32_to_cpu(reply.msn) != msn)
			reply = tbv_qp_reply(qp, msn, TBV_ABANDONED);
	}
	if (reply.verdict != TBV_ACCEPTED) {
		tbv_reply_last(channel, &reply);
		tbv_qp_ops(qp)->wake(channel);
	}
	if (qp->requester.head != qp->requester.begun || qp->failing) {
		WRITE_ONCE(qp->requester.withdrawal.channel, channel);
		qp->requester.withdrawal.first = qp->requester.head;
		tbv_qp_ops(qp)->defer(qp);
	}
	tbv_flow_stop(channel, &qp->requester.flow);
	tbv_flow_stop(channel, &responses->flow);
	qp->channel = NULL;
}

static void stop(struct tbv_qp *qp)
{
	leave_channel(qp);
	qp->responses.head = qp->responses.tail;
	qp->responses.offset = 0;
	qp->responses.verdict.verdict = TBV_ACCEPTED;
	qp->reading.send = NULL;
	qp->responder.open = false;
	qp->responder.in_run = false;
	qp->responder.in_message = false;
	qp->responder.established = false;
	qp->responder.condemned = false;
	qp->responder.forgiven_at = 0;
	tbv_qp_flush_batch(qp);
	WRITE_ONCE(qp->failing, false);
}

/*
 * The caller holds both locks, has checked the transition and has set the
 * attributes and the channel. Before and after, with no lock held, it calls
 * tbv_qp_catch_up() until that is done.
 */
void tbv_qp_enter(struct tbv_qp *qp, enum tbv_qp_state state)
{
	enum tbv_qp_state old = qp->state;

	tbv_assert_held(&qp->rx_lock);
	tbv_assert_held(&qp->tx_lock);
	WRITE_ONCE(qp->state, state);
	tbv_trace(qp_state, qp);
	if (state == TBV_QP_RESET) {
		stop(qp);
		qp->responder.has_receive = false;
	} else if (state == TBV_QP_ERROR) {
		stop(qp);
		if (old != TBV_QP_ERROR)
			tbv_qp_ops(qp)->event(qp, TBV_EVENT_ERROR_STATE);
	} else if (state != old) {
		qp->requester.draining = state == TBV_QP_SQD;
		tbv_qp_retire(qp);
	}
}

static void enter_error(struct tbv_qp *qp, enum tbv_event event)
{
	if (event)
		tbv_qp_ops(qp)->event(qp, event);
	tbv_qp_enter(qp, TBV_QP_ERROR);
}

/* For tbv_qp_settle(). */
void tbv_qp_enter_error(struct tbv_qp *qp)
{
	tbv_qp_lock(qp);
	if (qp->failing)
		enter_error(qp, qp->fail_event);
	tbv_qp_unlock(qp);
}

/* Fails the QP if it is connected through @channel. */
void tbv_qp_lose_peer(struct tbv_qp *qp, const struct tbv_channel *channel)
{
	tbv_qp_lock(qp);
	if (qp->channel == channel) {
		/* With no rail up, a send has not even been taken. */
		if (tbv_qp_can_send(qp) &&
		    (qp->requester.head != qp->requester.tail ||
		     tbv_qp_take_send(qp)))
			tbv_qp_complete_oldest(qp, TBV_RETRIES_EXCEEDED);
		enter_error(qp, TBV_EVENT_FATAL);
	}
	tbv_qp_unlock(qp);
}
