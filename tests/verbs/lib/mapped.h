/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reaches the queues that the provider has mapped, behind its back. */
#ifndef MAPPED_H
#define MAPPED_H

#include <rdma/rdma_user_rxe.h>

#include "device.h"

/* The slot of a CQ, and of a send queue of up to three SGEs. */
#define CQ_SLOT_BYTES 64
#define SEND_SLOT_BYTES 256

/*
 * Maps again a queue with slots of this size: the only one, or the latest if
 * none has been destroyed. The mapping outlasts the provider's.
 */
struct rxe_queue_buf *mapped_latest(size_t slot_bytes);
void mapped_release(struct rxe_queue_buf *queue);
void *mapped_slot(struct rxe_queue_buf *queue, uint32_t index);
/* Waits until the kernel has brought the producer of a CQ to @index. */
void mapped_await_producer(struct rxe_queue_buf *queue, uint32_t index);

#endif
