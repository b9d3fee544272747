// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Inline lists and extended polling, with no allowance for an old rxe provider.
 * With one, these pass only under tbv env.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "../test.h"

#define MAX_INLINE 512
#define THREADS 4
#define BURST 16
#define MESSAGES 256

/* In three parts, of which one is empty. Returns what ibv_wr_complete() does. */
static int post_list(struct endpoint *ep, size_t length)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(ep->qp);
	struct ibv_data_buf parts[] = {
		{ ep->data, length / 3 },
		{ NULL, 0 },
		{ ep->data + length / 3, length - length / 3 },
	};

	ibv_wr_start(qp);
	qp->wr_id = 0;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send(qp);
	ibv_wr_set_inline_data_list(qp, ARRAY_SIZE(parts), parts);
	return ibv_wr_complete(qp);
}

TEST(intact, inline_lists)
{
	static const size_t lengths[] = { 0, 1, 40, MAX_INLINE };
	struct endpoint *ep =
		endpoint_connect(CONFIG(.extended_ops = IBV_QP_EX_WITH_SEND,
					.inline_bytes = MAX_INLINE));

	if (is_client)
		fill(ep, 0, KIB);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		step("%zu bytes", lengths[i]);
		if (is_client) {
			MUST(post_list(ep, lengths[i]));
			expect_sent(ep, 0);
			CHECK(post_list(ep, MAX_INLINE + 1));
		} else {
			post_receive(ep, 0, KIB);
			expect_received(ep, 0, lengths[i]);
			expect_data(ep, 0, lengths[i]);
		}
	}
}

/* The driver takes such bytes for what an aborted batch has left behind. */
TEST(intact, inline_list_that_reads_as_an_sge)
{
	struct endpoint *ep =
		endpoint_connect(CONFIG(.extended_ops = IBV_QP_EX_WITH_SEND,
					.inline_bytes = 64));
	struct ibv_sge own = sge_at(ep, 0, 64), sent;

	peer_swap(&own, &sent, sizeof(own));
	if (is_client) {
		memcpy(ep->data, &own, sizeof(own));
		MUST(post_list(ep, sizeof(own)));
		expect_sent(ep, 0);
	} else {
		post_receive(ep, 0, KIB);
		expect_received(ep, 0, sizeof(sent));
		CHECK(!memcmp(ep->data, &sent, sizeof(sent)));
	}
}

TEST(intact, qp_without_send_operations)
{
	struct ibv_qp_init_attr_ex attr = {
		.cap = { 1, 1, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     IBV_QP_INIT_ATTR_CREATE_FLAGS,
		.pd = device.pd,
	};
	struct ibv_qp *qp;

	attr.send_cq = attr.recv_cq = cq_create(1);
	qp = MADE(ibv_create_qp_ex(device.context, &attr));
	CHECK(!((struct ibv_qp_ex *)qp)->wr_set_inline_data_list);
	MUST(ibv_destroy_qp(qp));
}

static struct ibv_cq_ex *cq;
/* Only a thread that is in a batch touches this. */
static uint64_t next_id;
static atomic_uint in_batch, taken;

/* Message n has n + 1 bytes, and goes to offset n KiB. */
static struct endpoint *connect_to_extended_cq(void)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = MESSAGES,
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN,
	};
	struct endpoint *ep;

	cq = MADE(ibv_create_cq_ex(device.context, &attr));
	ep = endpoint_connect(CONFIG(.recv_cq = ibv_cq_ex_to_cq(cq),
				     .depth = MESSAGES,
				     .size = MESSAGES * KIB));
	for (size_t n = 0; n < MESSAGES && !is_client; n++)
		post_receive(ep, n * KIB, KIB);
	peer_sync();
	return ep;
}

static void send_burst(struct endpoint *ep, size_t first)
{
	for (size_t n = first; n < first + BURST; n++) {
		fill(ep, n * KIB, n + 1);
		post(ep, IBV_WR_SEND, n * KIB, n + 1);
	}
	for (size_t n = first; n < first + BURST; n++)
		expect_sent(ep, n * KIB);
}

/* The loop of the manual page. Returns the number of completions. */
static unsigned int poll_batch(struct endpoint *ep)
{
	unsigned int count = 0;
	int error = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){});

	if (error == ENOENT)
		return 0;
	MUST(error);
	CHECK_EQ(in_batch++, 0);
	do {
		CHECK_EQ(cq->status, IBV_WC_SUCCESS);
		CHECK_EQ(cq->wr_id, next_id * KIB);
		CHECK_EQ(ibv_wc_read_byte_len(cq), ++next_id);
		expect_data(ep, cq->wr_id, next_id);
		count++;
	} while (!(error = ibv_next_poll(cq)));
	CHECK_EQ(error, ENOENT);
	/* Let in any thread that the CQ no longer keeps out. */
	sched_yield();
	in_batch--;
	ibv_end_poll(cq);
	return count;
}

/* A program that then sleeps on its channel would not be woken for the rest. */
TEST(intact, a_batch_empties_the_cq)
{
	struct endpoint *ep = connect_to_extended_cq();

	for (size_t first = 0; first < 3 * BURST; first += BURST) {
		if (is_client)
			send_burst(ep, first);
		peer_sync();
		if (!is_client) {
			CHECK_EQ(poll_batch(ep), BURST);
			CHECK_EQ(poll_batch(ep), 0);
		}
		peer_sync();
	}
}

static void *poll_until_done(void *ep)
{
	while (taken < MESSAGES) {
		taken += poll_batch(ep);
		sched_yield();
	}
	return NULL;
}

TEST(intact, threads_share_a_cq)
{
	struct endpoint *ep = connect_to_extended_cq();
	pthread_t threads[THREADS];

	if (is_client) {
		for (size_t first = 0; first < MESSAGES; first += BURST)
			send_burst(ep, first);
		return;
	}
	for (size_t i = 0; i < THREADS; i++)
		MUST(pthread_create(&threads[i], NULL, poll_until_done, ep));
	for (size_t i = 0; i < THREADS; i++)
		MUST(pthread_join(threads[i], NULL));
	CHECK_EQ(poll_batch(ep), 0);
}
