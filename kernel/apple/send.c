// SPDX-License-Identifier: GPL-2.0-only
/* Puts the QP's frames on the TX ring, and tells it which have left. */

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

		if (!tb_ring_poll(wire->rings.tx.ring))
			break;
		slot = tbv_apple_slot(&wire->tx, wire->tx.head++);
		if (slot->hw.eof == TBV_APPLE_PDF_LAST)
			ended = slot;
	}
	/* Some controllers finish what an unplugged cable cannot take. */
	if (qp && ended && !READ_ONCE(wire->tunnel.xd->is_unplugged))
		tbv_raw_sent(qp, ended->msn);
	return frames;
}

static void explain(enum tbv_result refusal)
{
	if (refusal == TBV_LOCAL_OPERATION_ERROR)
		pr_info_ratelimited(
			"a Mac cannot be sent anything but a plain SEND\n");
	else if (refusal == TBV_LOCAL_LENGTH_ERROR)
		pr_info_ratelimited(
			"a Mac cannot be sent less than 1 or more than %u bytes\n",
			TBV_RAW_MAX_MESSAGE);
}

static bool send_frame(struct tbv_apple_wire *wire)
{
	struct tbv_apple_slot *slot = tbv_apple_slot(&wire->tx, wire->tx.tail);
	struct tbv_raw_frame frame = { .data = slot->data };

	if (!tbv_raw_fill(&wire->qp->core, &frame)) {
		explain(frame.refusal);
		return false;
	}
	slot->msn = frame.msn;
	slot->hw.size = frame.length % TBV_FRAME_SIZE;
	slot->hw.sof = TBV_PDF_START;
	slot->hw.eof = frame.mark == TBV_RAW_LAST ? TBV_APPLE_PDF_LAST :
						    TBV_PDF_END;
	dma_sync_single_for_device(wire->dma, slot->hw.buffer_phy, frame.length,
				   DMA_TO_DEVICE);
	tb_ring_tx(wire->rings.tx.ring, &slot->hw);
	wire->tx.tail++;
	tbv_add(&wire->counters[TBV_APPLE_TX_FRAMES], 1);
	tbv_add(&wire->counters[TBV_APPLE_TX_BYTES], frame.length);
	return true;
}

int tbv_apple_send(struct tbv_apple_wire *wire, int budget)
{
	int frames = 0;

	lockdep_assert_held(&wire->lock);
	budget = min_t(int, budget,
		       TBV_APPLE_RING_SIZE - 1 - tbv_apple_queued(&wire->tx));
	while (wire->qp && frames < budget && send_frame(wire))
		frames++;
	return frames;
}
