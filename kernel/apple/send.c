// SPDX-License-Identifier: GPL-2.0-only
/* Cuts sends into frames, and completes each when its last frame has left. */

#include <linux/dma-mapping.h>

#include "kernel/apple/wire.h"

int tbv_apple_reap(struct tbv_apple_wire *wire)
{
	struct tbv_qp *qp = wire->qp ? &wire->qp->core : NULL;
	struct tbv_apple_slot *ended = NULL;
	int frames = 0;

	lockdep_assert_held(&wire->lock);
	for (; tbv_apple_queued(&wire->tx); frames++) {
		struct tbv_apple_slot *slot;

		if (!tb_ring_poll(wire->tunnel.tx.ring))
			break;
		slot = tbv_apple_slot(&wire->tx, wire->tx.head++);
		if (slot->hw.eof == TBV_APPLE_PDF_LAST)
			ended = slot;
	}
	/* Some controllers finish what an unplugged cable cannot take. */
	if (!qp || !ended || READ_ONCE(wire->tunnel.xd->is_unplugged))
		return frames;

	tbv_lock(&qp->tx_lock);
	/* It may have been flushed meanwhile. */
	if (tbv_within(ended->msn, qp->requester.acked, qp->requester.next))
		qp->requester.acked = ended->msn + 1;
	tbv_qp_retire(qp);
	tbv_unlock(&qp->tx_lock);
	tbv_qp_settle(qp);
	return frames;
}

static enum tbv_result refuse_send(const char *why, enum tbv_result result)
{
	pr_info_ratelimited("a Mac cannot be sent %s\n", why);
	return result;
}

static enum tbv_result check(struct tbv_qp *qp, const struct tbv_send *send)
{
	if (send->op != TBV_OP_SEND ||
	    send->flags & (TBV_WORK_IMMEDIATE | TBV_WORK_INVALIDATE))
		return refuse_send("anything but a plain SEND",
				   TBV_LOCAL_OPERATION_ERROR);
	if (!send->length || send->length > TBV_APPLE_MAX_MESSAGE)
		return refuse_send("less than 1 or more than 16773120 bytes",
				   TBV_LOCAL_LENGTH_ERROR);
	if (send->flags & TBV_WORK_INLINE ||
	    tbv_list_check(&qp->actor, send->sge, send->length, TBV_LOCAL_READ))
		return TBV_SUCCESS;
	return TBV_LOCAL_PROTECTION_ERROR;
}

static bool send_frame(struct tbv_apple_wire *wire, struct tbv_qp *qp,
		       struct tbv_send *send)
{
	struct tbv_apple_slot *slot = tbv_apple_slot(&wire->tx, wire->tx.tail);
	struct tbv_requester *req = &qp->requester;
	u32 left = send->length - req->offset;
	u32 size = min(left, TBV_FRAME_SIZE);

	/* The Mac would join the next message to a part of this one. */
	if (!tbv_qp_load(qp, send, slot->data, size)) {
		tbv_qp_fail(qp, TBV_EVENT_FATAL);
		return false;
	}
	slot->msn = req->next;
	slot->hw.size = size % TBV_FRAME_SIZE;
	slot->hw.sof = TBV_PDF_START;
	slot->hw.eof = size == left ? TBV_APPLE_PDF_LAST : TBV_PDF_END;
	dma_sync_single_for_device(wire->dma, slot->hw.buffer_phy, size,
				   DMA_TO_DEVICE);
	tb_ring_tx(wire->tunnel.tx.ring, &slot->hw);
	wire->tx.tail++;

	req->offset = size == left ? 0 : req->offset + size;
	req->next += size == left;
	tbv_add(&wire->counters[TBV_APPLE_TX_FRAMES], 1);
	tbv_add(&wire->counters[TBV_APPLE_TX_BYTES], size);
	return true;
}

static struct tbv_send *next_message(struct tbv_qp *qp)
{
	struct tbv_requester *req = &qp->requester;
	struct tbv_send *send = tbv_qp_next_send(qp);

	if (!send)
		return NULL;
	if (!send->result && req->next == req->begun) {
		send->result = check(qp, send);
		req->begun++;
	}
	if (!send->result)
		return send;
	tbv_qp_retire(qp);
	return NULL;
}

int tbv_apple_send(struct tbv_apple_wire *wire, int budget)
{
	struct tbv_send *send;
	struct tbv_qp *qp;
	int frames = 0;

	lockdep_assert_held(&wire->lock);
	if (!wire->qp)
		return 0;
	qp = &wire->qp->core;
	budget = min_t(int, budget,
		       TBV_APPLE_RING_SIZE - 1 - tbv_apple_queued(&wire->tx));
	tbv_lock(&qp->tx_lock);
	while (frames < budget && (send = next_message(qp)) &&
	       send_frame(wire, qp, send))
		frames++;
	tbv_unlock(&qp->tx_lock);
	tbv_qp_settle(qp);
	return frames;
}
