// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The states of a QP, and the events that go with them. */
#include "../test.h"

static void expect_flushed(struct ibv_cq *cq, size_t first, size_t last)
{
	for (size_t id = first; id < last; id++)
		CHECK_EQ(expect_completion(cq, IBV_WC_WR_FLUSH_ERR).wr_id, id);
}

TEST(states, illegal_moves_are_refused)
{
	struct endpoint *ep = endpoint_create(CONFIG());

	endpoint_introduce(ep);
	CHECK_EQ(qp_state(ep->qp), IBV_QPS_RESET);
	CHECK_EQ(qp_to_rtr(ep->qp, &ep->config, &ep->remote), EINVAL);
	endpoint_advance(ep, IBV_QPS_INIT);
	CHECK_EQ(qp_to_rts(ep->qp, &ep->config), EINVAL);
	CHECK_EQ(qp_move(ep->qp, IBV_QPS_RTR), EINVAL);
	CHECK_EQ(qp_state(ep->qp), IBV_QPS_INIT);
	endpoint_advance(ep, IBV_QPS_RTR);
	CHECK_EQ(qp_move(ep->qp, IBV_QPS_SQD), EINVAL);
	endpoint_advance(ep, IBV_QPS_RTS);
	CHECK_EQ(qp_move(ep->qp, IBV_QPS_SQE), EINVAL);
	expect_delivery(ep, 0, 8);
	peer_sync();
	MUST(qp_move(ep->qp, IBV_QPS_ERR));
	CHECK_EQ(qp_move(ep->qp, IBV_QPS_RTS), EINVAL);
}

TEST(states, send_before_rts_is_refused)
{
	for (int state = IBV_QPS_RESET; state < IBV_QPS_RTS; state++) {
		struct endpoint *ep = endpoint_create(CONFIG());
		struct work work;

		step("state %d", state);
		endpoint_introduce(ep);
		endpoint_advance(ep, state);
		work_init(&work, ep, IBV_WR_RDMA_WRITE, KIB, 8);
		CHECK_EQ(try_post(ep, &work.wr), EINVAL);
		/* What was refused must not be sent later. */
		endpoint_advance(ep, IBV_QPS_RTS);
		expect_delivery(ep, 0, 8);
	}
}

TEST(states, query_returns_what_was_set)
{
	struct endpoint *ep = endpoint_connect(
		CONFIG(.mtu = IBV_MTU_1024, .reads = 4, .depth = 100, .sges = 3,
		       .inline_bytes = 100, .signal_all = true));
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	MUST(ibv_query_qp(ep->qp, &attr, IBV_QP_DEST_QPN * 2 - 1, &init));
	CHECK_EQ(attr.qp_state, IBV_QPS_RTS);
	CHECK_EQ(attr.path_mtu, IBV_MTU_1024);
	CHECK_EQ(attr.dest_qp_num, ep->remote.qpn);
	CHECK_EQ(attr.qp_access_flags, REMOTE_ACCESS);
	CHECK_EQ(attr.max_rd_atomic, 4);
	CHECK_EQ(attr.max_dest_rd_atomic, 4);
	CHECK_EQ(attr.rnr_retry, 7);
	CHECK_EQ(attr.port_num, PORT);
	CHECK(!memcmp(attr.ah_attr.grh.dgid.raw, ep->remote.gid.raw, 16));
	CHECK(!memcmp(&init.cap, &ep->cap, sizeof(ep->cap)));
	CHECK(init.cap.max_send_wr >= 100 && init.cap.max_recv_wr >= 100);
	CHECK(init.cap.max_send_sge >= 3 && init.cap.max_recv_sge >= 3);
	CHECK(init.cap.max_inline_data >= 100);
	CHECK(init.sq_sig_all);
}

TEST(states, receives_in_rtr_and_says_so)
{
	struct endpoint *ep = endpoint_create(CONFIG());

	endpoint_introduce(ep);
	endpoint_advance(ep, IBV_QPS_INIT);
	post_receive(ep, 0, 8);
	endpoint_advance(ep, is_client ? IBV_QPS_RTS : IBV_QPS_RTR);
	if (is_client) {
		post(ep, IBV_WR_SEND, 0, 8);
		expect_sent(ep, 0);
	} else {
		expect_received(ep, 0, 8);
		expect_event(IBV_EVENT_COMM_EST, ep->qp);
	}
}

TEST(states, error_flushes_in_order)
{
	struct endpoint *ep = endpoint_connect(CONFIG());

	for (size_t id = 0; id < 4; id++) {
		if (is_client)
			post(ep, IBV_WR_SEND, id, 8);
	}
	if (!is_client)
		peer_sync();
	for (size_t id = 0; id < 4; id++)
		post_receive(ep, id, 8);
	MUST(qp_move(ep->qp, IBV_QPS_ERR));
	if (is_client) {
		expect_flushed(ep->send_cq, 0, 4);
		peer_sync();
	}
	expect_flushed(ep->recv_cq, 0, 4);

	step("posting in the error state");
	post(ep, IBV_WR_SEND, 4, 8);
	expect_flushed(ep->send_cq, 4, 5);
	post_receive(ep, 4, 8);
	expect_flushed(ep->recv_cq, 4, 5);
}

TEST(states, reset_forgets_requests)
{
	struct endpoint *ep = endpoint_connect(CONFIG());

	expect_delivery(ep, 0, 9000);
	if (is_client) {
		post(ep, IBV_WR_SEND, KIB, 8);
		post_receive(ep, KIB, 8);
	}
	endpoint_reconnect(ep);
	expect_delivery(ep, 1, 9000);
	is_client = !is_client;
	expect_delivery(ep, 2, 9000);
}

TEST(states, send_queue_drain)
{
	struct endpoint *ep = endpoint_connect(CONFIG());
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_SQD,
		.en_sqd_async_notify = 1,
	};

	/* This one has begun, and cannot end until there is a receive. */
	if (is_client) {
		post(ep, IBV_WR_SEND, 0, 8);
		expect_no_completion(ep->send_cq);
		MUST(ibv_modify_qp(ep->qp, &attr,
				   IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
		post(ep, IBV_WR_SEND, 8, 8);
		CHECK(stays_quiet(device.context->async_fd));
	}
	peer_sync();
	if (is_client) {
		expect_sent(ep, 0);
		expect_event(IBV_EVENT_SQ_DRAINED, ep->qp);
		CHECK_EQ(qp_state(ep->qp), IBV_QPS_SQD);
		post_receive(ep, KIB, 8);
		expect_received(ep, KIB, 8);
	} else {
		post_receive(ep, 0, 8);
		post_receive(ep, 8, 8);
		expect_received(ep, 0, 8);
		post(ep, IBV_WR_SEND, KIB, 8);
		expect_sent(ep, KIB);
		expect_no_completion(ep->recv_cq);
	}
	peer_sync();
	if (is_client) {
		MUST(qp_move(ep->qp, IBV_QPS_RTS));
		expect_sent(ep, 8);
	} else {
		expect_received(ep, 8, 8);
	}
}

/* On unreliable QPs a bad request stops the send queue only. */
static void send_queue_error(enum ibv_qp_type type)
{
	struct endpoint *ep = endpoint_connect(CONFIG(.type = type));
	struct work work;

	if (!is_client) {
		work_init(&work, ep, IBV_WR_SEND, 0, 8);
		work.sge.lkey ^= 0x100;
		MUST(try_post(ep, &work.wr));
		expect_completion(ep->send_cq, IBV_WC_LOC_PROT_ERR);
		CHECK_EQ(qp_state(ep->qp), IBV_QPS_SQE);
		post(ep, IBV_WR_SEND, 1, 8);
		expect_flushed(ep->send_cq, 1, 2);
	}
	expect_delivery(ep, 0, 100);
	if (!is_client)
		MUST(qp_move(ep->qp, IBV_QPS_RTS));
	is_client = !is_client;
	expect_delivery(ep, 1, 100);
}

TEST(states, send_queue_error_on_uc)
{
	send_queue_error(IBV_QPT_UC);
}

TEST(states, send_queue_error_on_ud)
{
	send_queue_error(IBV_QPT_UD);
}

/* What was in flight when a QP went must not reach the QPs that follow. */
TEST(states, destroy_in_mid_transfer)
{
	const size_t length = 512 * KIB;

	for (size_t round = 0; round < 8; round++) {
		struct endpoint *ep = endpoint_connect(CONFIG(.size = length));

		step("round %zu", round);
		expect_delivery(ep, round, KIB);
		peer_sync();
		post(ep, round % 2 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, 0,
		     length);
		endpoint_destroy(ep);
	}
}
