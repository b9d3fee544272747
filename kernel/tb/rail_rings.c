// SPDX-License-Identifier: GPL-2.0-only
/*
 * Moves frames on a pair of rings, with one register write for many. Where the
 * core has no call for that, engine/nhi/ring.c writes the descriptors.
 */

#include <linux/slab.h>

#include "kernel/params.h"
#include "kernel/tb/quirks.h"
#include "kernel/tb/rail_rings.h"

#define BLANK_FRAME 1

static_assert(TBV_MAX_DEPTH + TBV_STATUS_BUFFERS < TBV_TX_RING_SIZE);
static_assert(TBV_RX_CAPACITY >= TBV_MIN_CAPACITY);

void tbv_rail_rings_add(struct tbv_rail_rings *rings, dma_addr_t addr,
			u32 length)
{
	struct ring_frame *hw;

	if (likely(!rings->core)) {
		tbv_tx_ring_add(&rings->tx, addr, length);
		return;
	}
	hw = &rings->core->tx[rings->tx.written++ % TBV_TX_RING_SIZE];
	hw->buffer_phy = addr;
	hw->size = length % TBV_FRAME_SIZE;
	hw->sof = TBV_PDF_START;
	hw->eof = TBV_PDF_END;
	tb_ring_tx_more(rings->pair.tx.ring, hw);
}

void tbv_rail_rings_push(struct tbv_rail_rings *rings)
{
	if (likely(!rings->core))
		tbv_tx_ring_push(&rings->tx);
	else
		tb_ring_notify(rings->pair.tx.ring);
}

/* Returns how many more of this rail's frames have left. */
u32 tbv_rail_rings_reap(struct tbv_rail_rings *rings)
{
	u32 gone = 0, leftovers;

	if (likely(!rings->core))
		gone = tbv_tx_ring_reap(&rings->tx);
	else
		for (; rings->tx.taken != rings->tx.written &&
		       tb_ring_poll(rings->pair.tx.ring);
		     gone++)
			rings->tx.taken++;
	leftovers = min(gone, rings->leftovers);
	rings->leftovers -= leftovers;
	return gone - leftovers;
}

bool tbv_rail_rings_run(struct tbv_rail_rings *rings)
{
	return rings->pair.running &&
	       tbv_quirk_is_running(rings->pair.tx.ring) &&
	       tbv_quirk_is_running(rings->pair.rx.ring);
}

/* For rings on which nothing has left for a while. */
enum tbv_rings_health tbv_rail_rings_examine(struct tbv_rail_rings *rings)
{
	if (!tbv_rail_rings_run(rings))
		return TBV_RINGS_STOPPED;
	if (!rings->core &&
	    tbv_tx_ring_catch_up(&rings->tx, ioread32(rings->tx.doorbell)))
		return TBV_RINGS_WORK;
	return TBV_RINGS_HUNG;
}

void tbv_rail_rings_post(struct tbv_rail_rings *rings, struct tbv_frame *frame)
{
	struct tbv_rx_buffer *buffer =
		container_of(frame, struct tbv_rx_buffer, frame);
	struct tb_ring *ring = rings->pair.rx.ring;

	tbv_sync_for_device(&rings->inbox.map, buffer->address, TBV_FRAME_SIZE);
	if (likely(!rings->core)) {
		tbv_rx_ring_post(&rings->rx, buffer);
		return;
	}
	tb_ring_rx_more(ring, &rings->core->rx[buffer - rings->buffers]);
	if (!(++rings->rx.descriptors.written % TBV_REPOST_BATCH))
		tb_ring_notify(ring);
}

static struct tbv_rx_buffer *next_from_core(struct tbv_rail_rings *rings)
{
	struct ring_frame *hw = tbv_ring_receive(&rings->pair.rx);
	struct tbv_rx_buffer *buffer;

	if (!hw)
		return NULL;
	buffer = &rings->buffers[hw - rings->core->rx];
	buffer->frame.length = tbv_frame_length(hw);
	buffer->frame.damaged = tbv_frame_is_damaged(hw);
	return buffer;
}

struct tbv_frame *tbv_rail_rings_next(struct tbv_rail_rings *rings)
{
	struct tbv_rx_buffer *buffer = likely(!rings->core) ?
					       tbv_rx_ring_next(&rings->rx) :
					       next_from_core(rings);

	if (!buffer)
		return NULL;
	tbv_ring_note_arrival(&rings->pair.rx);
	tbv_sync_for_cpu(&rings->inbox.map, buffer->address,
			 buffer->frame.length);
	return &buffer->frame;
}

static void interrupt(struct tbv_ring *ring)
{
	struct tbv_napi *napi = READ_ONCE(
		container_of(ring, struct tbv_rail_rings, pair.rx)->napi);

	if (napi)
		tbv_napi_interrupt(napi);
}

/* They are reserved, and not yet started. */
struct tbv_rail_rings *tbv_rail_rings_alloc(struct tb *domain)
{
	static const struct tbv_pair_shape shape = {
		.tx.size = TBV_TX_RING_SIZE,
		.rx.size = TBV_RX_RING_SIZE,
		.rx.end_markers = BIT(TBV_PDF_END),
		.rx.interrupt = interrupt,
	};
	struct tbv_rail_rings *rings = kvzalloc(sizeof(*rings), GFP_KERNEL);
	int err = rings ? tbv_pair_alloc(&rings->pair, domain, &shape) :
			  -ENOMEM;

	if (!err)
		return rings;
	kvfree(rings);
	return ERR_PTR(err);
}

static void free_memory(struct tbv_rail_rings *rings)
{
	tbv_buffers_free(&rings->inbox);
	tbv_buffers_free(&rings->statuses);
	kvfree(rings->core);
	rings->core = NULL;
}

static int alloc_memory(struct tbv_rail_rings *rings)
{
	struct tbv_ring_pair *pair = &rings->pair;
	struct device *dev = tb_ring_dma_device(pair->rx.ring);

	if (!tbv_params.own_descriptors ||
	    !tbv_quirk_take_descriptors(pair->tx.ring, &rings->tx) ||
	    !tbv_quirk_take_descriptors(pair->rx.ring,
					&rings->rx.descriptors)) {
		rings->core = kvzalloc(sizeof(*rings->core), GFP_KERNEL);
		if (!rings->core)
			return -ENOMEM;
	}
	return tbv_buffers_alloc(&rings->statuses, BLANK_FRAME + 1, dev, DMA_TO_DEVICE) ?:
		       tbv_buffers_alloc(&rings->inbox, TBV_RX_BUFFERS, dev,
					 DMA_FROM_DEVICE);
}

static void fill_inbox(struct tbv_rail_rings *rings)
{
	for (u32 i = 0; i < TBV_RX_BUFFERS; i++) {
		struct tbv_rx_buffer *buffer = &rings->buffers[i];

		buffer->frame.data = rings->inbox.pool.frames[i];
		buffer->address = rings->inbox.map.addrs[i];
		if (rings->core)
			rings->core->rx[i].buffer_phy = buffer->address;
		tbv_rail_rings_post(rings, &buffer->frame);
	}
}

/* Does nothing if they run already. */
int tbv_rail_rings_start(struct tbv_rail_rings *rings)
{
	int err;

	if (tbv_rail_rings_run(rings))
		return 0;
	tbv_rail_rings_stop(rings);
	err = alloc_memory(rings) ?: tbv_pair_start(&rings->pair);
	if (err)
		free_memory(rings);
	else
		fill_inbox(rings);
	return err;
}

/*
 * Their rail has gone. What it has left on the ring must not reach whoever comes
 * next. Returns whether they can serve another rail.
 */
bool tbv_rail_rings_clear(struct tbv_rail_rings *rings)
{
	struct tbv_descriptors *tx = &rings->tx;

	WRITE_ONCE(rings->napi, NULL);
	if (!tbv_rail_rings_run(rings))
		return false;
	tbv_rail_rings_reap(rings);
	rings->leftovers = tx->written - tx->taken;
	if (rings->core)
		return !rings->leftovers;
	tbv_tx_ring_redirect(tx, rings->statuses.map.addrs[BLANK_FRAME]);
	/* A new rail sends only statuses until one of them has got through. */
	return rings->leftovers + TBV_STATUS_BUFFERS < TBV_TX_RING_SIZE;
}

/* They stay reserved. */
void tbv_rail_rings_stop(struct tbv_rail_rings *rings)
{
	tbv_pair_stop(&rings->pair);
	free_memory(rings);
	rings->tx = (struct tbv_descriptors){};
	rings->leftovers = 0;
	memset(&rings->rx, 0, sizeof(rings->rx));
}

void tbv_rail_rings_free(struct tbv_rail_rings *rings)
{
	tbv_rail_rings_stop(rings);
	tbv_pair_free(&rings->pair);
	kvfree(rings);
}
