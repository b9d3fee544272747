// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Shared receive queues. */
#include "../test.h"

#define DEPTH 15

static struct ibv_srq *srq_create(void)
{
	struct ibv_srq_init_attr attr = {
		.attr = { .max_wr = DEPTH, .max_sge = 1 },
	};

	return MADE(ibv_create_srq(device.pd, &attr));
}

/* The client sends @count small messages into the server's posted receives. */
static void consume(struct endpoint *ep, size_t first, size_t count)
{
	peer_sync();
	for (size_t n = first; n < first + count; n++) {
		if (is_client) {
			post(ep, IBV_WR_SEND, n * KIB, 8);
			expect_sent(ep, n * KIB);
		} else {
			expect_received(ep, n * KIB, 8);
		}
	}
}

static void post_receives(struct endpoint *ep, size_t first, size_t count)
{
	for (size_t n = first; n < first + count; n++)
		post_receive(ep, n * KIB, KIB);
}

TEST(srq, serves_rc_uc_and_ud)
{
	struct ibv_srq *srq = srq_create();
	struct endpoint *eps[] = {
		endpoint_connect(CONFIG(.srq = srq, .type = IBV_QPT_RC)),
		endpoint_connect(CONFIG(.srq = srq, .type = IBV_QPT_UC)),
		endpoint_connect(CONFIG(.srq = srq, .type = IBV_QPT_UD)),
	};

	for (size_t n = 0; n < (size_t)2 * DEPTH; n++)
		expect_delivery(eps[n % ARRAY_SIZE(eps)], n, 1000);
}

/* The frames of two long messages alternate; each must keep its own buffer. */
TEST(srq, interleaved_messages)
{
	const size_t length = 256 * KIB;
	struct endpoint_config config = { .srq = srq_create(),
					  .size = 2 * length };
	struct endpoint *eps[] = { endpoint_connect(config),
				   endpoint_connect(config) };
	size_t taken = 0;

	for (size_t i = 0; i < 2; i++) {
		if (is_client)
			pattern_fill(eps[i]->data, length, i);
		else
			post_receive(eps[0], i * length, length);
	}
	peer_sync();
	for (size_t i = 0; is_client && i < 2; i++)
		post(eps[i], IBV_WR_SEND, 0, length);
	for (size_t i = 0; i < 2; i++) {
		struct ibv_wc wc;

		if (is_client) {
			expect_sent(eps[i], 0);
			continue;
		}
		wc = expect_completion(eps[i]->recv_cq, IBV_WC_SUCCESS);
		HERE(pattern_check(eps[0]->data + wc.wr_id, length, i));
		taken += wc.wr_id;
	}
	CHECK(is_client || taken == length);
}

TEST(srq, empty_makes_the_sender_wait)
{
	struct endpoint *ep = endpoint_connect(CONFIG(.srq = srq_create()));

	if (is_client) {
		post(ep, IBV_WR_SEND, 0, 8);
		expect_no_completion(ep->send_cq);
		peer_sync();
		expect_sent(ep, 0);
	} else {
		peer_sync();
		post_receive(ep, 0, 8);
		expect_received(ep, 0, 8);
	}
}

TEST(srq, limit_event)
{
	struct ibv_srq *srq = srq_create();
	struct endpoint *ep = endpoint_connect(CONFIG(.srq = srq));
	struct ibv_srq_attr attr = { .srq_limit = 4 };

	post_receives(ep, 0, 8);
	MUST(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT));
	consume(ep, 0, 4);
	CHECK(stays_quiet(device.context->async_fd));
	consume(ep, 4, 1);
	if (!is_client) {
		expect_event(IBV_EVENT_SRQ_LIMIT_REACHED, srq);
		MUST(ibv_query_srq(srq, &attr));
		CHECK_EQ(attr.srq_limit, 0);
	}
	consume(ep, 5, 1);
	CHECK(stays_quiet(device.context->async_fd));
}

TEST(srq, failed_qp_leaves_the_receives_to_others)
{
	struct ibv_srq *srq = srq_create();
	struct endpoint *failing = endpoint_connect(CONFIG(.srq = srq));
	struct endpoint *other = endpoint_connect(CONFIG(.srq = srq));

	post_receives(other, 0, 4);
	MUST(qp_move(failing->qp, IBV_QPS_ERR));
	expect_event(IBV_EVENT_QP_LAST_WQE_REACHED, failing->qp);
	expect_no_completion(failing->recv_cq);
	consume(other, 0, 4);
	CHECK_EQ(ibv_destroy_srq(srq), EBUSY);
}

TEST(srq, resize_keeps_receives)
{
	struct ibv_srq *srq = srq_create();
	struct endpoint *ep = endpoint_connect(CONFIG(.srq = srq));
	struct ibv_srq_attr attr = { .max_wr = 2 * DEPTH };

	post_receives(ep, 0, DEPTH);
	consume(ep, 0, 5);
	MUST(ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR));
	post_receives(ep, DEPTH, DEPTH);
	consume(ep, 5, 2 * DEPTH - 5);
}
