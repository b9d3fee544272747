// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sends the results of the READs and atomics that an RC QP has accepted. */

#include "engine/transport/qp.h"

u32 tbv_responses_owed(struct tbv_qp *qp)
{
	u32 owed;

	tbv_lock(&qp->tx_lock);
	owed = qp->responses.tail - qp->responses.head;
	tbv_unlock(&qp->tx_lock);
	return owed;
}

/* For a requester that has gone. The flow stops at its next turn. */
void tbv_responses_drop(struct tbv_qp *qp)
{
	tbv_lock(&qp->tx_lock);
	qp->responses.head = qp->responses.tail;
	qp->responses.offset = 0;
	tbv_unlock(&qp->tx_lock);
}

/* The caller has seen room, and holds the receive lock so that it stays. */
void tbv_response_queue(struct tbv_qp *qp, const struct tbv_response *response)
{
	struct tbv_responses *responses = &qp->responses;

	tbv_assert_held(&qp->rx_lock);
	tbv_lock(&qp->tx_lock);
	responses->queue[responses->tail++ % TBV_MAX_READS] = *response;
	tbv_flow_start(qp->channel, &responses->flow);
	tbv_unlock(&qp->tx_lock);
}

/* Fails request @msn and the QP, once the requests before it are answered. */
void tbv_response_condemn(struct tbv_qp *qp, u32 msn, enum tbv_verdict verdict,
			  enum tbv_event event)
{
	struct tbv_responses *responses = &qp->responses;

	tbv_assert_held(&qp->rx_lock);
	qp->responder.condemned = true;
	tbv_lock(&qp->tx_lock);
	if (responses->verdict.verdict == TBV_ACCEPTED) {
		responses->verdict = tbv_qp_reply(qp, msn, verdict);
		responses->verdict_event = event;
		if (responses->head == responses->tail)
			tbv_qp_fail(qp, event);
	}
	tbv_unlock(&qp->tx_lock);
}

static int fill_data(struct tbv_qp *qp, const struct tbv_response *response,
		     struct tbv_packet *packet, u32 room)
{
	struct tbv_responses *responses = &qp->responses;
	struct tbv_sge part = response->range;

	if (response->atomic) {
		*(__le64 *)packet->payload = cpu_to_le64(part.addr);
		return sizeof(u64);
	}
	part.addr += responses->offset;
	part.length = min(part.length - responses->offset, room);
	if (tbv_region_read(&qp->actor, &part, TBV_REMOTE_READ,
			    packet->payload))
		return part.length;

	/* The region went away after the request was accepted. */
	responses->verdict = tbv_qp_reply(qp, response->msn, TBV_DENIED);
	tbv_qp_fail(qp, TBV_EVENT_ACCESS_DENIED);
	return TBV_NOTHING;
}

static int fill(struct tbv_qp *qp, struct tbv_packet *packet, u32 room)
{
	struct tbv_responses *responses = &qp->responses;
	const struct tbv_response *response;
	int size;

	if (responses->head == responses->tail || READ_ONCE(qp->failing)) {
		if (responses->verdict.verdict != TBV_ACCEPTED)
			tbv_qp_fail(qp, responses->verdict_event);
		tbv_flow_stop(qp->channel, &responses->flow);
		return TBV_NOTHING;
	}

	response = &responses->queue[responses->head % TBV_MAX_READS];
	*packet = (struct tbv_packet){
		.op = TBV_PACKET_RESPONSE,
		.flags = responses->offset ? 0 : TBV_PACKET_FIRST,
		.msn = cpu_to_le32(response->msn),
	};
	size = fill_data(qp, response, packet, room);
	if (size == TBV_NOTHING)
		return size;

	tbv_qp_address(qp, packet);
	tbv_count(&qp->channel->link, TBV_RDMA_TX_BYTES, size);
	tbv_qp_count_sent(qp, qp->channel, size);
	responses->offset += size;
	if (responses->offset == response->range.length) {
		responses->offset = 0;
		responses->head++;
	}
	return size;
}

int tbv_response_fill(struct tbv_flow *flow, struct tbv_channel *channel,
		      struct tbv_packet *packet, u32 room)
{
	struct tbv_qp *qp = container_of(flow, struct tbv_qp, responses.flow);
	int size = TBV_NOTHING;

	tbv_lock(&qp->tx_lock);
	if (qp->channel == channel)
		size = fill(qp, packet, room);
	tbv_unlock(&qp->tx_lock);
	tbv_qp_settle(qp);
	return size;
}
