/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The process's side of a ring that the module has made. One slot stays unused,
 * and the indices are kept masked.
 */
#ifndef TBV_PROVIDER_RING_H
#define TBV_PROVIDER_RING_H

#include <infiniband/driver.h>
#include <rdma/rdma_user_rxe.h>

struct tbv_ring {
	/* Guards the rest, and the slots that are ours. */
	pthread_spinlock_t lock;
	uint32_t index; /* the consumer of a CQ, the producer of a work queue */
	uint32_t mask;
	uint32_t slot_shift;
	size_t size;
	struct rxe_queue_buf *shared; /* NULL until it is mapped */
};

void tbv_ring_init(struct tbv_ring *ring);
int tbv_ring_map(struct tbv_ring *ring, struct ibv_context *context,
		 const struct mminfo *info);
void tbv_ring_destroy(struct tbv_ring *ring);

static inline void tbv_ring_lock(struct tbv_ring *ring)
{
	pthread_spin_lock(&ring->lock);
}

static inline void tbv_ring_unlock(struct tbv_ring *ring)
{
	pthread_spin_unlock(&ring->lock);
}

static inline void *tbv_ring_slot(const struct tbv_ring *ring, uint32_t index)
{
	return ring->shared->data + ((size_t)index << ring->slot_shift);
}

static inline uint32_t tbv_ring_next(const struct tbv_ring *ring,
				     uint32_t index)
{
	return (index + 1) & ring->mask;
}

/* The acquires here pair with the releases in kernel/verbs/queue.h, and the reverse. */
static inline uint32_t tbv_ring_producer(const struct tbv_ring *ring)
{
	return __atomic_load_n(&ring->shared->producer_index,
			       __ATOMIC_ACQUIRE) &
	       ring->mask;
}

/* The slot at @index of a work queue, or NULL if the queue ends before it. */
static inline void *tbv_ring_claim(const struct tbv_ring *ring, uint32_t index)
{
	uint32_t consumer = __atomic_load_n(&ring->shared->consumer_index,
					    __ATOMIC_ACQUIRE);

	if (tbv_ring_next(ring, index) == consumer)
		return NULL;
	return tbv_ring_slot(ring, index);
}

/* Both hand all slots before @index to the module. */
static inline void tbv_ring_produce(struct tbv_ring *ring, uint32_t index)
{
	ring->index = index;
	__atomic_store_n(&ring->shared->producer_index, index,
			 __ATOMIC_RELEASE);
}

static inline void tbv_ring_consume(struct tbv_ring *ring, uint32_t index)
{
	ring->index = index;
	__atomic_store_n(&ring->shared->consumer_index, index,
			 __ATOMIC_RELEASE);
}

#endif
