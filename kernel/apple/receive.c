// SPDX-License-Identifier: GPL-2.0-only
/* Gives the Mac a credit for each frame of a posted receive, and fills those. */

#include <linux/dma-mapping.h>

#include "kernel/apple/wire.h"

#define MAX_OFFERED (TBV_APPLE_RING_SIZE - 1)

/* A receive that has no room at all still needs a frame to fail on. */
static u32 frames_for(u64 length)
{
	return clamp_t(u64, DIV_ROUND_UP(length, TBV_FRAME_SIZE), 1,
		       MAX_OFFERED);
}

static u32 frames_wanted(struct tbv_vqp *qp)
{
	const struct tbv_responder *resp = &qp->core.responder;
	u32 frames = 0, nth = 0;
	u64 length;

	lockdep_assert_held(&qp->core.rx_lock);
	if (!tbv_qp_can_receive(&qp->core))
		return 0;
	if (resp->in_message)
		frames = frames_for(resp->receive.length - resp->offset);
	while (frames < MAX_OFFERED && tbv_rq_peek(&qp->rq, nth++, &length))
		frames += frames_for(length);
	return frames;
}

/* Each buffer on the ring is a credit, and none can be taken back. */
int tbv_apple_offer(struct tbv_apple_wire *wire)
{
	u32 wanted = wire->discarding;
	int frames = 0;

	lockdep_assert_held(&wire->lock);
	if (wire->qp) {
		tbv_lock(&wire->qp->core.rx_lock);
		wanted = min(wanted + frames_wanted(wire->qp), MAX_OFFERED);
		tbv_unlock(&wire->qp->core.rx_lock);
	}
	for (; tbv_apple_queued(&wire->rx) < wanted; frames++) {
		struct ring_frame *hw =
			&tbv_apple_slot(&wire->rx, wire->rx.tail++)->hw;

		dma_sync_single_for_device(wire->dma, hw->buffer_phy,
					   TBV_FRAME_SIZE, DMA_FROM_DEVICE);
		tb_ring_rx(wire->tunnel.rx.ring, hw);
	}
	return frames;
}

bool tbv_apple_has_frame(struct tbv_apple_wire *wire)
{
	lockdep_assert_held(&wire->lock);
	if (!wire->arrived)
		wire->arrived = tbv_ring_receive(&wire->tunnel.rx);
	return wire->arrived;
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

/* The start marker is not looked at, as short frames have none. */
static void place(struct tbv_apple_wire *wire, struct tbv_qp *qp,
		  const struct tbv_apple_slot *slot)
{
	bool last = slot->hw.eof == TBV_APPLE_PDF_LAST;
	struct tbv_responder *resp = &qp->responder;
	struct tbv_receive *receive = &resp->receive;
	u32 length = tbv_frame_length(&slot->hw);
	u32 room = receive->length - resp->offset;

	if (tbv_frame_is_damaged(&slot->hw) ||
	    (!last && length != TBV_FRAME_SIZE)) {
		tbv_add(&wire->counters[TBV_APPLE_DROP_DAMAGED], 1);
		receive->result = receive->result ?: TBV_BAD_RESPONSE;
		/* With no marker, it is not known where messages begin. */
		if (!last && slot->hw.eof != TBV_PDF_END)
			receive->result = TBV_LOCAL_OPERATION_ERROR;
	} else if (!receive->result && length + !last > room) {
		receive->result = TBV_LOCAL_LENGTH_ERROR;
	}
	dma_sync_single_for_cpu(wire->dma, slot->hw.buffer_phy, length,
				DMA_FROM_DEVICE);
	if (!receive->result &&
	    !tbv_scatter(&qp->actor, &resp->cursor, slot->data, length))
		receive->result = TBV_LOCAL_PROTECTION_ERROR;
	if (!receive->result)
		tbv_add(&wire->counters[TBV_APPLE_RX_BYTES], length);

	resp->offset += min(length, room);
	if (last || (receive->result && receive->result != TBV_BAD_RESPONSE))
		complete_receive(qp, receive->result);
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

/*
 * Returns false if the frame has to wait, as it does when it came on a credit
 * that a short message or an earlier QP left over.
 */
static bool deliver(struct tbv_apple_wire *wire,
		    const struct tbv_apple_slot *slot)
{
	struct tbv_qp *qp = wire->qp ? &wire->qp->core : NULL;
	bool taken;

	if (wire->discarding || !qp || READ_ONCE(qp->state) == TBV_QP_ERROR) {
		wire->discarding = true;
		tbv_add(&wire->counters[TBV_APPLE_DROP_NO_QP], 1);
		return true;
	}
	tbv_lock(&qp->rx_lock);
	taken = has_receive(qp);
	if (taken)
		place(wire, qp, slot);
	tbv_unlock(&qp->rx_lock);
	tbv_qp_settle(qp);
	wire->discarding = taken && READ_ONCE(qp->state) == TBV_QP_ERROR;
	return taken;
}

int tbv_apple_receive(struct tbv_apple_wire *wire, int budget)
{
	int frames = 0;

	for (; frames < budget && tbv_apple_has_frame(wire); frames++) {
		struct tbv_apple_slot *slot =
			tbv_apple_slot(&wire->rx, wire->rx.head);

		if (!deliver(wire, slot))
			break;
		wire->in_message = slot->hw.eof != TBV_APPLE_PDF_LAST;
		wire->discarding &= wire->in_message;
		wire->arrived = false;
		wire->rx.head++;
	}
	tbv_add(&wire->counters[TBV_APPLE_RX_FRAMES], frames);
	return frames;
}
