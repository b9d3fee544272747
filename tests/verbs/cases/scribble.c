// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A process that scribbles on its own mapped queues while they run. It may ruin
 * its own QPs. It must not upset the kernel or reach memory that it has no key
 * for, and a QP beside its own must go on working.
 */
#include <pthread.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>
#include <stdio.h>
#include <unistd.h>

#include "../test.h"

#define MAX_QUEUES 8
/* The bystander's two work queues and two CQs. */
#define SPARED 4
#define BURSTS 8
#define GUARD (8 * KIB)
#define OPEN (24 * KIB)

/* The sizes are private copies, because the header gets scribbled on too. */
struct queue {
	struct rxe_queue_buf *shared;
	size_t slot_size;
	uint32_t mask;
};

struct vandal {
	struct endpoint *ep;
	struct queue queues[MAX_QUEUES];
	size_t count;
	struct queue spared[SPARED];
	uint64_t random;
	/* The provider trusts the headers, so it is not called once set. */
	bool wild;
	bool stop;
};

static bool is_spared(const struct vandal *vandal,
		      const struct rxe_queue_buf *shared)
{
	for (size_t i = 0; i < SPARED; i++)
		if (vandal->spared[i].shared == shared)
			return true;
	return false;
}

static void find_queues(struct vandal *vandal)
{
	FILE *maps = MADE(fopen("/proc/self/maps", "r"));
	struct rxe_queue_buf *shared;
	char line[256];

	vandal->count = 0;
	while (fgets(line, sizeof(line), maps)) {
		if (!strstr(line, "uverbs"))
			continue;
		CHECK(sscanf(line, "%p", (void **)&shared) == 1);
		if (is_spared(vandal, shared))
			continue;
		CHECK(vandal->count < MAX_QUEUES);
		vandal->queues[vandal->count++] = (struct queue){
			.shared = shared,
			.slot_size = (size_t)1 << shared->log2_elem_size,
			.mask = shared->index_mask,
		};
	}
	fclose(maps);
	CHECK(vandal->count >= 4);
}

static uint32_t nasty_value(uint64_t *random, uint32_t old)
{
	static const uint32_t edges[] = { 0,	      1,	  32,
					  33,	      513,	  0x40000001,
					  0x7fffffff, 0x80000000, 0xffffffff };
	uint64_t choice = random_next(random);
	uint32_t bits = choice >> 32;

	switch (choice % 5) {
	case 0:
		return edges[bits % ARRAY_SIZE(edges)];
	case 1:
		return old ^ 1U << bits % 32;
	case 2:
		/* Opcodes, the kernel's own among them, and counts. */
		return bits % 48;
	case 3:
		return old + bits % (2 * GUARD) - GUARD;
	default:
		return bits;
	}
}

static void spoil(uint32_t *word, uint64_t *random)
{
	uint32_t old = __atomic_load_n(word, __ATOMIC_RELAXED);

	__atomic_store_n(word, nasty_value(random, old), __ATOMIC_RELAXED);
}

static uint32_t *slot_at(const struct queue *queue, uint32_t index)
{
	return (uint32_t *)(queue->shared->data +
			    (index & queue->mask) * queue->slot_size);
}

/* Mostly hits the fields that are used, at a slot's two ends. */
static void spoil_slot(const struct queue *queue, uint32_t index,
		       uint64_t *random)
{
	size_t send_sges = offsetof(struct rxe_send_wqe, dma);
	size_t offset = random_below(random, 64);

	if (queue->slot_size > send_sges + 64 && random_below(random, 2))
		offset += send_sges;
	spoil(slot_at(queue, index) + offset % queue->slot_size / 4, random);
}

static void scribble_once(const struct vandal *vandal, uint64_t *random)
{
	const struct queue *queue =
		&vandal->queues[random_below(random, vandal->count)];
	struct rxe_queue_buf *shared = queue->shared;
	uint32_t producer =
		__atomic_load_n(&shared->producer_index, __ATOMIC_RELAXED);
	uint64_t choice = random_below(random, 16);

	if (choice < 6 && __atomic_load_n(&vandal->wild, __ATOMIC_RELAXED)) {
		uint32_t *fields[] = { &shared->producer_index,
				       &shared->consumer_index,
				       &shared->log2_elem_size,
				       &shared->index_mask };

		spoil(fields[choice % ARRAY_SIZE(fields)], random);
	} else if (choice < 2) {
		__atomic_store_n(choice ? &shared->producer_index :
					  &shared->consumer_index,
				 random_next(random) & queue->mask,
				 __ATOMIC_RELAXED);
	} else if (choice < 8) {
		spoil_slot(queue, producer - 1 - choice % 3, random);
	} else {
		/* Posts a slightly wrong copy of the latest entry. */
		memmove(slot_at(queue, producer), slot_at(queue, producer - 1),
			queue->slot_size);
		spoil_slot(queue, producer, random);
		__atomic_store_n(&shared->producer_index,
				 (producer + 1) & queue->mask,
				 __ATOMIC_RELEASE);
	}
}

static void *scribble_meanwhile(void *argument)
{
	struct vandal *vandal = argument;
	uint64_t random = options.seed ^ vandal->ep->qp->qp_num;

	while (!__atomic_load_n(&vandal->stop, __ATOMIC_RELAXED)) {
		usleep(random_below(&random, 1000));
		scribble_once(vandal, &random);
	}
	return NULL;
}

/* What the provider does after posting, without touching the queue. */
static void ring_doorbell(struct ibv_qp *qp)
{
	struct ib_uverbs_post_send_resp response;
	struct ib_uverbs_post_send post = {
		.response = (uintptr_t)&response,
		.qp_handle = qp->handle,
		.wqe_size = sizeof(struct ib_uverbs_send_wr),
	};
	struct ib_uverbs_cmd_hdr header = {
		.command = IB_USER_VERBS_CMD_POST_SEND,
		.in_words = (sizeof(header) + sizeof(post)) / 4,
		.out_words = sizeof(response) / 4,
	};
	uint8_t command[sizeof(header) + sizeof(post)];

	memcpy(mempcpy(command, &header, sizeof(header)), &post, sizeof(post));
	if (write(qp->context->cmd_fd, command, sizeof(command)) < 0)
		CHECK_EQ(errno, EINVAL);
}

/* Posts good requests. Whether they are taken and how they end is no matter. */
static void make_traffic(struct endpoint *ep, uint64_t *random)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND,
		IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_READ,
		IBV_WR_ATOMIC_FETCH_AND_ADD,
	};
	enum ibv_qp_type type = ep->qp->qp_type;
	size_t kinds = type == IBV_QPT_UD ? 1 : type == IBV_QPT_UC ? 3 : 5;
	enum ibv_wr_opcode opcode = opcodes[random_below(random, kinds)];
	size_t length = random_below(random, type == IBV_QPT_UD ? KIB : OPEN);
	struct ibv_sge sge = sge_at(ep, GUARD, OPEN);
	struct ibv_wc wcs[4];
	struct work work;

	try_post_receive(ep, 0, &sge, 1);
	work_init(&work, ep, opcode, GUARD,
		  opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ? 8 : length);
	try_post(ep, &work.wr);
	ibv_poll_cq(ep->send_cq, ARRAY_SIZE(wcs), wcs);
	ibv_poll_cq(ep->recv_cq, ARRAY_SIZE(wcs), wcs);
}

static void vandalise(struct vandal *vandal)
{
	uint64_t tame_bursts = 1 + random_below(&vandal->random, BURSTS);
	struct endpoint *ep = vandal->ep;
	pthread_t thread;

	find_queues(vandal);
	vandal->stop = false;
	vandal->wild = false;
	MUST(pthread_create(&thread, NULL, scribble_meanwhile, vandal));
	for (uint64_t burst = 0; burst < BURSTS; burst++) {
		if (burst < tame_bursts) {
			make_traffic(ep, &vandal->random);
		} else {
			__atomic_store_n(&vandal->wild, true, __ATOMIC_RELAXED);
			scribble_once(vandal, &vandal->random);
		}
		scribble_once(vandal, &vandal->random);
		ring_doorbell(ep->qp);
		ibv_req_notify_cq(ep->recv_cq, 0);
		peer_sync();
	}
	__atomic_store_n(&vandal->stop, true, __ATOMIC_RELAXED);
	MUST(pthread_join(thread, NULL));
	ibv_resize_cq(ep->send_cq, 64);
	MUST(qp_move(ep->qp, IBV_QPS_ERR));
}

/* Only the middle of the buffer is registered. */
static struct endpoint *connect_guarded(size_t round)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC,
						  IBV_QPT_RC, IBV_QPT_UD };
	struct ibv_srq_init_attr srq = { .attr = { 15, 2, 0 } };
	struct endpoint *ep = endpoint_create(
		CONFIG(.type = types[round % ARRAY_SIZE(types)], .depth = 15,
		       .sges = 2, .inline_bytes = 64, .size = OPEN + 2 * GUARD,
		       .srq = round % 3 ?
				      NULL :
				      MADE(ibv_create_srq(device.pd, &srq))));

	MUST(ibv_dereg_mr(ep->mr));
	ep->mr = memory_register(ep->data + GUARD, OPEN, FULL_ACCESS);
	pattern_fill(ep->data + GUARD, OPEN, round);
	endpoint_introduce(ep);
	endpoint_advance(ep, IBV_QPS_RTS);
	peer_sync();
	return ep;
}

TEST(scribble, mapped_queues)
{
	struct vandal vandal = { .random = options.seed };
	struct endpoint *bystander = endpoint_connect(CONFIG());

	find_queues(&vandal);
	CHECK_EQ(vandal.count, SPARED);
	memcpy(vandal.spared, vandal.queues, sizeof(vandal.spared));
	for (size_t round = 0; round < test_rounds; round++) {
		struct endpoint *ep;
		struct ibv_srq *srq;

		step("seed %llu, round %zu", (unsigned long long)options.seed,
		     round);
		ep = vandal.ep = connect_guarded(round);
		if (is_client)
			vandalise(&vandal);
		for (int burst = 0; !is_client && burst < BURSTS; burst++) {
			make_traffic(ep, &vandal.random);
			peer_sync();
		}
		expect_delivery(bystander, round, 100);
		expect_blank(ep, 0, GUARD);
		expect_blank(ep, GUARD + OPEN, GUARD);
		srq = ep->config.srq;
		endpoint_destroy(ep);
		if (srq)
			MUST(ibv_destroy_srq(srq));
	}
	expect_delivery(endpoint_connect(CONFIG()), 0, 9000);
}
