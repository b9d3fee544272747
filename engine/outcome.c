// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What became of an RC QP's requests: acknowledgements, refusals, responses. */

#include "qp.h"

#define NOT_READY_FIRST_NS (250 * TBV_USEC)
#define NOT_READY_MAX_NS (64 * TBV_MSEC)
/* Programs count on a card's timeouts being longer than those they ask for. */
#define NOT_READY_MIN_PATIENCE_NS (2 * TBV_SEC)

static const u8 failures[TBV_VERDICT_COUNT] = {
	[TBV_INVALID] = TBV_REMOTE_INVALID_REQUEST,
	[TBV_DENIED] = TBV_REMOTE_ACCESS_ERROR,
	[TBV_BROKEN] = TBV_REMOTE_OPERATION_ERROR,
	[TBV_ABANDONED] = TBV_RETRIES_EXCEEDED,
};

/* InfiniBand's RNR timer codes: 10, 20, 30, 40, 60, 80 us..., and 0 last. */
static u64 rnr_delay(u8 code)
{
	code = code % 32 ?: 32;
	if (code == 1)
		return 10 * TBV_USEC;
	return (code % 2 ? 15 : 10) * TBV_USEC << code / 2;
}

static u64 patience(const struct tbv_qp_attr *attr)
{
	if (!attr->timeout)
		return TBV_NEVER;
	return max((4096ULL << attr->timeout % 32) * (attr->retry_count + 1),
		   NOT_READY_MIN_PATIENCE_NS);
}

static void advance(struct tbv_requester *req, u32 msn)
{
	if (!tbv_within(msn - 1, req->acked, req->next))
		return;
	req->acked = msn;
	req->rnr_count = 0;
	req->backoff_ns = 0;
	req->waited_ns = 0;
}

/* Completes what it can, and restarts a send that waited for that. */
static void proceed(struct tbv_qp *qp)
{
	struct tbv_requester *req = &qp->requester;
	bool was_full = req->tail - req->head == req->slot_count;

	tbv_qp_retire(qp);
	if ((req->next != req->tail || was_full) && !req->paused)
		tbv_flow_start(qp->channel, &req->flow);
}

void tbv_take_ack(struct tbv_qp *qp, u32 msn)
{
	tbv_lock(&qp->tx_lock);
	if (tbv_qp_can_send(qp)) {
		advance(&qp->requester, msn);
		proceed(qp);
	}
	tbv_unlock(&qp->tx_lock);
}

static void rewind_to(struct tbv_qp *qp, u32 msn, u64 delay_ns)
{
	struct tbv_requester *req = &qp->requester;

	while (req->next != msn)
		req->awaited -=
			tbv_op_has_response(tbv_send_at(qp, --req->next)->op);
	req->offset = 0;
	req->run++;
	req->new_run = true;
	tbv_qp_pause(qp, delay_ns);
}

static void retry_no_receive(struct tbv_qp *qp, u32 msn, u8 rnr_timer)
{
	struct tbv_requester *req = &qp->requester;

	if (qp->attr.rnr_retry != TBV_RETRY_FOREVER &&
	    req->rnr_count++ >= qp->attr.rnr_retry)
		tbv_send_at(qp, msn)->result = TBV_RNR_RETRIES_EXCEEDED;
	else
		tbv_count(&qp->channel->link, TBV_RNR_RETRIES, 1);
	rewind_to(qp, msn, rnr_delay(rnr_timer));
}

static void retry_not_ready(struct tbv_qp *qp, u32 msn)
{
	struct tbv_requester *req = &qp->requester;

	/* Whatever is older waits for a response from a QP that is gone. */
	if (req->waited_ns >= patience(&qp->attr))
		tbv_send_at(qp, req->head)->result = TBV_RETRIES_EXCEEDED;
	req->backoff_ns = min(2 * req->backoff_ns ?: NOT_READY_FIRST_NS,
			      NOT_READY_MAX_NS);
	req->waited_ns += req->backoff_ns;
	rewind_to(qp, msn, req->backoff_ns);
}

static void take_refusal(struct tbv_qp *qp, const struct tbv_reply *reply)
{
	struct tbv_requester *req = &qp->requester;
	u32 msn = le32_to_cpu(reply->msn);

	if (failures[reply->verdict]) {
		if (!tbv_within(msn, req->head, req->begun))
			return;
		advance(req, msn);
		tbv_send_at(qp, msn)->result = failures[reply->verdict];
		return;
	}

	if (le16_to_cpu(reply->run) != req->run ||
	    !tbv_within(msn, req->acked, req->next + !!req->offset))
		return;
	advance(req, msn);
	tbv_qp_retire(qp);
	if (!tbv_qp_can_send(qp) || tbv_before(msn, req->head))
		return;
	if (reply->verdict == TBV_NO_RECEIVE)
		retry_no_receive(qp, msn, reply->rnr_timer);
	else
		retry_not_ready(qp, msn);
}

/* The caller has checked that the verdict is a known one. */
void tbv_take_reply(struct tbv_qp *qp, const struct tbv_reply *reply)
{
	tbv_assert_held(&qp->rx_lock);
	if (reply->verdict == TBV_ACCEPTED) {
		tbv_take_ack(qp, le32_to_cpu(reply->msn));
		return;
	}
	tbv_lock(&qp->tx_lock);
	if (tbv_qp_can_send(qp)) {
		take_refusal(qp, reply);
		proceed(qp);
	}
	tbv_unlock(&qp->tx_lock);
}

static void start_reading(struct tbv_qp *qp, u32 msn)
{
	struct tbv_requester *req = &qp->requester;
	struct tbv_send *send = tbv_send_at(qp, msn);

	qp->reading.send = NULL;
	tbv_lock(&qp->tx_lock);
	if (tbv_qp_can_send(qp) && tbv_within(msn, req->head, req->next) &&
	    tbv_op_has_response(send->op) && !send->done) {
		/* Past this point no rewind can reach it. */
		advance(req, msn + 1);
		qp->reading = (struct tbv_reading){
			.send = send,
			.cursor.sge = send->sge,
		};
	}
	tbv_unlock(&qp->tx_lock);
}

static void finish_reading(struct tbv_qp *qp, enum tbv_result result)
{
	struct tbv_send *send = qp->reading.send;

	qp->reading.send = NULL;
	tbv_lock(&qp->tx_lock);
	send->done = true;
	if (result)
		send->result = result;
	qp->requester.awaited--;
	proceed(qp);
	tbv_unlock(&qp->tx_lock);
}

/*
 * Copies under the receive lock alone. The slot stays put meanwhile: it cannot
 * complete before it is done, and a failed QP takes no new sends.
 */
void tbv_take_response(struct tbv_qp *qp, const struct tbv_arrival *in)
{
	struct tbv_reading *reading = &qp->reading;
	const void *data = in->payload;
	u64 original;
	u32 length;

	tbv_assert_held(&qp->rx_lock);
	if (in->flags & TBV_PACKET_FIRST)
		start_reading(qp, in->msn);
	if (!reading->send) {
		tbv_drop(in, TBV_DROP_STALE);
		return;
	}

	length = reading->send->length;
	if (reading->send->op != TBV_OP_READ) {
		length = sizeof(original);
		if (in->size != length) {
			finish_reading(qp, TBV_BAD_RESPONSE);
			return;
		}
		original = le64_to_cpu(get_unaligned((const __le64 *)data));
		data = &original;
	}
	if (in->size > length - reading->offset) {
		finish_reading(qp, TBV_BAD_RESPONSE);
		return;
	}
	if (!tbv_scatter(&qp->actor, &reading->cursor, data, in->size)) {
		finish_reading(qp, TBV_LOCAL_PROTECTION_ERROR);
		return;
	}
	tbv_count(&in->channel->link, TBV_RDMA_RX_BYTES, in->size);
	reading->offset += in->size;
	if (reading->offset == length)
		finish_reading(qp, TBV_SUCCESS);
}
