// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Completion queues: notification, resizing and overflow. */
#include "../test.h"

/* The client sends one message with @flags and waits until it has arrived. */
static void notify_with(struct endpoint *ep, enum ibv_wr_opcode opcode,
			unsigned int flags)
{
	struct work work;

	if (!is_client)
		post_receive(ep, 0, 8);
	peer_sync();
	if (is_client) {
		work_init(&work, ep, opcode, 0, 8);
		work.wr.send_flags |= flags;
		MUST(try_post(ep, &work.wr));
		expect_sent(ep, 0);
	}
	peer_sync();
}

static bool was_notified(struct ibv_cq *cq)
{
	if (stays_quiet(cq->channel->fd))
		return false;
	cq_take_event(cq);
	return true;
}

TEST(cq, one_event_for_each_arming)
{
	struct endpoint *ep = endpoint_connect(CONFIG());

	notify_with(ep, IBV_WR_SEND, 0);
	CHECK(!was_notified(ep->recv_cq));
	MUST(ibv_req_notify_cq(ep->recv_cq, 0));
	notify_with(ep, IBV_WR_SEND, 0);
	if (!is_client)
		cq_take_event(ep->recv_cq);
	notify_with(ep, IBV_WR_SEND, 0);
	CHECK(!was_notified(ep->recv_cq));
}

TEST(cq, solicited_only)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND,
		IBV_WR_RDMA_WRITE_WITH_IMM,
	};
	struct endpoint *ep = endpoint_connect(CONFIG());

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		MUST(ibv_req_notify_cq(ep->recv_cq, 1));
		notify_with(ep, opcodes[i], 0);
		CHECK(!was_notified(ep->recv_cq));
		notify_with(ep, opcodes[i], IBV_SEND_SOLICITED);
		if (!is_client)
			cq_take_event(ep->recv_cq);
	}
	step("an error counts as solicited");
	MUST(ibv_req_notify_cq(ep->recv_cq, 1));
	post_receive(ep, 0, 8);
	MUST(qp_move(ep->qp, IBV_QPS_ERR));
	cq_take_event(ep->recv_cq);
}

/* Makes completions @first to @last - 1 appear in the server's receive CQ. */
static void pile_up(struct endpoint *ep, size_t first, size_t last)
{
	for (size_t n = first; !is_client && n < last; n++)
		post_receive(ep, n, 1);
	peer_sync();
	for (size_t n = first; is_client && n < last; n++) {
		post(ep, IBV_WR_SEND, n, 1);
		cq_wait(ep->send_cq);
	}
	peer_sync();
}

static void take(struct endpoint *ep, size_t first, size_t last)
{
	for (size_t n = first; !is_client && n < last; n++)
		expect_received(ep, n, 1);
}

TEST(cq, resize_keeps_entries)
{
	struct ibv_cq *cq = cq_create(14);
	struct endpoint *ep =
		endpoint_connect(CONFIG(.recv_cq = cq, .depth = 100));

	/* Leave the entries wrapped around the end of the ring. */
	pile_up(ep, 0, 10);
	take(ep, 0, 10);
	pile_up(ep, 10, 22);
	if (!is_client)
		CHECK_EQ(ibv_resize_cq(cq, 3), EINVAL);
	MUST(ibv_resize_cq(cq, 100));
	CHECK(cq->cqe >= 100);
	pile_up(ep, 22, 110);
	take(ep, 10, 105);
	MUST(ibv_resize_cq(cq, 7));
	take(ep, 105, 110);
	CHECK_EQ(ibv_resize_cq(cq, device.limits.max_cqe + 1), EINVAL);
}

TEST(cq, overflow)
{
	struct ibv_cq *cq = cq_create(4);
	struct endpoint *ep = endpoint_connect(
		CONFIG(.recv_cq = cq, .depth = cq->cqe + 1, .impatient = true));

	pile_up(ep, 0, cq->cqe);
	CHECK(stays_quiet(device.context->async_fd));
	pile_up(ep, cq->cqe, cq->cqe + 1);
	if (!is_client)
		expect_event(IBV_EVENT_CQ_ERR, cq);
	take(ep, 0, cq->cqe);
}

TEST(cq, in_use_cannot_be_destroyed)
{
	struct endpoint *ep = endpoint_connect(CONFIG());

	CHECK_EQ(ibv_destroy_cq(ep->recv_cq), EBUSY);
	CHECK_EQ(ibv_dealloc_pd(device.pd), EBUSY);
	expect_delivery(ep, 0, 8);
	peer_sync();
	endpoint_destroy(ep);
	MUST(ibv_dealloc_pd(device.pd));
}
