/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The descriptors of a USB4 host interface's rings, written and read in memory.
 * The controller learns of new ones from a register, its doorbell. That is dear
 * to write, so one write announces many.
 */
#ifndef TBV_ENGINE_NHI_RING_H
#define TBV_ENGINE_NHI_RING_H

#include "engine/link/link.h"

#define TBV_PDF_START 1
#define TBV_PDF_END 2
#define TBV_TX_RING_SIZE 256U
#define TBV_RX_RING_SIZE 512U
#define TBV_RX_BUFFERS (TBV_RX_RING_SIZE - 1)
/* Receive buffers are announced so many at once. */
#define TBV_REPOST_BATCH 64U
/* Credits must not run ahead of the doorbell. */
#define TBV_RX_CAPACITY (TBV_RX_BUFFERS - (TBV_REPOST_BATCH - 1))

/* The bits of a descriptor's state. The low 12 are the length. */
enum {
	TBV_DESCRIPTOR_MARKERS = TBV_PDF_END << 12 | TBV_PDF_START << 16,
	TBV_DESCRIPTOR_BAD_CRC = 1 << 20,
	TBV_DESCRIPTOR_DONE = 1 << 21,
	TBV_DESCRIPTOR_POSTED = 1 << 22,
	TBV_DESCRIPTOR_OVERRUN = 1 << 22, /* once it is done */
	TBV_DESCRIPTOR_INTERRUPTS = 1 << 23,
};

struct tbv_descriptor {
	__le64 address;
	__le32 state;
	__le32 time;
};

/* Descriptors are numbered without end: taken <= announced <= written. */
struct tbv_descriptors {
	struct tbv_descriptor *slots;
	void __iomem *doorbell;
	u32 taken;
	u32 announced;
	u32 written;
};

struct tbv_rx_buffer {
	struct tbv_frame frame;
	u64 address;
};

/* Buffers come back in any order, so each slot remembers its own. */
struct tbv_rx_ring {
	struct tbv_descriptors descriptors;
	u32 prefetched;
	struct tbv_rx_buffer *posted[TBV_RX_RING_SIZE];
};

static inline void tbv_tx_ring_add(struct tbv_descriptors *ring, u64 address,
				   u32 length)
{
	ring->slots[ring->written++ % TBV_TX_RING_SIZE] =
		(struct tbv_descriptor){
			.address = cpu_to_le64(address),
			.state = cpu_to_le32(TBV_DESCRIPTOR_POSTED |
					     TBV_DESCRIPTOR_MARKERS |
					     length % TBV_FRAME_SIZE),
		};
}

/* The controller has written to these lines last. It needs no lock. */
static inline void tbv_tx_ring_warm(const struct tbv_descriptors *ring)
{
	u32 next = READ_ONCE(ring->taken);

	prefetchw(&ring->slots[next % TBV_TX_RING_SIZE]);
	prefetchw(&ring->slots[(next + 3) % TBV_TX_RING_SIZE]);
}

/* A hint, far cheaper than tbv_rx_ring_next() on a ring that is empty. */
static inline bool tbv_rx_ring_is_empty(const struct tbv_descriptors *ring)
{
	const struct tbv_descriptor *next =
		&ring->slots[ring->taken % TBV_RX_RING_SIZE];

	return !(le32_to_cpu(READ_ONCE(next->state)) & TBV_DESCRIPTOR_DONE);
}

/* ring.c */
void tbv_tx_ring_push(struct tbv_descriptors *ring);
u32 tbv_tx_ring_reap(struct tbv_descriptors *ring);
bool tbv_tx_ring_catch_up(struct tbv_descriptors *ring, u32 doorbell);
void tbv_tx_ring_redirect(struct tbv_descriptors *ring, u64 address);
void tbv_rx_ring_post(struct tbv_rx_ring *ring, struct tbv_rx_buffer *buffer);
void tbv_rx_ring_push(struct tbv_rx_ring *ring);
struct tbv_rx_buffer *tbv_rx_ring_next(struct tbv_rx_ring *ring);

#endif
