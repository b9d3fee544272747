// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A request belongs to one connection: PSNs, resets and outages. */
#include <stdlib.h>

#include "../test.h"

#define LENGTH 64
#define WRITTEN_AT 4096
#define BULK (4 * MIB)

static void connect_alone(struct endpoint *ep)
{
	MUST(qp_move(ep->qp, IBV_QPS_RESET));
	endpoint_advance(ep, IBV_QPS_RTS);
}

TEST(reconnect, wrong_psn_is_refused)
{
	struct endpoint *ep = endpoint_connect(
		CONFIG(.impatient = true, .send_psn = 1, .receive_psn = 2));
	long long before = device_counter("drop_wrong_psn");

	peer_sync();
	if (is_client) {
		fill(ep, 0, LENGTH);
		post(ep, IBV_WR_RDMA_WRITE, 0, LENGTH);
		expect_completion(ep->send_cq, IBV_WC_RETRY_EXC_ERR);
	}
	peer_sync();
	if (!is_client) {
		expect_blank(ep, 0, LENGTH);
		CHECK(options.loopback ||
		      device_counter("drop_wrong_psn") > before);
	}
	/* A PSN has 24 bits, and programs pass more. */
	ep->config.send_psn = 0xff000002;
	endpoint_reconnect(ep);
	expect_delivery(ep, 0, LENGTH);
}

/* The sender still retries when the receiver is connected anew. */
TEST(reconnect, old_requests_stay_out)
{
	struct endpoint *ep = endpoint_connect(CONFIG(.impatient = true));

	for (uint32_t new_psn = 0; new_psn < 2; new_psn++) {
		ep->config.impatient = false;
		ep->config.timeout = 10;
		endpoint_reconnect(ep);
		expect_delivery(ep, 0, LENGTH);
		if (is_client) {
			fill(ep, WRITTEN_AT, LENGTH);
			post(ep, IBV_WR_SEND, 0, LENGTH);
			post(ep, IBV_WR_RDMA_WRITE, WRITTEN_AT, LENGTH);
		}
		peer_sync();
		ep->config.send_psn = new_psn;
		ep->config.receive_psn = new_psn;
		if (is_client) {
			expect_completion(ep->send_cq, IBV_WC_RETRY_EXC_ERR);
			expect_completion(ep->send_cq, IBV_WC_WR_FLUSH_ERR);
		} else {
			connect_alone(ep);
			post_receive(ep, 0, LENGTH);
		}
		peer_sync();
		if (!is_client) {
			expect_no_completion(ep->recv_cq);
			expect_blank(ep, WRITTEN_AT, LENGTH);
		}
	}
}

TEST(reconnect, after_reads_were_given_up)
{
	struct endpoint *ep =
		endpoint_connect(CONFIG(.impatient = true, .size = BULK));
	struct ibv_wc wc;

	if (is_client) {
		for (int i = 0; i < 16; i++)
			post(ep, IBV_WR_RDMA_READ, 0, i ? BULK : LENGTH);
		expect_sent(ep, 0);
		connect_alone(ep);
		while (ibv_poll_cq(ep->send_cq, 1, &wc))
			;
		post(ep, IBV_WR_RDMA_WRITE, 0, LENGTH);
		expect_sent(ep, 0);
	}
	peer_sync();
	if (!is_client)
		MUST(ibv_destroy_qp(ep->qp));
	peer_sync();
	if (is_client) {
		post(ep, IBV_WR_RDMA_WRITE, 0, LENGTH);
		expect_completion(ep->send_cq, IBV_WC_RETRY_EXC_ERR);
	}
}

static void lose_all_frames(bool lose)
{
	/* NOLINTNEXTLINE(cert-env33-c): the lab's own command, from the PATH */
	CHECK(!system(lose ? "labctl set loss=1" : "labctl set loss=0"));
}

/* For the lab alone. The receiver stays as it is, and would take them. */
TEST(outage, requests_end_with_their_qp)
{
	struct endpoint *reset = endpoint_connect(CONFIG());
	struct endpoint *destroyed = endpoint_connect(CONFIG());
	struct endpoint *completed =
		endpoint_connect(CONFIG(.type = IBV_QPT_UC));

	expect_delivery(reset, 0, LENGTH);
	expect_delivery(destroyed, 0, LENGTH);
	if (!is_client) {
		post_receive(completed, 0, LENGTH);
		peer_sync();
		/* The link is ordered, so the two WRITEs have come by now. */
		expect_received(completed, 0, LENGTH);
		expect_data(completed, 0, LENGTH);
		expect_blank(reset, WRITTEN_AT, LENGTH);
		expect_blank(destroyed, WRITTEN_AT, LENGTH);
		return;
	}
	fill(reset, WRITTEN_AT, LENGTH);
	fill(destroyed, WRITTEN_AT, LENGTH);
	fill(completed, 0, LENGTH);
	peer_sync();
	lose_all_frames(true);
	post(reset, IBV_WR_RDMA_WRITE, WRITTEN_AT, LENGTH);
	post(destroyed, IBV_WR_RDMA_WRITE, WRITTEN_AT, LENGTH);
	post(completed, IBV_WR_SEND, 0, LENGTH);
	expect_sent(completed, 0);
	MUST(qp_move(reset->qp, IBV_QPS_RESET));
	endpoint_destroy(destroyed);
	endpoint_destroy(completed);
	lose_all_frames(false);
}
