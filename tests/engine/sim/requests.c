// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Makes up work requests, good and bad, with the memory that they need. */

#include "traffic.h"

static u32 pick_length(const struct connection *connection)
{
	u32 length = up_to(connection->max_length);

	if (one_in(4))
		length = (1 + below(3)) *
				 one_of(TBV_PAYLOAD_SIZE, TBV_PAGE_SIZE) +
			 8 - up_to(80);
	return min(length, connection->max_length);
}

static u32 pick_parts(const struct connection *connection)
{
	return one_in(2) ? 1 : 1 + up_to(connection->max_parts - 1);
}

static enum tbv_op pick_op(const struct stream *stream, enum flaw flaw)
{
	if (flaw == FLAW_MISALIGNED)
		return TBV_OP_FETCH_ADD;
	if (flaw >= FLAW_SHORT_RECEIVE)
		return TBV_OP_SEND;
	if (flaw == FLAW_WRONG_LOCAL_KEY)
		return one_of(TBV_OP_SEND, TBV_OP_WRITE, TBV_OP_READ);
	if (flaw)
		return one_of(TBV_OP_WRITE, TBV_OP_READ);
	if (stream->connection->type == TBV_QP_UC)
		return one_of(TBV_OP_SEND, TBV_OP_WRITE);
	if (one_in(5))
		return one_of(TBV_OP_FETCH_ADD, TBV_OP_COMPARE_SWAP,
			      TBV_OP_ATOMIC_WRITE, TBV_OP_FLUSH, TBV_OP_BIND);
	return one_of(TBV_OP_SEND, TBV_OP_WRITE, TBV_OP_READ);
}

static struct host *far_host(const struct stream *stream)
{
	return stream->port->far->host;
}

static void make_local(struct stream *stream, struct op *op)
{
	bool written = tbv_op_has_response(op->op);

	if (op->op == TBV_OP_ATOMIC_WRITE ||
	    (!written && !op->flaw && op->length <= TBV_MAX_INLINE &&
	     op->length <= stream->qp->host.shape.send_bytes && one_in(2))) {
		op->flags |= TBV_WORK_INLINE;
		return;
	}
	op->local = area_create(stream->port->host, op->length,
				op->length ? pick_parts(stream->connection) :
					     below(2),
				written ? TBV_LOCAL_WRITE : 0, 1);
	if (!written)
		area_store(op->local, op->data, op->length);
}

static void make_send(struct stream *stream, struct op *op)
{
	u32 room = op->length + up_to(100);

	if (op->flaw == FLAW_SHORT_RECEIVE)
		room = below(op->length);
	op->remote = area_create(far_host(stream), room,
				 pick_parts(stream->connection),
				 TBV_LOCAL_WRITE, 1);
	if (op->flaw == FLAW_BAD_RECEIVE)
		area_withhold(op->remote, op->length - 1);
	if (stream->to_revoke && !op->flaw) {
		op->window = stream->to_revoke;
		op->flags |= TBV_WORK_INVALIDATE;
		op->immediate = op->window->region.key;
		stream->to_revoke = NULL;
	} else if (one_in(3)) {
		op->flags |= TBV_WORK_IMMEDIATE;
	}
	if (one_in(4))
		op->flags |= TBV_WORK_SOLICITED;
}

static void aim_at_window(struct stream *stream, struct op *op,
			  struct tbv_send *send)
{
	op->window = stream->granted;
	op->remote = op->window->area;
	op->length = op->remote->length;
	send->remote.addr = op->window->region.addr;
	send->remote.key = op->window->region.key;
	stream->granted = NULL;
	if (op->window->region.kind == TBV_MW_TYPE_2)
		stream->to_revoke = op->window;
}

static void aim_at_region(struct stream *stream, struct op *op,
			  struct tbv_send *send)
{
	u32 right = op->op == TBV_OP_READ  ? TBV_REMOTE_READ :
		    op->op == TBV_OP_FLUSH ? TBV_FLUSH_GLOBAL :
					     TBV_REMOTE_WRITE;
	struct tbv_region *region;

	if (op->flaw == FLAW_NO_RIGHT)
		right ^= ACCESS_ALL;
	op->remote = area_create(far_host(stream), op->length, 1, right,
				 op->op == TBV_OP_ATOMIC_WRITE ? 8 : 1);
	region = op->remote->regions;
	if (op->op == TBV_OP_READ)
		area_store(op->remote, op->data, op->length);

	send->remote.addr = op->remote->sge->addr;
	send->remote.key = region->key;
	send->remote.flush_access = TBV_FLUSH_GLOBAL;
	if (op->flaw == FLAW_WRONG_KEY)
		send->remote.key ^= one_of(1, 0x80, 1U << 31);
	if (op->flaw == FLAW_OTHER_DOMAIN)
		region->domain = stream;
	if (op->flaw == FLAW_PAST_THE_END)
		send->remote.addr =
			region->addr + region->length - op->length + 1;
}

static void make_atomic(struct stream *stream, struct op *op,
			struct tbv_send *send)
{
	u64 value = stream->counter_value;

	op->original = value;
	send->remote.addr = stream->counter->sge->addr;
	send->remote.key = stream->counter->sge->key;
	send->remote.swap = random_bits();
	if (op->op == TBV_OP_FETCH_ADD) {
		send->remote.compare_add = random_bits();
		value += send->remote.compare_add;
	} else {
		send->remote.compare_add = value + below(2);
		if (send->remote.compare_add == value)
			value = send->remote.swap;
	}
	if (op->flaw == FLAW_MISALIGNED)
		send->remote.addr += 4;
	if (stream->posted < stream->flawed)
		stream->counter_value = value;
}

static void make_bind(struct stream *stream, struct op *op,
		      struct tbv_send *send)
{
	struct window *window = zeroed(sizeof(*window));
	struct host *host = stream->port->host;
	bool type_2 = one_in(2);

	window->region.kind = type_2 ? TBV_MW_TYPE_2 : TBV_MW_TYPE_1;
	host_add_region(host, &window->region);
	window->area = area_create(host, op->length ?: 1, 1,
				   TBV_LOCAL_WRITE | TBV_MAY_BIND, 8);
	window->next = stream->windows;
	stream->windows = window;
	op->window = window;
	op->length = 0;
	send->key_range = (struct tbv_key_range){
		.addr = window->area->sge->addr,
		.length = window->area->length,
		.region_key = window->area->sge->key,
		.mw_key = window->region.key,
		.new_key = window->region.key + 1,
		.access = TBV_REMOTE_WRITE |
			  (type_2 && one_in(2) ? TBV_ZERO_BASED : 0),
	};
}

/* Takes back a window that the other side has not begun to use. */
static bool make_invalidate(struct stream *stream, struct op *op)
{
	struct window *window = stream->reverse->granted;

	if (!window || window->region.kind != TBV_MW_TYPE_2 || op->flaw ||
	    !one_in(4))
		return false;
	stream->reverse->granted = NULL;
	op->op = TBV_OP_INVALIDATE;
	op->length = 0;
	op->window = window;
	op->immediate = window->region.key;
	return true;
}

static void make_op(struct stream *stream, struct op *op, struct tbv_send *send)
{
	if (make_invalidate(stream, op))
		return;
	if (op->op == TBV_OP_BIND) {
		make_bind(stream, op, send);
		return;
	}
	if (op->op == TBV_OP_ATOMIC_WRITE || op->op > TBV_OP_READ)
		op->length = sizeof(u64);
	if (op->op == TBV_OP_WRITE && one_in(4))
		op->flags |= TBV_WORK_IMMEDIATE;

	if (op->op == TBV_OP_SEND)
		make_send(stream, op);
	else if (op->op > TBV_OP_READ)
		make_atomic(stream, op, send);
	else if (op->op == TBV_OP_WRITE && stream->granted && !op->flaw)
		aim_at_window(stream, op, send);
	else
		aim_at_region(stream, op, send);
	if (op->op != TBV_OP_FLUSH)
		make_local(stream, op);
}

static void post(struct stream *stream, const struct op *op,
		 struct tbv_send *send)
{
	struct tbv_sge list[TBV_MAX_SGE] = {};

	send->wr_id = op - stream->ops;
	send->op = op->op;
	send->flags = op->flags;
	send->length = op->length;
	send->immediate = op->immediate;
	if (op->local) {
		send->sge_count = op->local->count;
		memcpy(list, op->local->sge, send->sge_count * sizeof(*list));
	}
	if (op->flaw == FLAW_WRONG_LOCAL_KEY) {
		u32 last = send->sge_count - 1;

		while (!list[last].length)
			last--;
		list[last].key++;
	}
	host_post_send(&stream->qp->host, send,
		       op->local ? (const void *)list : op->data);
}

void stream_post(struct stream *stream)
{
	struct op *op = &stream->ops[stream->posted];
	struct tbv_send send = {};

	if (stream->posted == stream->flawed)
		op->flaw = stream->flaw;
	op->op = pick_op(stream, op->flaw);
	op->length = pick_length(stream->connection) ?: !!op->flaw;
	op->immediate = random_bits();
	op->data = message_bytes(op->immediate);
	if (!one_in(3) || stream->posted == stream->total - 1)
		op->flags |= TBV_WORK_SIGNALED;
	if (one_in(16))
		op->flags |= TBV_WORK_FENCE;
	make_op(stream, op, &send);

	stream->posted++;
	if (!stream->connection->late_receives)
		stream_provide(stream, stream->posted);
	post(stream, op, &send);
}

/* Posts receives for the requests before @end. */
void stream_provide(struct stream *stream, u32 end)
{
	struct sim_qp *qp = stream->reverse->qp;

	for (; stream->provided < end; stream->provided++) {
		const struct op *op = &stream->ops[stream->provided];

		if (!qp || !op_uses_receive(op) ||
		    (stream->flaw == FLAW_NO_RECEIVE &&
		     stream->provided >= stream->flawed))
			continue;
		host_post_receive(&qp->host, stream->provided, op->remote->sge,
				  op->op == TBV_OP_SEND ? op->remote->count :
							  0);
	}
}

void stream_free_ops(struct stream *stream, u32 end)
{
	for (; stream->freed < end; stream->freed++) {
		struct op *op = &stream->ops[stream->freed];

		area_free(op->local);
		if (!op->window || op->op == TBV_OP_SEND)
			area_free(op->remote);
	}
}

void stream_free_windows(struct stream *stream)
{
	for (struct window *window = stream->windows; window;
	     window = window->next) {
		host_remove_region(stream->port->host, &window->region);
		area_free(window->area);
		free_later(window);
	}
}
