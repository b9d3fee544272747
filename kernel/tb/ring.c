// SPDX-License-Identifier: GPL-2.0-only
/* Thunderbolt rings that are polled rather than called back. */

#include "kernel/compat/compat.h"
#include "kernel/params.h"
#include "kernel/tb/quirks.h"
#include "kernel/tb/ring.h"

/* The core holds the ring's lock, and has masked the interrupt. */
static void start_poll(void *data)
{
	struct tbv_ring *ring = data;

	WRITE_ONCE(ring->needs_rearm, true);
	if (ring->interrupt)
		ring->interrupt(ring);
}

static unsigned int flags_for(const struct tbv_ring_shape *shape)
{
	return RING_FLAG_FRAME | (shape->credits ? RING_FLAG_E2E : 0);
}

/* A TX ring never needs an interrupt. */
int tbv_ring_alloc_tx(struct tbv_ring *ring, struct tb_nhi *nhi,
		      const struct tbv_ring_shape *shape)
{
	*ring = (struct tbv_ring){};
	ring->ring =
		tb_ring_alloc_tx(nhi, -1, shape->size,
				 flags_for(shape) | RING_FLAG_NO_INTERRUPT);
	return ring->ring ? 0 : -EBUSY;
}

/* Its credits, if it gives any, leave by @tx. */
int tbv_ring_alloc_rx(struct tbv_ring *ring, struct tb_nhi *nhi,
		      const struct tbv_ring_shape *shape,
		      const struct tbv_ring *tx)
{
	*ring = (struct tbv_ring){ .interrupt = shape->interrupt };
	ring->ring = tb_ring_alloc_rx(nhi, -1, shape->size, flags_for(shape),
				      shape->credits ? tx->ring->hop : 0,
				      BIT(TBV_PDF_START), shape->end_markers,
				      start_poll, ring);
	return ring->ring ? 0 : -EBUSY;
}

void tbv_ring_start(struct tbv_ring *ring)
{
	/* Some cores take 0 to mean that the old value should stay. */
	u32 ns = max_t(u32, tbv_params.throttle_ns, TBV_THROTTLE_UNIT_NS);

	if (ring->interrupt)
		tb_ring_throttling(ring->ring, ns);
	else
		tbv_quirk_poll_only(ring, start_poll);
	tbv_quirk_set_throttle(ring, ns);
	tb_ring_start(ring->ring);
}

/* A frame sets the status, whether or not an interrupt comes of it. */
struct ring_frame *tbv_ring_receive(struct tbv_ring *ring)
{
	struct ring_frame *hw = tb_ring_poll(ring->ring);

	if (!hw)
		return NULL;
	WRITE_ONCE(ring->needs_rearm, true);
	/* Pairs with the controller, which writes the done bit last. */
	dma_rmb();
	return hw;
}

/* Returns whether that was needed; the caller must then poll once more. */
bool tbv_ring_rearm(struct tbv_ring *ring)
{
	if (!READ_ONCE(ring->needs_rearm))
		return false;
	WRITE_ONCE(ring->needs_rearm, false);
	tbv_quirk_clear_status(ring->ring);
	tb_ring_poll_complete(ring->ring);
	return true;
}

void tbv_ring_stop(struct tbv_ring *ring)
{
	tbv_quirk_leave_polling(ring);
	tb_ring_stop(ring->ring);
	/* An interrupt at its start races thunderbolt-net's filling of it. */
	if (ring->interrupt)
		tbv_quirk_clear_status(ring->ring);
	tbv_quirk_restore_throttle(ring);
	tbv_quirk_flush_writes(ring->ring);
}

void tbv_ring_free(struct tbv_ring *ring)
{
	tb_ring_free(ring->ring);
	ring->ring = NULL;
}
