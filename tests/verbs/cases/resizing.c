// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Resizing a large queue lets others run. A thread on the same CPU keeps
 * writing one rising number to the first and the last entry. The two differ in
 * the new queue only if that thread ran during the copy.
 */
#include <pthread.h>
#include <unistd.h>

#include "../lib/mapped.h"
#include "../lib/processor.h"
#include "../test.h"

#define ENTRIES 32767
#define SRQ_SLOT_BYTES 256
#define SRQ_SGES 8
/* The thread need not wake during any one copy. */
#define MOST_RESIZES 100
#define STAMP_EVERY_US 1000

/* Both kinds of entry start with the request's id. */
struct stamps {
	uint64_t *first, *last;
	bool stop;
};

static void *stamp(void *argument)
{
	struct stamps *stamps = argument;

	become_urgent();
	while (!__atomic_load_n(&stamps->stop, __ATOMIC_RELAXED)) {
		*stamps->last = ++*stamps->first;
		usleep(STAMP_EVERY_US);
	}
	return NULL;
}

static struct stamps stamps_of(struct rxe_queue_buf *queue)
{
	CHECK_EQ(queue->consumer_index, 0);
	CHECK_EQ(queue->producer_index, ENTRIES);
	return (struct stamps){ .first = mapped_slot(queue, 0),
				.last = mapped_slot(queue, ENTRIES - 1) };
}

static void expect_interrupted(void (*resize)(void *), void *object,
			       size_t slot_bytes)
{
	struct rxe_queue_buf *queue = mapped_latest(slot_bytes);

	stay_on_this_cpu();
	for (int n = 0; n < MOST_RESIZES; n++) {
		struct stamps old = stamps_of(queue), new;
		pthread_t thread;

		step("resize %d", n);
		*old.first = *old.last = 0;
		MUST(pthread_create(&thread, NULL, stamp, &old));
		resize(object);
		__atomic_store_n(&old.stop, true, __ATOMIC_RELAXED);
		MUST(pthread_join(thread, NULL));

		mapped_release(queue);
		queue = mapped_latest(slot_bytes);
		new = stamps_of(queue);
		if (*new.first != *new.last)
			return;
	}
	fail("nothing else ran during any copy");
}

static void resize_cq(void *cq)
{
	MUST(ibv_resize_cq(cq, ENTRIES));
}

TEST(cq, resize_lets_others_run)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.cap.max_recv_wr = ENTRIES,
		/* So that the CQ alone has slots of its size. */
		.cap.max_recv_sge = 2,
	};
	struct rxe_queue_buf *queue;
	struct endpoint ep = {};

	if (!is_client)
		return;
	attr.send_cq = attr.recv_cq = cq_create(ENTRIES);
	ep.qp = MADE(ibv_create_qp(device.pd, &attr));
	qp_init(ep.qp, &ep.config);
	for (int n = 0; n < ENTRIES; n++)
		MUST(try_post_receive(&ep, n, NULL, 0));
	MUST(qp_move(ep.qp, IBV_QPS_ERR));
	queue = mapped_latest(CQ_SLOT_BYTES);
	mapped_await_producer(queue, ENTRIES);
	mapped_release(queue);
	expect_interrupted(resize_cq, attr.recv_cq, CQ_SLOT_BYTES);
}

static void resize_srq(void *srq)
{
	struct ibv_srq_attr attr = { .max_wr = ENTRIES };

	MUST(ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR));
}

TEST(srq, resize_lets_others_run)
{
	struct ibv_srq_init_attr attr = { .attr = { ENTRIES, SRQ_SGES, 0 } };
	struct endpoint ep = {};

	if (!is_client)
		return;
	ep.config.srq = MADE(ibv_create_srq(device.pd, &attr));
	for (int n = 0; n < ENTRIES; n++)
		MUST(try_post_receive(&ep, n, NULL, 0));
	expect_interrupted(resize_srq, ep.config.srq, SRQ_SLOT_BYTES);
}
