// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns the sends of an RC or UC QP into packets. */

#include "engine/transport/qp.h"

/* A shorter slice would take longer to build than to send. */
#define LEAST_SLICE 1024U
/* This fits a frame on any rail. */
#define MOST_SLICE (TBV_PAYLOAD_SIZE - 256)
/* A longer message would lose more by its further frames than it gains. */
#define MOST_SLICED (28U * 1024)
/* More requests than this, on their way or waiting, make a stream. */
#define MOST_COMPANY 8U

static const u8 packet_ops[] = {
	[TBV_OP_SEND] = TBV_PACKET_SEND,
	[TBV_OP_WRITE] = TBV_PACKET_WRITE,
	[TBV_OP_ATOMIC_WRITE] = TBV_PACKET_WRITE,
	[TBV_OP_FLUSH] = TBV_PACKET_FLUSH,
	[TBV_OP_READ] = TBV_PACKET_READ,
	[TBV_OP_COMPARE_SWAP] = TBV_PACKET_COMPARE_SWAP,
	[TBV_OP_FETCH_ADD] = TBV_PACKET_FETCH_ADD,
};

static bool must_wait(const struct tbv_qp *qp, const struct tbv_send *send)
{
	const struct tbv_requester *req = &qp->requester;

	if (unlikely(req->next - req->acked >= req->rc.allowance))
		return true;
	/* An earlier send that is refused would need the key again. */
	if (send->op == TBV_OP_INVALIDATE)
		return req->head != req->next;
	if (send->flags & TBV_WORK_FENCE)
		return req->rc.awaited;
	return tbv_op_has_response(send->op) && req->rc.awaited &&
	       req->rc.awaited >= qp->attr.max_rd_atomic;
}

static enum tbv_result run_local(struct tbv_qp *qp, const struct tbv_send *send)
{
	const struct tbv_actor *actor = &qp->actor;
	bool ok;

	if (send->op == TBV_OP_BIND)
		return tbv_region_bind(actor, &send->key_range) ?
			       TBV_SUCCESS :
			       TBV_BIND_ERROR;
	if (send->op == TBV_OP_REGISTER)
		ok = tbv_region_register(actor, &send->key_range);
	else
		ok = tbv_region_invalidate(actor, send->immediate, false);
	return ok ? TBV_SUCCESS : TBV_LOCAL_OPERATION_ERROR;
}

/* Finds what can be found before the peer has changed a byte. */
static enum tbv_result check(struct tbv_qp *qp, const struct tbv_send *send)
{
	bool ok = true;

	if (qp->type != TBV_QP_RC && send->op > TBV_OP_WRITE)
		return TBV_LOCAL_OPERATION_ERROR;
	if (send->op == TBV_OP_ATOMIC_WRITE && send->remote.addr % sizeof(u64))
		return TBV_REMOTE_INVALID_REQUEST;
	if (send->op > TBV_OP_READ && send->length < sizeof(u64))
		return TBV_LOCAL_LENGTH_ERROR;

	if (send->flags & TBV_WORK_INLINE)
		ok = !tbv_op_has_response(send->op);
	else if (tbv_op_has_response(send->op))
		ok = tbv_list_check(&qp->actor, send->sge, send->length,
				    TBV_LOCAL_WRITE);
	return ok ? TBV_SUCCESS : TBV_LOCAL_PROTECTION_ERROR;
}

static void begin(struct tbv_qp *qp, struct tbv_send *send)
{
	if (tbv_op_is_local(send->op)) {
		send->result = run_local(qp, send);
		send->done = true;
	} else {
		send->result = check(qp, send);
	}
	qp->requester.begun++;
}

/* The send to go on with. A local one has run by the time it is returned. */
static struct tbv_send *next_message(struct tbv_qp *qp)
{
	struct tbv_requester *req = &qp->requester;
	struct tbv_send *send = tbv_qp_next_send(qp);

	if (!send || (req->offset && !send->result))
		return send;
	if (!send->result && must_wait(qp, send))
		return NULL;
	if (!send->result && req->next == req->begun)
		begin(qp, send);
	if (unlikely(send->result)) {
		tbv_qp_retire(qp);
		return NULL;
	}
	return send;
}

/* What takes a single packet is checked by its copy. */
static bool may_read(struct tbv_qp *qp, const struct tbv_send *send, u32 size)
{
	return qp->requester.offset || size == send->length ||
	       send->flags & TBV_WORK_INLINE ||
	       tbv_list_check(&qp->actor, send->sge, send->length,
			      TBV_LOCAL_READ);
}

/* One more request may follow, as a flag follows the data that it announces. */
static bool is_lone(struct tbv_qp *qp)
{
	const struct tbv_requester *req = &qp->requester;

	while (req->tail - req->next <= 2 && tbv_qp_take_send(qp))
		;
	return req->tail - req->next <= 2 &&
	       req->next - req->acked < MOST_COMPANY;
}

/*
 * A lone message arrives soonest if each rail has the same share of it. A peer that
 * does not poll would take an interrupt for each rail, though.
 */
static u32 choose_slice(struct tbv_qp *qp, u32 length)
{
	u32 rails, slices;

	if (length < 2 * LEAST_SLICE || length > MOST_SLICED ||
	    qp->type != TBV_QP_RC || READ_ONCE(qp->channel->polling.sleeps))
		return 0;
	rails = tbv_link_idle_rails(&qp->channel->link);
	if (rails < 2 || !is_lone(qp))
		return 0;
	slices = rails * DIV_ROUND_UP(length, rails * MOST_SLICE);
	/* With a line to spare, since a WRITE's first slice ends on one. */
	return max(DIV_ROUND_UP(length + 63, slices * 64) * 64, LEAST_SLICE);
}

static int fill_payload(struct tbv_qp *qp, struct tbv_send *send,
			struct tbv_packet *packet, u32 room)
{
	struct tbv_requester *req = &qp->requester;
	u32 size = send->length - req->offset;
	bool sliced;

	if (!req->offset)
		req->slice = choose_slice(qp, size);
	sliced = req->slice && size > req->slice;
	if (sliced)
		room = min(room, req->slice);
	/* Packets meet on the target's cache lines, so none splits a word. */
	if (size > room && send->op == TBV_OP_WRITE)
		room -= (send->remote.addr + req->offset + room) % 64;
	size = min(size, room);
	if (unlikely(!may_read(qp, send, size) ||
		     !tbv_qp_load(qp, send, packet->payload, size))) {
		send->result = TBV_LOCAL_PROTECTION_ERROR;
		return TBV_NOTHING;
	}
	req->offset = req->offset + size < send->length ? req->offset + size :
							  0;
	tbv_count(&qp->channel->link, TBV_RDMA_TX_BYTES, size);
	tbv_qp_count_sent(qp, qp->channel, size);
	return sliced ? size | TBV_ENDS_FRAME : size;
}

static int fill_operands(const struct tbv_send *send, struct tbv_packet *packet)
{
	struct tbv_atomic_operands *operands = (void *)packet->payload;

	if (send->op == TBV_OP_FLUSH)
		packet->immediate = cpu_to_le32(send->remote.flush_access);
	if (send->op <= TBV_OP_READ)
		return 0;
	operands->compare_add = cpu_to_le64(send->remote.compare_add);
	operands->swap = cpu_to_le64(send->remote.swap);
	packet->length = cpu_to_le32(sizeof(u64));
	return sizeof(*operands);
}

static void fill_header(struct tbv_qp *qp, const struct tbv_send *send,
			struct tbv_packet *packet)
{
	const struct tbv_requester *req = &qp->requester;

	*packet = (struct tbv_packet){
		.op = packet_ops[send->op],
		.run = cpu_to_le16(req->rc.run),
		.msn = cpu_to_le32(req->next),
	};
	if (req->offset)
		return;

	packet->flags |= TBV_PACKET_FIRST | (send->flags & TBV_WORK_ON_WIRE);
	if (tbv_qp_asks_for_ack(qp, send))
		packet->flags |= TBV_PACKET_AWAITED;
	packet->length = cpu_to_le32(send->length);
	if (send->flags & (TBV_WORK_IMMEDIATE | TBV_WORK_INVALIDATE))
		packet->immediate = cpu_to_le32(send->immediate);
	if (send->op != TBV_OP_SEND) {
		packet->addr = cpu_to_le64(send->remote.addr);
		packet->key = cpu_to_le32(send->remote.key);
	}
	WRITE_ONCE(qp->answered_soon,
		   qp->channel->link.tx.now <
			   READ_ONCE(qp->request_seen_at) + TBV_ACK_DELAY_NS);
}

static int fill_message(struct tbv_qp *qp, struct tbv_send *send,
			struct tbv_packet *packet, u32 room)
{
	struct tbv_requester *req = &qp->requester;
	int size;

	fill_header(qp, send, packet);
	if (send->op <= TBV_OP_ATOMIC_WRITE)
		size = fill_payload(qp, send, packet, room);
	else
		size = fill_operands(send, packet);
	if (size == TBV_NOTHING)
		return size;

	tbv_qp_address(qp, packet);
	if (req->offset)
		return size;
	req->rc.awaited += tbv_op_has_response(send->op);
	req->next++;
	if (qp->type != TBV_QP_RC) {
		req->acked = req->next;
		tbv_qp_retire(qp);
	} else {
		tbv_qp_keep_ticking(qp);
	}
	/* Looking now saves a turn that would find nothing. */
	if (!tbv_qp_next_send(qp))
		tbv_flow_stop(qp->channel, &req->flow);
	return size;
}

/* Whether requests have begun that only a new run can carry on. */
static bool needs_run(const struct tbv_qp *qp)
{
	const struct tbv_requester *req = &qp->requester;

	return unlikely(req->rc.run_state != TBV_RUN_GOING) &&
	       qp->type == TBV_QP_RC && !req->offset && req->head != req->begun;
}

static int fill(struct tbv_qp *qp, struct tbv_packet *packet, u32 room)
{
	struct tbv_send *send = needs_run(qp) ? NULL : next_message(qp);

	if (needs_run(qp) && !(send && tbv_op_is_local(send->op)))
		return tbv_probe_fill(qp, packet);
	if (!send) {
		tbv_flow_stop(qp->channel, &qp->requester.flow);
		return TBV_NOTHING;
	}
	if (!tbv_op_is_local(send->op))
		return fill_message(qp, send, packet, room);
	qp->requester.next++;
	tbv_qp_retire(qp);
	return TBV_NOTHING;
}

int tbv_requester_fill(struct tbv_flow *flow, struct tbv_channel *channel,
		       struct tbv_packet *packet, u32 room)
{
	struct tbv_qp *qp = container_of(flow, struct tbv_qp, requester.flow);
	int size = TBV_NOTHING;

	tbv_lock(&qp->tx_lock);
	/* It may have left the channel since it was given this turn. */
	if (qp->channel == channel)
		size = fill(qp, packet, room);
	tbv_unlock(&qp->tx_lock);
	tbv_qp_settle(qp);
	return size;
}
