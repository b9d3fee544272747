// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the queues that the provider has mapped. */
#include "mapped.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

struct rxe_queue_buf *mapped_latest(size_t slot_bytes)
{
	FILE *maps = MADE(fopen("/proc/self/maps", "r"));
	size_t size = 0, latest = 0;
	char line[256];
	void *again;

	while (fgets(line, sizeof(line), maps)) {
		struct rxe_queue_buf *start;
		char *end, offset_text[32];
		size_t offset;

		if (!strstr(line, "uverbs"))
			continue;
		CHECK(sscanf(line, "%p-%p %*s %31s", (void **)&start,
			     (void **)&end, offset_text) == 3);
		offset = strtoul(offset_text, NULL, 16);
		if ((size_t)1 << start->log2_elem_size != slot_bytes ||
		    offset < latest)
			continue;
		latest = offset;
		size = end - (char *)start;
	}
	fclose(maps);
	CHECK(size);
	again = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
		     device.context->cmd_fd, (off_t)latest);
	CHECK(again != MAP_FAILED);
	return again;
}

void mapped_release(struct rxe_queue_buf *queue)
{
	size_t slots = (size_t)queue->index_mask + 1;

	MUST(munmap(queue, sizeof(*queue) + (slots << queue->log2_elem_size)));
}

void *mapped_slot(struct rxe_queue_buf *queue, uint32_t index)
{
	return queue->data +
	       ((size_t)(index & queue->index_mask) << queue->log2_elem_size);
}

void mapped_await_producer(struct rxe_queue_buf *queue, uint32_t index)
{
	/* Pairs with the kernel's release. The watchdog bounds the wait. */
	while (__atomic_load_n(&queue->producer_index, __ATOMIC_ACQUIRE) !=
	       (index & queue->index_mask))
		poll(NULL, 0, 1);
}
