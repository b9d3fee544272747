// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the stock provider's queues cannot do, and the errors of a batch. */
#include <pthread.h>
#include <unistd.h>

#include "include/tbv-abi.h"
#include "tests/verbs/lib/mapped.h"
#include "tests/verbs/test.h"

#define SENDS IBV_QP_EX_WITH_SEND

static struct endpoint *create_failed(struct ibv_cq *recv_cq)
{
	struct endpoint *ep = endpoint_create(CONFIG(.recv_cq = recv_cq));

	endpoint_advance(ep, IBV_QPS_INIT);
	MUST(qp_move(ep->qp, IBV_QPS_ERR));
	return ep;
}

/* It does not wait: the completion is there when the post returns. */
static void take_flushed(struct ibv_cq *cq, uint64_t id)
{
	struct ibv_wc wc;

	CHECK_EQ(ibv_poll_cq(cq, 1, &wc), 1);
	CHECK_EQ(wc.wr_id, id);
	CHECK_EQ(wc.status, IBV_WC_WR_FLUSH_ERR);
}

TEST(queues, receives_are_flushed_at_once)
{
	struct endpoint *ep = create_failed(NULL);

	for (size_t id = 0; id < 100; id++) {
		post_receive(ep, id, 8);
		take_flushed(ep->recv_cq, id);
	}
}

static int calls_returned;

/* Each of these calls the kernel, with a cancellation pending. */
static void *call_while_cancelled(void *endpoint)
{
	struct endpoint *ep = endpoint;
	struct ibv_wc wc;

	MUST(pthread_cancel(pthread_self()));
	ibv_poll_cq(ep->recv_cq, 1, &wc);
	calls_returned++;
	post_receive(ep, 0, 8);
	calls_returned++;
	pthread_testcancel();
	return NULL;
}

/* A thread that ended inside a call would keep its queue's lock. */
TEST(queues, calls_are_no_cancellation_points)
{
	struct ibv_cq *cq =
		MADE(ibv_create_cq(device.context, 15, NULL, NULL, 0));
	struct tbv_cq_header *header = (void *)mapped_latest(CQ_SLOT_BYTES);
	struct endpoint *ep = create_failed(cq);
	pthread_t thread;
	void *result;

	/* As the driver marks it where no poller has a core. */
	header->unattended = true;
	MUST(pthread_create(&thread, NULL, call_while_cancelled, ep));
	MUST(pthread_join(thread, &result));
	CHECK(result == PTHREAD_CANCELED);
	CHECK_EQ(calls_returned, 2);
	CHECK(!header->unattended);
	take_flushed(cq, 0);
	MUST(ibv_destroy_qp(ep->qp));
}

/* Two QPs' completions alternate, across the end of the ring. */
static void purge(bool destroy)
{
	struct ibv_cq *shared = cq_create(15);
	struct endpoint *goes = create_failed(shared);
	struct endpoint *stays = create_failed(shared);
	struct ibv_wc wc;

	for (size_t id = 0; id < 10; id++) {
		post_receive(stays, id, 8);
		take_flushed(shared, id);
	}
	for (size_t id = 0; id < 15; id++)
		post_receive(id % 2 ? stays : goes, id, 8);
	post(goes, IBV_WR_SEND, 0, 8);
	MUST(destroy ? ibv_destroy_qp(goes->qp) :
		       qp_move(goes->qp, IBV_QPS_RESET));
	CHECK_EQ(ibv_poll_cq(goes->send_cq, 1, &wc), 0);

	step("the room is free again");
	for (size_t id = 15; id < 31; id += 2)
		post_receive(stays, id, 8);
	for (size_t id = 1; id < 31; id += 2)
		take_flushed(shared, id);
	CHECK_EQ(ibv_poll_cq(shared, 1, &wc), 0);
}

TEST(queues, destroying_purges_completions)
{
	purge(true);
}

TEST(queues, resetting_purges_completions)
{
	purge(false);
}

TEST(queues, posts_after_dropping_privileges)
{
	struct endpoint *ep = endpoint_connect(CONFIG());

	MUST(setuid(65534));
	expect_delivery(ep, 0, 100);
}

static struct ibv_qp_ex *start(struct endpoint *ep, uint64_t id)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(ep->qp);

	ibv_wr_start(qp);
	qp->wr_id = id;
	qp->wr_flags = IBV_SEND_SIGNALED;
	return qp;
}

TEST(batch, inline_list)
{
	struct endpoint *ep = endpoint_connect(
		CONFIG(.extended_ops = SENDS, .inline_bytes = 256));
	struct ibv_data_buf parts[] = { { ep->data, 3 },
					{ NULL, 0 },
					{ ep->data + 3, 253 } };
	struct ibv_qp_ex *qp;

	if (!is_client) {
		post_receive(ep, 0, KIB);
		expect_received(ep, 0, 256);
		expect_data(ep, 0, 256);
		return;
	}
	fill(ep, 0, 256);
	qp = start(ep, 0);
	ibv_wr_send(qp);
	ibv_wr_set_inline_data_list(qp, ARRAY_SIZE(parts), parts);
	memset(ep->data, BLANK, 256);
	MUST(ibv_wr_complete(qp));
	expect_sent(ep, 0);
}

TEST(batch, an_error_posts_nothing)
{
	struct endpoint *ep = endpoint_connect(
		CONFIG(.extended_ops = SENDS, .inline_bytes = 32));
	struct ibv_data_buf parts[] = { { ep->data, ep->cap.max_inline_data },
					{ ep->data, 1 } };
	struct ibv_sge sges[3] = {};
	struct ibv_qp_ex *qp = start(ep, 1);

	ibv_wr_send(qp);
	ibv_wr_send(qp);
	ibv_wr_set_inline_data_list(qp, ARRAY_SIZE(parts), parts);
	CHECK_EQ(ibv_wr_complete(qp), EINVAL);

	ibv_wr_send(start(ep, 2));
	ibv_wr_set_sge_list(qp, ep->cap.max_send_sge + 1, sges);
	CHECK_EQ(ibv_wr_complete(qp), EINVAL);

	ibv_wr_set_sge(start(ep, 3), 0, 0, 0);
	CHECK_EQ(ibv_wr_complete(qp), EINVAL);

	start(ep, 4);
	for (size_t n = 0; n <= ep->cap.max_send_wr; n++)
		ibv_wr_send(qp);
	CHECK_EQ(ibv_wr_complete(qp), ENOMEM);
	expect_delivery(ep, 0, 100);
}

/* Binding a window of type 2 succeeds only while it is invalid. */
static void add_bind(struct endpoint *ep, struct ibv_mw *window)
{
	struct ibv_mw_bind_info info = { ep->mr, (uintptr_t)ep->data, KIB,
					 IBV_ACCESS_REMOTE_WRITE };
	uint32_t key = ibv_inc_rkey(window->rkey);

	ibv_wr_bind_mw(ibv_qp_to_qp_ex(ep->qp), window, key, &info);
	window->rkey = key;
}

TEST(batch, windows)
{
	struct endpoint *ep = endpoint_connect(
		CONFIG(.extended_ops = IBV_QP_EX_WITH_BIND_MW |
				       IBV_QP_EX_WITH_LOCAL_INV |
				       IBV_QP_EX_WITH_SEND_WITH_INV));
	struct ibv_mw *window = MADE(ibv_alloc_mw(device.pd, IBV_MW_TYPE_2));
	struct ibv_qp_ex *qp = start(ep, 0);
	uint32_t theirs;

	add_bind(ep, window);
	ibv_wr_local_inv(qp, window->rkey);
	add_bind(ep, window);
	MUST(ibv_wr_complete(qp));
	CHECK_EQ(expect_sent(ep, 0).opcode, IBV_WC_BIND_MW);
	CHECK_EQ(expect_sent(ep, 0).opcode, IBV_WC_LOCAL_INV);
	CHECK_EQ(expect_sent(ep, 0).opcode, IBV_WC_BIND_MW);

	post_receive(ep, 0, 8);
	peer_swap(&window->rkey, &theirs, sizeof(theirs));
	ibv_wr_send_inv(start(ep, 1), theirs);
	MUST(ibv_wr_complete(qp));
	expect_sent(ep, 1);
	CHECK_EQ(expect_received(ep, 0, 0).invalidated_rkey, window->rkey);
}
