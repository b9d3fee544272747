// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Threads that create, connect, use, deregister and destroy all at once. Their
 * QPs share two CQs and an SRQ, which any of them polls, refills and resizes.
 * Each works with the thread of its own number on the other side.
 */
#include <endian.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "../test.h"

#define THREADS 4
#define MESSAGES 4
#define LONGEST (9 * KIB)
#define RECEIVES ((size_t)THREADS * MESSAGES)
/* Requests that are abandoned, and what the stock provider leaves of them. */
#define LAST_WRITES 4
#define CQ_ENTRIES 256
#define ABANDONED UINT64_MAX

/* The parts of a thread's buffer, after a source for each message. */
enum {
	PART_SOURCE = MESSAGES,
	PART_TARGET,
	PART_RESULT,
	PARTS,
};

struct worker {
	pthread_t thread;
	uint32_t number;
	uint64_t random;
	int socket;
	/* Any thread adds to the counts, and then writes to @wake. */
	uint32_t sent, received;
	uint32_t qpn;
	int wake;
};

static struct worker workers[THREADS];
static struct ibv_comp_channel *channel;
static struct ibv_cq *send_cq, *recv_cq;
/* Holds the SRQ and the memory of its receives, and has no QP. */
static struct endpoint pool;

static void swap_with_partner(struct worker *worker, const void *mine,
			      void *theirs, size_t length)
{
	int fd = worker->socket;

	if (send(fd, mine, length, MSG_NOSIGNAL) != (ssize_t)length ||
	    recv(fd, theirs, length, MSG_WAITALL) != (ssize_t)length)
		leave(EXIT_PEER_LEFT, "the other side has left");
}

static void meet_partner(struct worker *worker)
{
	char token = 0;

	swap_with_partner(worker, &token, &token, sizeof(token));
}

/* A message's tag travels as its immediate, and fixes its length and bytes. */
static size_t length_of(uint32_t tag)
{
	uint64_t random = options.seed ^ tag;

	return 1 + random_below(&random, LONGEST);
}

static void count(struct worker *worker, uint32_t *counter)
{
	/* Pairs with the acquire in await(). */
	__atomic_fetch_add(counter, 1, __ATOMIC_RELEASE);
	MUST(eventfd_write(worker->wake, 1));
}

static void take_completion(struct ibv_cq *cq, const struct ibv_wc *wc)
{
	uint32_t tag = be32toh(wc->imm_data);
	struct worker *owner;

	if (wc->wr_id == ABANDONED)
		return;
	owner = &workers[(cq == send_cq ? wc->wr_id : tag) % THREADS];
	CHECK_EQ(wc->status, IBV_WC_SUCCESS);
	CHECK_EQ(wc->qp_num, __atomic_load_n(&owner->qpn, __ATOMIC_RELAXED));
	if (cq == send_cq) {
		count(owner, &owner->sent);
		return;
	}
	CHECK_EQ(wc->byte_len, length_of(tag));
	HERE(pattern_check(pool.data + wc->wr_id, wc->byte_len, tag));
	post_receive(&pool, wc->wr_id, LONGEST);
	count(owner, &owner->received);
}

static void drain(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(cq, 1, &wc) == 1)
		take_completion(cq, &wc);
}

/* Whoever takes a CQ's event arms it again and empties it. */
static void await(struct worker *worker, const uint32_t *counter,
		  uint32_t wanted)
{
	struct pollfd fds[] = {
		{ .fd = channel->fd, .events = POLLIN },
		{ .fd = worker->wake, .events = POLLIN },
		{ .fd = worker->socket, .events = POLLRDHUP },
	};

	/* Pairs with the release in count(). */
	while (__atomic_load_n(counter, __ATOMIC_ACQUIRE) < wanted) {
		struct ibv_cq *cq;
		eventfd_t wakes;
		void *context;

		CHECK(poll(fds, ARRAY_SIZE(fds), -1) > 0);
		if (fds[2].revents)
			leave(EXIT_PEER_LEFT, "the other side has left");
		if (fds[1].revents)
			MUST(eventfd_read(worker->wake, &wakes));
		if (!fds[0].revents || ibv_get_cq_event(channel, &cq, &context))
			continue;
		ibv_ack_cq_events(cq, 1);
		MUST(ibv_req_notify_cq(cq, 0));
		drain(cq);
	}
	CHECK_EQ(__atomic_load_n(counter, __ATOMIC_RELAXED), wanted);
}

static void resize_something(struct worker *worker)
{
	uint64_t choice = random_below(&worker->random, 3);
	int factor = 1 + random_below(&worker->random, 4);
	struct ibv_srq_attr attr = { .max_wr = RECEIVES * factor };

	if (choice == 2)
		MUST(ibv_modify_srq(pool.config.srq, &attr, IBV_SRQ_MAX_WR));
	else
		MUST(ibv_resize_cq(choice ? send_cq : recv_cq,
				   CQ_ENTRIES * factor));
}

static void connect_qp(struct worker *worker, struct endpoint *ep)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = send_cq,
		.recv_cq = recv_cq,
		.srq = pool.config.srq,
		.cap = { .max_send_wr = MESSAGES + 2, .max_send_sge = 1 },
	};
	struct address mine;

	ep->mr = memory_register(ep->data, PARTS * LONGEST, FULL_ACCESS);
	ep->qp = MADE(ibv_create_qp(device.pd, &attr));
	__atomic_store_n(&worker->qpn, ep->qp->qp_num, __ATOMIC_RELAXED);
	mine = endpoint_address(ep);
	swap_with_partner(worker, &mine, &ep->remote, sizeof(mine));
	endpoint_advance(ep, IBV_QPS_RTS);
}

/* WRITEs and READs go to the other side's target. */
static void post_part(struct endpoint *ep, enum ibv_wr_opcode opcode,
		      size_t part, uint32_t tag, uint64_t id)
{
	struct work work;

	work_init(&work, ep, opcode, part * LONGEST, length_of(tag));
	work_aim(&work, ep->remote.memory + PART_TARGET * LONGEST,
		 ep->remote.rkey);
	work.wr.wr_id = id;
	work.wr.imm_data = htobe32(tag);
	MUST(try_post(ep, &work.wr));
}

static void use_qp(struct worker *worker, struct endpoint *ep, uint32_t round)
{
	uint32_t tag = 0;

	for (uint32_t part = 0; part <= PART_SOURCE; part++) {
		tag = (round * PARTS + part) * 2 + is_client;
		tag = tag * THREADS + worker->number;
		pattern_fill(ep->data + part * LONGEST, length_of(tag), tag);
		post_part(ep,
			  part < MESSAGES ? IBV_WR_SEND_WITH_IMM :
					    IBV_WR_RDMA_WRITE,
			  part, tag, worker->number);
	}
	post_part(ep, IBV_WR_RDMA_READ, PART_RESULT, tag, worker->number);
	resize_something(worker);
	await(worker, &worker->sent, (round + 1) * (MESSAGES + 2));
	await(worker, &worker->received, (round + 1) * MESSAGES);
	HERE(pattern_check(ep->data + PART_RESULT * LONGEST, length_of(tag),
			   tag));
}

/* Either may go first, while WRITEs run both ways. None may land afterwards. */
static void abandon_qp(struct worker *worker, struct endpoint *ep)
{
	uint8_t *target = ep->data + PART_TARGET * LONGEST;
	bool region_first = random_below(&worker->random, 2);

	for (uint32_t n = 0; n < LAST_WRITES; n++)
		post_part(ep, IBV_WR_RDMA_WRITE, PART_SOURCE, n, ABANDONED);
	MUST(region_first ? ibv_dereg_mr(ep->mr) : ibv_destroy_qp(ep->qp));
	memset(target, BLANK, LONGEST);
	MUST(region_first ? ibv_destroy_qp(ep->qp) : ibv_dereg_mr(ep->mr));
	meet_partner(worker);
	HERE(blank_check(target, LONGEST));
}

static void *work_in_rounds(void *argument)
{
	struct worker *worker = argument;
	struct endpoint ep = { .data = memory_alloc(PARTS * LONGEST) };

	for (uint32_t round = 0; round <= test_rounds / THREADS; round++) {
		watchdog_feed();
		connect_qp(worker, &ep);
		use_qp(worker, &ep, round);
		meet_partner(worker);
		abandon_qp(worker, &ep);
	}
	return NULL;
}

static struct ibv_cq *armed_cq(void)
{
	struct ibv_cq *cq = MADE(
		ibv_create_cq(device.context, CQ_ENTRIES, NULL, channel, 0));

	MUST(ibv_req_notify_cq(cq, 0));
	return cq;
}

static void create_shared(void)
{
	struct ibv_srq_init_attr attr = { .attr = { RECEIVES, 1, 0 } };

	channel = MADE(ibv_create_comp_channel(device.context));
	MUST(fcntl(channel->fd, F_SETFL, O_NONBLOCK));
	send_cq = armed_cq();
	recv_cq = armed_cq();
	pool.config.srq = MADE(ibv_create_srq(device.pd, &attr));
	pool.data = memory_alloc(RECEIVES * LONGEST);
	pool.mr = memory_register(pool.data, RECEIVES * LONGEST, FULL_ACCESS);
	for (size_t n = 0; n < RECEIVES; n++)
		post_receive(&pool, n * LONGEST, LONGEST);
}

TEST(threads, share_cqs_and_an_srq)
{
	int own_socket = peer_socket;
	struct ibv_wc wc;

	step("seed %llu", (unsigned long long)options.seed);
	create_shared();
	for (uint32_t n = 0; n < THREADS; n++) {
		peer_meet();
		peer_sync();
		workers[n] = (struct worker){
			.number = n,
			.random = (options.seed * THREADS + n) * 2 + is_client,
			.socket = peer_socket,
			.wake = eventfd(0, 0),
		};
		CHECK(workers[n].wake >= 0);
	}
	peer_socket = own_socket;
	for (uint32_t n = 0; n < THREADS; n++)
		MUST(pthread_create(&workers[n].thread, NULL, work_in_rounds,
				    &workers[n]));
	for (uint32_t n = 0; n < THREADS; n++)
		MUST(pthread_join(workers[n].thread, NULL));

	CHECK_EQ(ibv_poll_cq(recv_cq, 1, &wc), 0);
	MUST(ibv_destroy_srq(pool.config.srq));
	MUST(ibv_destroy_cq(send_cq));
	MUST(ibv_destroy_cq(recv_cq));
}
