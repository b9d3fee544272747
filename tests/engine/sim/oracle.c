// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Judges the engine by memory and completions alone: each request happens
 * exactly once, in order, with the right bytes, or fails as it has to.
 */

#include "traffic.h"

struct totals totals;

static const u8 fates[FLAW_COUNT] = {
	[FLAW_WRONG_KEY] = TBV_REMOTE_ACCESS_ERROR,
	[FLAW_OTHER_DOMAIN] = TBV_REMOTE_ACCESS_ERROR,
	[FLAW_PAST_THE_END] = TBV_REMOTE_ACCESS_ERROR,
	[FLAW_NO_RIGHT] = TBV_REMOTE_ACCESS_ERROR,
	[FLAW_WRONG_LOCAL_KEY] = TBV_LOCAL_PROTECTION_ERROR,
	[FLAW_SHORT_RECEIVE] = TBV_REMOTE_INVALID_REQUEST,
	[FLAW_BAD_RECEIVE] = TBV_REMOTE_OPERATION_ERROR,
	[FLAW_NO_RECEIVE] = TBV_RNR_RETRIES_EXCEEDED,
	[FLAW_MISALIGNED] = TBV_REMOTE_INVALID_REQUEST,
};

static const u8 receive_fates[FLAW_COUNT] = {
	[FLAW_SHORT_RECEIVE] = TBV_LOCAL_LENGTH_ERROR,
	[FLAW_BAD_RECEIVE] = TBV_LOCAL_PROTECTION_ERROR,
};

static void expect(const struct stream *stream, const struct op *op,
		   bool condition, const char *complaint)
{
	check(condition,
	      "request %td (op %u, flags %#x, %u bytes, flaw %u): %s",
	      op - stream->ops, op->op, op->flags, op->length, op->flaw,
	      complaint);
}

static bool is_blank(const struct area *area, u32 offset, u32 length)
{
	return area_holds(area, offset, NULL,
			  min(length, area->length - offset));
}

static bool has_response(const struct op *op)
{
	if (op->op == TBV_OP_READ)
		return area_holds(op->local, 0, op->data, op->length);
	return area_holds(op->local, 0, &op->original, sizeof(op->original));
}

static void check_fence(struct stream *stream, const struct op *op)
{
	if (!(op->flags & TBV_WORK_FENCE) || stream->failed)
		return;
	for (struct op *old = stream->ops + stream->completed; old < op; old++)
		expect(stream, op,
		       !tbv_op_has_response(old->op) || has_response(old),
		       "it has passed its fence");
}

/* Returns whether the WRITE is whole. It is then wiped, to show a second one. */
static bool watch_write(struct stream *stream, struct op *op)
{
	struct area *area = op->remote;
	u32 placed;

	if (op->placed == op->length)
		return true;
	placed = area_filled_to(area, op->placed);
	expect(stream, op,
	       area_holds(area, op->placed, op->data + op->placed,
			  placed - op->placed),
	       "wrong bytes were written");
	if (placed && !op->placed)
		check_fence(stream, op);
	op->placed = placed;
	if (placed == op->length) {
		area_store(area, NULL, op->length);
		return true;
	}
	expect(stream, op, !placed || !((area->sge->addr + placed) % 8),
	       "a word is torn");
	expect(stream, op, is_blank(area, op->length - 1, 1),
	       "its last byte is not the last to be placed");
	return false;
}

/* Follows the responder as far as its memory shows. */
void oracle_watch(struct stream *stream)
{
	u32 end = min(stream->posted, stream->flawed);

	for (; stream->executed < end; stream->executed++) {
		struct op *op = &stream->ops[stream->executed];
		const struct op *next = op + 1;

		if ((!op_is_write(op) || watch_write(stream, op)) &&
		    !op_uses_receive(op))
			continue;
		expect(stream, op,
		       stream->executed + 1 == stream->posted ||
			       !op_is_write(next) ||
			       is_blank(next->remote, 0, 1),
		       "the next WRITE has overtaken it");
		return;
	}
}

static void check_message(struct stream *stream, struct op *op,
			  const struct tbv_completion *done)
{
	bool is_send = op->op == TBV_OP_SEND;

	expect(stream, op,
	       done->op == (is_send ? TBV_OP_RECEIVE : TBV_OP_RECEIVE_WRITE) &&
		       done->length == op->length &&
		       done->flags == (op->flags & TBV_WORK_ON_WIRE),
	       "its receive completes as another kind");
	expect(stream, op,
	       !(op->flags & (TBV_WORK_IMMEDIATE | TBV_WORK_INVALIDATE)) ||
		       done->immediate == op->immediate,
	       "its immediate is wrong");
	if (!is_send) {
		expect(stream, op, op->placed == op->length,
		       "its receive completes before its data is there");
		return;
	}
	expect(stream, op,
	       area_holds(op->remote, 0, op->data, op->length) &&
		       is_blank(op->remote, op->length, UINT32_MAX),
	       "wrong bytes were received");
	expect(stream, op, !op->window || !op->window->region.valid,
	       "its window is still valid");
	check_fence(stream, op);
}

/* Whether the flaw of either stream may have stopped this one's QPs. */
static bool may_fail(const struct stream *stream)
{
	return stream->connection->doomed ||
	       stream->reverse->flawed < stream->reverse->posted;
}

static void received(struct stream *stream, const struct tbv_completion *done)
{
	struct op *op = &stream->ops[done->wr_id];

	stream->receives_completed++;
	if (done->result) {
		enum tbv_result result = receive_fates[op->flaw] ?: TBV_FLUSHED;

		expect(stream, op,
		       may_fail(stream) || (done->wr_id >= stream->flawed &&
					    done->result == result),
		       "its receive has failed");
		return;
	}
	oracle_watch(stream);
	expect(stream, op, done->wr_id == stream->executed && !op->flaw,
	       "it is received out of turn");
	check_message(stream, op, done);
	stream->executed++;
}

static void succeeded(struct stream *stream, struct op *op)
{
	u32 index = op - stream->ops;

	expect(stream, op, index < stream->flawed && !stream->failed,
	       "it succeeds and must not");
	expect(stream, op,
	       index < stream->executed ||
		       stream->connection->type == TBV_QP_UC,
	       "it completes before it has happened");
	if (tbv_op_has_response(op->op))
		expect(stream, op, has_response(op), "its response is wrong");
	else if (op_is_write(op) && index < stream->executed)
		expect(stream, op, is_blank(op->remote, 0, op->length),
		       "it was placed twice");
	else if (tbv_op_is_local(op->op))
		expect(stream, op,
		       op->window->region.valid == (op->op == TBV_OP_BIND),
		       "its window is in the wrong state");
	if (op->op == TBV_OP_BIND)
		stream->reverse->granted = op->window;
	totals.succeeded++;
	totals.bytes += op->length;
}

static bool may_fail_with(const struct stream *stream, const struct op *op,
			  enum tbv_result result)
{
	if (stream->failed)
		return result == TBV_FLUSHED;
	if (op->flaw && result == fates[op->flaw])
		return true;
	if (result == TBV_FLUSHED || result == TBV_RETRIES_EXCEEDED)
		return may_fail(stream);
	return result == TBV_REMOTE_ACCESS_ERROR && op->remote &&
	       !op->remote->regions->domain;
}

static void sent(struct stream *stream, const struct tbv_completion *done)
{
	struct op *op = &stream->ops[done->wr_id];

	expect(stream, op, done->wr_id >= stream->completed,
	       "it completes twice");
	oracle_watch(stream);
	for (; stream->completed < done->wr_id; stream->completed++) {
		struct op *silent = &stream->ops[stream->completed];

		expect(stream, silent, !(silent->flags & TBV_WORK_SIGNALED),
		       "its completion is missing");
		succeeded(stream, silent);
	}
	if (done->result) {
		check(may_fail_with(stream, op, done->result),
		      "request %llu (op %u, flaw %u) fails with status %u",
		      done->wr_id, op->op, op->flaw, done->result);
		stream->failed = true;
		totals.failed++;
	} else {
		expect(stream, op,
		       op->flags & TBV_WORK_SIGNALED && done->op == op->op &&
			       done->length == op->length,
		       "its completion is wrong");
		succeeded(stream, op);
	}
	stream->completed++;
}

void oracle_completed(struct sim_qp *qp, const struct tbv_completion *done)
{
	struct stream *stream = qp->owner;
	struct connection *connection = stream->connection;

	if (done->op >= TBV_OP_RECEIVE)
		received(stream->reverse, done);
	else
		sent(stream, done);
	timer_hasten(&connection->timer, now + up_to(connection->pause_ns));
}

/* Both QPs are gone. Nothing from the flaw on may have changed a byte. */
void oracle_close(struct stream *stream)
{
	for (u32 i = stream->flawed; i < stream->posted; i++) {
		const struct op *op = &stream->ops[i];
		const struct area *target =
			tbv_op_has_response(op->op) ? op->local : op->remote;

		expect(stream, op, !target || is_blank(target, 0, UINT32_MAX),
		       "it was refused and has changed memory");
	}
	check(may_fail(stream) ||
		      area_holds(stream->counter, 0, &stream->counter_value,
				 sizeof(u64)),
	      "the atomics do not add up");
}
