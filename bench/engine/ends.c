// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Rails made of memory, and the least host that can drive them. */

#include <sys/mman.h>

#include "ends.h"

u64 clock_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * TBV_SEC + time.tv_nsec;
}

void *map_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(memory != MAP_FAILED, "out of memory");
	madvise(memory, size, MADV_HUGEPAGE);
	return memset(memory, 0, size);
}

static struct ring *to_ring(struct tbv_rail *rail)
{
	return container_of(rail, struct ring, rail);
}

static void transmit(struct tbv_rail *rail, u32 buffer, u32 length)
{
	struct ring *ring = to_ring(rail);

	prefetchw(&ring->queue[(ring->posted + 16) % RING_SIZE]);
	ring->queue[ring->posted++ % RING_SIZE] = (struct descriptor){
		tbv_rail_buffer(&ring->end->channel.link, rail, buffer), length
	};
}

static u32 reap(struct tbv_rail *rail)
{
	struct ring *ring = to_ring(rail);
	/* Pairs with the release in receive_from(). */
	u32 gone = smp_load_acquire(&ring->taken) - ring->reaped;

	ring->reaped += gone;
	return gone;
}

/* Credits keep a ring from coming round to a frame that is still held. */
static void recycle(struct tbv_frame *frame)
{
	frame->rail = NULL;
}

static void changed(struct tbv_rail *rail)
{
	check(rail->tx.up, "a rail has failed");
}

static const struct tbv_rail_ops rail_ops = {
	.transmit = transmit,
	.reap = reap,
	.recycle = recycle,
	.changed = changed,
};

static bool receive_from(struct end *end, struct ring *ring, u32 most)
{
	struct ring *far = ring->far;
	/* Pairs with the release in end_send(). */
	u32 count = min(smp_load_acquire(&far->doorbell) - far->taken, most);

	for (u32 at = far->taken; at != far->taken + count; at++) {
		prefetch(far->queue[at % RING_SIZE].data);
		prefetch(far->queue[at % RING_SIZE].data + 64);
	}
	for (u32 at = far->taken; at != far->taken + count; at++) {
		struct tbv_frame *frame = &ring->frames[at % RING_SIZE];

		check(!frame->rail, "a ring is overrun");
		frame->rail = &ring->rail;
		frame->data = far->queue[at % RING_SIZE].data;
		frame->length = far->queue[at % RING_SIZE].length;
		tbv_channel_receive(&end->channel, frame, end->now);
	}
	if (count) {
		/* Pairs with the acquire in reap(). */
		smp_store_release(&far->taken, far->taken + count);
	}
	return count;
}

bool end_has_arrivals(const struct end *end)
{
	for (const struct ring *ring = end->rings; ring < end->rings + RAILS;
	     ring++)
		if (READ_ONCE(ring->far->doorbell) != ring->far->taken)
			return true;
	return false;
}

bool end_receive(struct end *end)
{
	bool any = false;

	tbv_lock(&end->channel.link.rx.lock);
	for (u32 i = 0; i < RAILS; i++)
		any |= receive_from(end, &end->rings[i], BUDGET / RAILS);
	tbv_unlock(&end->channel.link.rx.lock);
	return any;
}

bool end_send(struct end *end)
{
	bool any = false;

	tbv_lock(&end->channel.link.tx.lock);
	tbv_channel_pump(&end->channel, end->now, BUDGET);
	for (struct ring *ring = end->rings; ring < end->rings + RAILS;
	     ring++) {
		if (ring->doorbell == ring->posted)
			continue;
		/* Pairs with the acquire in receive_from(). */
		smp_store_release(&ring->doorbell, ring->posted);
		any = true;
	}
	tbv_unlock(&end->channel.link.tx.lock);
	return any;
}

static bool complete(struct tbv_qp *qp, const struct tbv_completion *done)
{
	check(!done->result, "a request fails with status %u", done->result);
	container_of(qp->actor.engine, struct end, host.engine)->completions++;
	return true;
}

static void event(struct tbv_qp *qp, enum tbv_event kind)
{
	check(false, "QP %u has event %u", qp->actor.qpn, kind);
}

/* Nothing is lost or refused here, so no tick would find anything to do. */
static void start_timer(struct tbv_qp *qp, u64 delay_ns)
{
	check(qp->type == TBV_QP_RC && delay_ns == TBV_TICK_NS,
	      "a request has to wait");
}

/* An end pumps all the time. */
static void wake(struct tbv_channel *channel)
{
	(void)channel;
}

static void init_end(struct end *end, struct end *far)
{
	const struct tbv_ops ops = {
		.complete = complete,
		.event = event,
		.start_timer = start_timer,
		.wake = wake,
	};

	host_init(&end->host, &ops);
	end->frame_memory = map_memory(TBV_TX_WINDOW * TBV_FRAME_SIZE);
	host_add_channel(&end->host, &end->channel, end->buffers,
			 end->frame_memory, TBV_DEFAULT_DEPTH);
	for (u32 i = 0; i < RAILS; i++) {
		struct ring *ring = &end->rings[i];

		ring->end = end;
		ring->far = &far->rings[i];
		tbv_rail_init(&ring->rail, &rail_ops, ring->status_page,
			      RAIL_RX_BUFFERS);
		tbv_link_add_rail(&end->channel.link, &ring->rail, i + 1);
	}
}

struct end *ends_create(void)
{
	struct end *ends = map_memory(2 * sizeof(*ends));

	init_end(&ends[0], &ends[1]);
	init_end(&ends[1], &ends[0]);
	for (u32 turn = 0; ends[0].channel.link.tx.rails_up < RAILS ||
			   ends[1].channel.link.tx.rails_up < RAILS;
	     turn++) {
		end_receive(&ends[turn % 2]);
		end_send(&ends[turn % 2]);
	}
	return ends;
}

void ends_destroy(struct end *ends)
{
	for (struct end *end = ends; end < ends + 2; end++) {
		for (u32 i = 0; i < HOST_QPS; i++) {
			if (end->host.qps[i])
				host_free_queues(end->host.qps[i]);
			free(end->host.qps[i]);
		}
		for (u32 i = 0; i < HOST_REGIONS; i++)
			if (end->host.regions[i])
				host_unmap(&end->host, end->host.regions[i]);
		munmap(end->frame_memory, TBV_TX_WINDOW * TBV_FRAME_SIZE);
	}
	munmap(ends, 2 * sizeof(*ends));
}
