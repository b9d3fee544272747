// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What became of an RC QP's requests: acknowledgements, failures, responses. */

#include "engine/transport/qp.h"

static const u8 failures[TBV_VERDICT_COUNT] = {
	[TBV_INVALID] = TBV_REMOTE_INVALID_REQUEST,
	[TBV_DENIED] = TBV_REMOTE_ACCESS_ERROR,
	[TBV_BROKEN] = TBV_REMOTE_OPERATION_ERROR,
	[TBV_ABANDONED] = TBV_RETRIES_EXCEEDED,
};

void tbv_accepted_before(struct tbv_requester *req, u32 msn)
{
	if (!tbv_within(msn - 1, req->acked, req->next))
		return;
	req->rc.allowance =
		min(req->rc.allowance + (msn - req->acked), TBV_FULL_ALLOWANCE);
	req->acked = msn;
	req->rc.rnr_count = 0;
	req->quiet_ticks = 0;
	req->rc.backoff_ns = 0;
	req->rc.waited_ns = 0;
}

/* Completes what it can, and restarts a send that waited for that. */
static void proceed(struct tbv_qp *qp, bool was_full)
{
	struct tbv_requester *req = &qp->requester;
	bool gathered = tbv_qp_end_gathering(qp);

	tbv_qp_retire(qp);
	if ((req->next != req->tail || was_full || gathered ||
	     req->rc.run_state != TBV_RUN_GOING) &&
	    !req->rc.paused)
		tbv_flow_start(qp->channel, &req->flow);
}

void tbv_take_ack(struct tbv_qp *qp, u32 msn)
{
	tbv_lock(&qp->tx_lock);
	if (tbv_qp_can_send(qp)) {
		tbv_accepted_before(&qp->requester, msn);
		proceed(qp, tbv_qp_slots_are_full(qp));
	}
	tbv_unlock(&qp->tx_lock);
}

static void take_failure(struct tbv_qp *qp, const struct tbv_reply *reply)
{
	struct tbv_requester *req = &qp->requester;
	u32 msn = le32_to_cpu(reply->msn);

	if (!tbv_within(msn, req->head, req->begun))
		return;
	tbv_accepted_before(req, msn);
	tbv_send_at(qp, msn)->result = failures[reply->verdict];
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
		/* The answer to a probe completes requests too. */
		bool was_full = tbv_qp_slots_are_full(qp);

		if (failures[reply->verdict])
			take_failure(qp, reply);
		else
			tbv_probe_answered(qp, reply);
		proceed(qp, was_full);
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
		tbv_accepted_before(req, msn + 1);
		qp->reading = (struct tbv_reading){
			.send = send,
			.msn = msn,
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
	qp->requester.rc.awaited--;
	proceed(qp, tbv_qp_slots_are_full(qp));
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
	if (!reading->send || in->msn != reading->msn) {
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
	tbv_note_bytes_to_come(in->channel,
			       length - reading->offset - in->size);
	if (!tbv_scatter(&qp->actor, &reading->cursor, data, in->size)) {
		finish_reading(qp, TBV_LOCAL_PROTECTION_ERROR);
		return;
	}
	tbv_count(&in->channel->link, TBV_RDMA_RX_BYTES, in->size);
	tbv_qp_count_received(qp, in->channel, in->size);
	reading->offset += in->size;
	reading->moved = true;
	if (reading->offset == length)
		finish_reading(qp, TBV_SUCCESS);
}
