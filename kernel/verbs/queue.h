/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A ring of slots in the layout of the stock rxe provider. A process can write
 * to all of it at any time, so we keep our own copy of the geometry and of the
 * index that we move, and mask the other.
 */
#ifndef TBV_KERNEL_VERBS_QUEUE_H
#define TBV_KERNEL_VERBS_QUEUE_H

#include <rdma/ib_verbs.h>
#include <uapi/rdma/rdma_user_rxe.h>

#include "kernel/compat/compat.h"
#include "kernel/verbs/refuse.h"

/* Each byte of a new queue's slots, so that a writer leaves a trace. */
#define TBV_UNWRITTEN 0xd7

struct tbv_queue {
	struct rxe_queue_buf *shared;
	struct rdma_user_mmap_entry *mapping; /* NULL for the kernel's */
	u32 slot_shift;
	u32 mask; /* also the most that it can hold */
	u32 index; /* the producer of a CQ, the consumer of a work queue */
};

int tbv_queue_create(struct ib_device *ibdev, struct tbv_queue *queue,
		     u32 entries, size_t slot_size, struct ib_udata *udata,
		     struct mminfo *info);
void tbv_queue_destroy(struct tbv_queue *queue);
void tbv_queue_copy(struct tbv_queue *to, u32 at, const struct tbv_queue *from,
		    u32 first, u32 count);
int tbv_queue_mmap(struct ib_ucontext *context, struct vm_area_struct *vma);
void tbv_queue_mmap_free(struct rdma_user_mmap_entry *entry);
int tbv_respond(struct ib_device *ibdev, struct ib_udata *udata,
		const void *response, size_t size);

static inline void *tbv_queue_slot(const struct tbv_queue *queue, u32 index)
{
	return queue->shared->data +
	       ((size_t)(index & queue->mask) << queue->slot_shift);
}

static inline void tbv_queue_copy_slot(struct tbv_queue *to, u32 at,
				       const struct tbv_queue *from, u32 index)
{
	memcpy(tbv_queue_slot(to, at), tbv_queue_slot(from, index),
	       BIT(from->slot_shift));
}

static inline u32 tbv_queue_producer(const struct tbv_queue *queue)
{
	/* Pairs with the producer's release: the slot was filled first. */
	return smp_load_acquire(&queue->shared->producer_index) & queue->mask;
}

static inline u32 tbv_queue_consumer(const struct tbv_queue *queue)
{
	/* Pairs with the consumer's release: the slot was read first. */
	return smp_load_acquire(&queue->shared->consumer_index) & queue->mask;
}

/* Both take the index of the slot that is done, and return the next. */
static inline u32 tbv_queue_produced(struct tbv_queue *queue, u32 index)
{
	index = (index + 1) & queue->mask;
	/* Pairs with the consumer's acquire. */
	smp_store_release(&queue->shared->producer_index, index);
	return index;
}

static inline u32 tbv_queue_consumed(struct tbv_queue *queue, u32 index)
{
	index = (index + 1) & queue->mask;
	/* Pairs with the producer's acquire. */
	smp_store_release(&queue->shared->consumer_index, index);
	return index;
}

static inline bool tbv_queue_is_full(const struct tbv_queue *queue,
				     u32 producer)
{
	return ((producer + 1) & queue->mask) == tbv_queue_consumer(queue);
}

/* How many entries of a work queue we have yet to consume. */
static inline u32 tbv_queue_posted(const struct tbv_queue *queue)
{
	return (tbv_queue_producer(queue) - queue->index) & queue->mask;
}

#endif
