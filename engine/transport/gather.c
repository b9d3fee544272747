// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A program that posts a long stream of small requests, one call each, would get
 * a frame for each. So a QP that is rung many times within a round trip lets its
 * requests gather until an acknowledgement comes, and then sends them together.
 * It waits only for one that it has asked for, so a lone request never does.
 */

#include "engine/transport/qp.h"

/* Doorbells in a round trip, of late. NCCL's window of eight stays below it. */
#define HASTE_TO_GATHER 16
#define MOST_HASTE 128
/* Unacknowledged requests after which one asks, to learn the round trip. */
#define BACKLOG_TO_ASK 16U

/* At a doorbell: whether the request can wait for the next acknowledgement. */
bool tbv_qp_gathers(struct tbv_qp *qp)
{
	struct tbv_requester *req = &qp->requester;

	tbv_assert_held(&qp->tx_lock);
	if (!req->gather.asking || req->rc.run_state != TBV_RUN_GOING ||
	    !tbv_qp_can_send(qp))
		return false;
	req->gather.haste += req->gather.haste < MOST_HASTE;
	req->gather.gathering = req->gather.haste > HASTE_TO_GATHER;
	return req->gather.gathering;
}

/* More requests may wait in the host's queue, and only an acknowledgement frees one. */
static bool takes_last_slot(const struct tbv_qp *qp)
{
	const struct tbv_requester *req = &qp->requester;

	return qp->type == TBV_QP_RC &&
	       req->next + 1 - req->head == req->slot_count;
}

/* For the first packet of @send: whether to have it acknowledged at once. */
bool tbv_qp_asks_for_ack(struct tbv_qp *qp, const struct tbv_send *send)
{
	struct tbv_requester *req = &qp->requester;
	bool awaited = send->flags & TBV_WORK_SIGNALED ||
		       req->next + 1 - req->acked >= req->rc.allowance ||
		       takes_last_slot(qp);

	if (req->gather.asking || qp->type != TBV_QP_RC ||
	    send->op > TBV_OP_ATOMIC_WRITE)
		return awaited;
	req->gather.asked = req->next;
	req->gather.asking = awaited || req->gather.haste >= HASTE_TO_GATHER ||
			     req->next - req->acked >= BACKLOG_TO_ASK;
	return req->gather.asking;
}

/* After any news from the responder. Returns whether requests have gathered. */
bool tbv_qp_end_gathering(struct tbv_qp *qp)
{
	struct tbv_requester *req = &qp->requester;
	bool gathered = req->gather.gathering;

	if (req->gather.asking && tbv_before(req->gather.asked, req->acked)) {
		req->gather.asking = false;
		req->gather.haste /= 2;
	}
	req->gather.gathering = false;
	return gathered;
}
