// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Cuts a QP's sends into bare frames, and fills its receives from such. */

#include "engine/transport/raw.h"

/* The doorbell. Fill frames afterwards. */
void tbv_raw_kick(struct tbv_qp *qp)
{
	tbv_lock(&qp->tx_lock);
	tbv_qp_accepts_sends(qp);
	tbv_unlock(&qp->tx_lock);
	tbv_qp_settle(qp);
	if (tbv_qp_state(qp) == TBV_QP_ERROR)
		tbv_qp_flush(qp);
}

static enum tbv_result check_send(struct tbv_qp *qp,
				  const struct tbv_send *send)
{
	if (send->op != TBV_OP_SEND ||
	    send->flags & (TBV_WORK_IMMEDIATE | TBV_WORK_INVALIDATE))
		return TBV_LOCAL_OPERATION_ERROR;
	if (!send->length || send->length > TBV_RAW_MAX_MESSAGE)
		return TBV_LOCAL_LENGTH_ERROR;
	if (send->flags & TBV_WORK_INLINE ||
	    tbv_list_check(&qp->actor, send->sge, send->length, TBV_LOCAL_READ))
		return TBV_SUCCESS;
	return TBV_LOCAL_PROTECTION_ERROR;
}

static bool fill(struct tbv_qp *qp, struct tbv_raw_frame *frame)
{
	struct tbv_requester *req = &qp->requester;
	struct tbv_send *send = tbv_qp_next_send(qp);

	if (!send)
		return false;
	if (!send->result && req->next == req->begun) {
		frame->refusal = check_send(qp, send);
		send->result = frame->refusal;
		req->begun++;
	}
	if (send->result) {
		tbv_qp_retire(qp);
		return false;
	}

	frame->length = min(send->length - req->offset, TBV_FRAME_SIZE);
	/* The far end would join the next message to a part of this one. */
	if (!tbv_qp_load(qp, send, frame->data, frame->length)) {
		tbv_qp_fail(qp, TBV_EVENT_FATAL);
		return false;
	}
	frame->msn = req->next;
	frame->mark = TBV_RAW_MORE;
	req->offset += frame->length;
	if (req->offset == send->length) {
		frame->mark = TBV_RAW_LAST;
		req->offset = 0;
		req->next++;
	}
	return true;
}

/* Fills @frame->data and describes it, unless there is nothing to send. */
bool tbv_raw_fill(struct tbv_qp *qp, struct tbv_raw_frame *frame)
{
	bool filled;

	frame->refusal = TBV_SUCCESS;
	tbv_lock(&qp->tx_lock);
	filled = fill(qp, frame);
	tbv_unlock(&qp->tx_lock);
	tbv_qp_settle(qp);
	return filled;
}

/* Completes the sends up to @msn, whose last frame has left. */
void tbv_raw_sent(struct tbv_qp *qp, u32 msn)
{
	struct tbv_requester *req = &qp->requester;

	tbv_lock(&qp->tx_lock);
	/* It may have been flushed meanwhile. */
	if (tbv_within(msn, req->acked, req->next))
		req->acked = msn + 1;
	tbv_qp_retire(qp);
	tbv_unlock(&qp->tx_lock);
	tbv_qp_settle(qp);
}

static void complete_receive(struct tbv_qp *qp, enum tbv_result result)
{
	struct tbv_completion done = {
		.op = TBV_OP_RECEIVE,
		.result = result,
		.length = result ? 0 : qp->responder.offset,
		.src_qpn = qp->attr.dest_qpn,
	};

	qp->responder.in_message = false;
	/* Damage uses its receive up, so that the next message finds its own. */
	if (result && result != TBV_BAD_RESPONSE)
		tbv_qp_fail(qp, TBV_EVENT_NONE);
	tbv_qp_complete_receive(qp, &done);
}

static enum tbv_raw_fate place(struct tbv_qp *qp,
			       const struct tbv_raw_frame *frame)
{
	bool last = frame->mark == TBV_RAW_LAST;
	bool damaged = frame->damaged ||
		       (!last && frame->length != TBV_FRAME_SIZE);
	struct tbv_responder *resp = &qp->responder;
	struct tbv_receive *receive = &resp->receive;
	u32 room = receive->length - resp->offset;
	enum tbv_result result = receive->result;

	if (damaged && frame->mark == TBV_RAW_UNMARKED)
		result = TBV_LOCAL_OPERATION_ERROR;
	else if (damaged)
		result = result ?: TBV_BAD_RESPONSE;
	else if (!result && frame->length + !last > room)
		result = TBV_LOCAL_LENGTH_ERROR;
	if (!result &&
	    !tbv_scatter(&qp->actor, &resp->cursor, frame->data, frame->length))
		result = TBV_LOCAL_PROTECTION_ERROR;

	receive->result = result;
	resp->offset += min(frame->length, room);
	if (last || (result && result != TBV_BAD_RESPONSE))
		complete_receive(qp, result);
	if (damaged)
		return TBV_RAW_DAMAGED;
	return result ? TBV_RAW_REFUSED : TBV_RAW_PLACED;
}

static bool has_receive(struct tbv_qp *qp)
{
	struct tbv_responder *resp = &qp->responder;

	if (!tbv_qp_can_receive(qp))
		return false;
	if (!resp->in_message) {
		resp->offset = 0;
		resp->in_message = tbv_qp_take_receive(qp);
	}
	return resp->in_message;
}

enum tbv_raw_fate tbv_raw_place(struct tbv_qp *qp,
				const struct tbv_raw_frame *frame)
{
	enum tbv_raw_fate fate = TBV_RAW_WAITS;

	if (tbv_qp_state(qp) == TBV_QP_ERROR)
		return TBV_RAW_UNWANTED;
	tbv_lock(&qp->rx_lock);
	if (has_receive(qp))
		fate = place(qp, frame);
	tbv_unlock(&qp->rx_lock);
	tbv_qp_settle(qp);
	return fate;
}

/* Under tbv_qp_lock(): whether a receive is being filled, and what it has left. */
bool tbv_raw_is_receiving(const struct tbv_qp *qp, u32 *room)
{
	const struct tbv_responder *resp = &qp->responder;

	tbv_assert_held(&qp->rx_lock);
	*room = resp->receive.length - resp->offset;
	return resp->in_message;
}
