// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Announces descriptors to the controller, and takes back those that are done. */

#include "engine/nhi/ring.h"

/* The controller's writes leave a buffer in no cache. */
#define PREFETCH_AHEAD 4

static u32 state_of(const struct tbv_descriptor *descriptor)
{
	return le32_to_cpu(READ_ONCE(descriptor->state));
}

/* A register write comes after the writes to memory before it. */
void tbv_tx_ring_push(struct tbv_descriptors *ring)
{
	ring->announced = ring->written;
	iowrite32(ring->written % TBV_TX_RING_SIZE << 16, ring->doorbell);
}

/* Returns how many more frames have left. */
u32 tbv_tx_ring_reap(struct tbv_descriptors *ring)
{
	u32 first = ring->taken, next = first;

	while (next != ring->announced &&
	       state_of(&ring->slots[next % TBV_TX_RING_SIZE]) &
		       TBV_DESCRIPTOR_DONE)
		next++;
	WRITE_ONCE(ring->taken, next);
	return next - first;
}

/*
 * Marks as done what the controller has passed, by its half of the @doorbell.
 * Returns whether there was any: a done bit that never came would stop the ring.
 */
bool tbv_tx_ring_catch_up(struct tbv_descriptors *ring, u32 doorbell)
{
	u32 passed = (doorbell - ring->taken) % TBV_TX_RING_SIZE;

	if (passed > ring->announced - ring->taken)
		return false;
	for (u32 i = 0; i < passed; i++)
		ring->slots[(ring->taken + i) % TBV_TX_RING_SIZE].state |=
			cpu_to_le32(TBV_DESCRIPTOR_DONE);
	return passed;
}

/* Has the frames that are yet to leave read from @address instead. */
void tbv_tx_ring_redirect(struct tbv_descriptors *ring, u64 address)
{
	for (u32 i = ring->taken; i != ring->written; i++)
		WRITE_ONCE(ring->slots[i % TBV_TX_RING_SIZE].address,
			   cpu_to_le64(address));
}

void tbv_rx_ring_push(struct tbv_rx_ring *ring)
{
	struct tbv_descriptors *descriptors = &ring->descriptors;

	descriptors->announced = descriptors->written;
	iowrite32(descriptors->written % TBV_RX_RING_SIZE,
		  descriptors->doorbell);
}

void tbv_rx_ring_post(struct tbv_rx_ring *ring, struct tbv_rx_buffer *buffer)
{
	struct tbv_descriptors *descriptors = &ring->descriptors;
	u32 slot = descriptors->written++ % TBV_RX_RING_SIZE;

	ring->posted[slot] = buffer;
	descriptors->slots[slot] = (struct tbv_descriptor){
		.address = cpu_to_le64(buffer->address),
		.state = cpu_to_le32(TBV_DESCRIPTOR_POSTED |
				     TBV_DESCRIPTOR_INTERRUPTS),
	};
	if (descriptors->written - descriptors->announced == TBV_REPOST_BATCH)
		tbv_rx_ring_push(ring);
}

/* Only what the controller is done with, or it would have to take the line back. */
static void prefetch_arrivals(struct tbv_rx_ring *ring)
{
	const struct tbv_descriptors *descriptors = &ring->descriptors;

	if (tbv_before(ring->prefetched, descriptors->taken))
		ring->prefetched = descriptors->taken;
	for (; ring->prefetched != descriptors->announced &&
	       ring->prefetched - descriptors->taken < PREFETCH_AHEAD;
	     ring->prefetched++) {
		u32 slot = ring->prefetched % TBV_RX_RING_SIZE;

		if (!(state_of(&descriptors->slots[slot]) &
		      TBV_DESCRIPTOR_DONE))
			return;
		prefetch(ring->posted[slot]->frame.data);
	}
	prefetchw(&descriptors->slots[(ring->prefetched + PREFETCH_AHEAD) %
				      TBV_RX_RING_SIZE]);
}

/* The oldest buffer, if a frame has arrived in it. */
struct tbv_rx_buffer *tbv_rx_ring_next(struct tbv_rx_ring *ring)
{
	struct tbv_descriptors *descriptors = &ring->descriptors;
	u32 slot = descriptors->taken % TBV_RX_RING_SIZE;
	struct tbv_rx_buffer *buffer;
	u32 state;

	if (descriptors->taken == descriptors->announced)
		return NULL;
	state = state_of(&descriptors->slots[slot]);
	if (!(state & TBV_DESCRIPTOR_DONE))
		return NULL;
	/* Pairs with the controller, which writes the done bit last. */
	dma_rmb();
	buffer = ring->posted[slot];
	buffer->frame.length = state % TBV_FRAME_SIZE ?: TBV_FRAME_SIZE;
	buffer->frame.damaged =
		state & (TBV_DESCRIPTOR_BAD_CRC | TBV_DESCRIPTOR_OVERRUN);
	descriptors->taken++;
	prefetch_arrivals(ring);
	return buffer;
}
