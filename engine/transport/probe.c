// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * An RC QP sends in runs. A run begins with a probe, a packet with no payload
 * that asks the responder where to go on, and nothing follows until the answer
 * has come. A refusal ends the run, and so does silence. So
 *
 *  - requests only ever reach the responder that answered. One that was reset
 *    since knows no run, and only a requester that was reset too can open it;
 *  - a QP that waits for a receive sends no payload meanwhile;
 *  - no request depends on a single reply.
 */

#include "engine/transport/qp.h"

#define NOT_READY_FIRST_NS (250 * TBV_USEC)
#define NOT_READY_MAX_NS (64 * TBV_MSEC)
#define NO_RECEIVE_MAX_NS (32 * TBV_MSEC)
/* Programs count on a card's timeouts being longer than those they ask for. */
#define MIN_PATIENCE_NS (2 * TBV_SEC)
/* One to note the link's place, one to see it passed, and one for the reply. */
#define SILENT_TICKS 3

int tbv_probe_fill(struct tbv_qp *qp, struct tbv_packet *packet)
{
	struct tbv_requester *req = &qp->requester;

	tbv_assert_held(&qp->tx_lock);
	tbv_flow_stop(qp->channel, &req->flow);
	if (!tbv_qp_can_send(qp))
		return TBV_NOTHING;
	tbv_qp_keep_ticking(qp);
	if (req->rc.paused || req->rc.run_state == TBV_RUN_PROBED)
		return TBV_NOTHING;

	req->rc.run_state = TBV_RUN_PROBED;
	req->gather.asking = false;
	req->quiet_ticks = 0;
	*packet = (struct tbv_packet){
		.op = TBV_PACKET_PROBE,
		.flags = req->rc.opened ? 0 : TBV_PACKET_OPENS,
		.run = cpu_to_le16(++req->rc.run),
		.msn = cpu_to_le32(req->acked),
		.length = cpu_to_le32(req->rc.wants_receive),
		.key = cpu_to_le32(qp->attr.sq_psn),
	};
	tbv_qp_address(qp, packet);
	return 0;
}

/* InfiniBand's RNR timer codes: 10, 20, 30, 40, 60, 80 us..., and 0 last. */
static u64 rnr_delay(u8 code)
{
	code = code % 32 ?: 32;
	if (code == 1)
		return 10 * TBV_USEC;
	return (code % 2 ? 15 : 10) * TBV_USEC << code / 2;
}

static bool is_out_of_patience(const struct tbv_qp *qp)
{
	const struct tbv_qp_attr *attr = &qp->attr;
	u64 patience =
		(4096ULL << attr->timeout % 32) * (attr->retry_count + 1);

	return attr->timeout &&
	       qp->requester.rc.waited_ns >= max(patience, MIN_PATIENCE_NS);
}

static void give_up(struct tbv_qp *qp)
{
	tbv_send_at(qp, qp->requester.head)->result = TBV_RETRIES_EXCEEDED;
	tbv_qp_retire(qp);
}

static void rewind_to_acked(struct tbv_qp *qp)
{
	struct tbv_requester *req = &qp->requester;

	while (req->next != req->acked)
		req->rc.awaited -=
			tbv_op_has_response(tbv_send_at(qp, --req->next)->op);
}

static void pause_for(struct tbv_qp *qp, u64 delay_ns)
{
	qp->requester.rc.paused = true;
	qp->requester.rc.resume_at = qp->channel->link.rx.now + delay_ns;
	tbv_qp_set_timer(qp, delay_ns);
}

static void start_run(struct tbv_qp *qp, u32 responses_owed)
{
	struct tbv_requester *req = &qp->requester;

	rewind_to_acked(qp);
	req->rc.run_state = TBV_RUN_GOING;
	req->rc.opened = true;
	req->rc.wants_receive = false;
	req->rc.backoff_ns = 0;
	req->rc.waited_ns = 0;
	/* Those that it did not owe then have come before its answer. */
	if (req->rc.awaited > responses_owed && req->head != req->begun)
		give_up(qp);
}

static void await_receive(struct tbv_qp *qp, u8 rnr_timer)
{
	struct tbv_requester *req = &qp->requester;

	rewind_to_acked(qp);
	req->rc.waited_ns = 0;
	if (qp->attr.rnr_retry != TBV_RETRY_FOREVER &&
	    req->rc.rnr_count++ >= qp->attr.rnr_retry) {
		tbv_send_at(qp, req->acked)->result = TBV_RNR_RETRIES_EXCEEDED;
		/* It has nothing to probe for, but earlier READs have to end. */
		req->rc.run_state = TBV_RUN_GOING;
		return;
	}
	tbv_count(&qp->channel->link, TBV_RNR_RETRIES, 1);
	req->rc.wants_receive = true;
	/* The next may find no receive either. Each that does allows one more. */
	req->rc.allowance = 1;
	/* The pause grows to an eighth of the wait, so a long wait is cheap. */
	req->rc.backoff_ns =
		max(rnr_delay(rnr_timer),
		    min(req->rc.backoff_ns * 9 / 8, NO_RECEIVE_MAX_NS));
	pause_for(qp, req->rc.backoff_ns);
}

static void await_responder(struct tbv_qp *qp)
{
	struct tbv_requester *req = &qp->requester;

	if (is_out_of_patience(qp)) {
		give_up(qp);
		return;
	}
	req->rc.backoff_ns = min(2 * req->rc.backoff_ns ?: NOT_READY_FIRST_NS,
				 NOT_READY_MAX_NS);
	req->rc.waited_ns += req->rc.backoff_ns;
	pause_for(qp, req->rc.backoff_ns);
}

/* Takes the answer to a probe, or a refusal that ends a run. */
void tbv_probe_answered(struct tbv_qp *qp, const struct tbv_reply *reply)
{
	struct tbv_requester *req = &qp->requester;
	u32 msn = le32_to_cpu(reply->msn);

	tbv_assert_held(&qp->tx_lock);
	if (le16_to_cpu(reply->run) != req->rc.run ||
	    tbv_before(req->next, msn) ||
	    (reply->verdict == TBV_READY && req->rc.run_state == TBV_RUN_GOING))
		return;
	tbv_accepted_before(req, msn);
	req->rc.run_state = TBV_RUN_ENDED;
	req->quiet_ticks = 0;
	req->offset = 0;
	tbv_qp_retire(qp);
	if (!tbv_qp_can_send(qp))
		return;

	if (reply->verdict == TBV_READY)
		start_run(qp, reply->detail);
	else if (reply->verdict == TBV_NO_RECEIVE && req->acked != req->begun)
		await_receive(qp, reply->detail);
	else if (req->head != req->begun)
		await_responder(qp);
}

static bool expects_reply(const struct tbv_requester *req)
{
	return req->rc.run_state == TBV_RUN_PROBED ||
	       (req->rc.run_state == TBV_RUN_GOING && req->head != req->next);
}

/*
 * Returns whether to probe. While the link is behind, the wait is the link's to
 * judge, so an outage takes nothing from a QP's patience.
 */
bool tbv_probe_tick(struct tbv_qp *qp)
{
	struct tbv_requester *req = &qp->requester;
	const struct tbv_link *link;

	tbv_assert_held(&qp->rx_lock);
	if (qp->type != TBV_QP_RC || req->head == req->begun)
		return false;
	link = &qp->channel->link;
	tbv_qp_keep_ticking(qp);
	if (qp->reading.moved || !expects_reply(req)) {
		qp->reading.moved = false;
		req->quiet_ticks = 0;
	} else if (!req->quiet_ticks) {
		req->mark = READ_ONCE(link->tx.next);
		req->quiet_ticks++;
	} else if (tbv_link_has_delivered(link, req->mark)) {
		req->quiet_ticks++;
	}
	if (req->quiet_ticks < SILENT_TICKS)
		return false;

	if (req->rc.run_state == TBV_RUN_PROBED)
		req->rc.waited_ns += SILENT_TICKS * TBV_TICK_NS;
	req->rc.run_state = TBV_RUN_ENDED;
	req->quiet_ticks = 0;
	if (is_out_of_patience(qp))
		give_up(qp);
	return true;
}
