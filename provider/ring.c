// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Maps and unmaps the queues that the kernel shares. */

#include <sys/mman.h>

#include "ring.h"

void tbv_ring_init(struct tbv_ring *ring)
{
	pthread_spin_init(&ring->lock, PTHREAD_PROCESS_PRIVATE);
}

static void unmap(struct tbv_ring *ring)
{
	if (ring->shared)
		munmap(ring->shared, ring->size);
}

/* After a resize, the new memory takes the place of the old. */
int tbv_ring_map(struct tbv_ring *ring, struct ibv_context *context,
		 const struct mminfo *info)
{
	struct rxe_queue_buf *shared =
		mmap(NULL, info->size, PROT_READ | PROT_WRITE, MAP_SHARED,
		     context->cmd_fd, (off_t)info->offset);

	if (shared == MAP_FAILED)
		return errno;
	unmap(ring);
	ring->shared = shared;
	ring->size = info->size;
	ring->mask = shared->index_mask;
	ring->slot_shift = shared->log2_elem_size;
	ring->index = 0;
	return 0;
}

void tbv_ring_destroy(struct tbv_ring *ring)
{
	unmap(ring);
	pthread_spin_destroy(&ring->lock);
}
