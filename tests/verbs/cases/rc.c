// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reliable connections: how requests are described, ordered and retried. */
#include <stdlib.h>

#include "../test.h"

TEST(rc, inline_data)
{
	static const size_t lengths[] = { 1, 7, 8, 63, 64, 255, 256, 511, 512 };
	struct endpoint *ep = endpoint_connect(CONFIG(.inline_bytes = 512));
	uint8_t unregistered[512];

	/* No receive is posted yet, so what arrives was kept by the queue. */
	for (size_t i = 0; is_client && i < ARRAY_SIZE(lengths); i++) {
		struct work work;

		work_init(&work, ep,
			  i % 2 ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_SEND,
			  i * KIB, lengths[i]);
		work.sge.addr = (uintptr_t)unregistered;
		work.sge.lkey = 0;
		work.wr.send_flags |= IBV_SEND_INLINE;
		pattern_fill(unregistered, lengths[i], i * KIB);
		MUST(try_post(ep, &work.wr));
	}
	peer_sync();
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		step("%zu bytes", lengths[i]);
		if (is_client) {
			expect_sent(ep, i * KIB);
			continue;
		}
		post_receive(ep, i * KIB, KIB);
		expect_received(ep, i * KIB, lengths[i]);
		expect_data(ep, i * KIB, lengths[i]);
	}
}

#define SCATTERED_BYTES ((size_t)30011)
#define SCATTER_SPAN (2 * SCATTERED_BYTES + KIB)

/* Cuts the message into uneven pieces, one empty, that lie in falling order. */
static void scatter(struct endpoint *ep, struct ibv_sge *sges, int count,
		    uint64_t seed)
{
	struct ibv_mr *twin =
		memory_register(ep->data, SCATTER_SPAN, IBV_ACCESS_LOCAL_WRITE);
	size_t left = SCATTERED_BYTES, offset = SCATTER_SPAN;

	for (int i = 0; i < count; i++) {
		size_t length = random_below(&seed, 2 * left / (count - i + 1));

		length = i == 1 ? 0 : i == count - 1 ? left : length;
		left -= length;
		offset -= length + 3;
		sges[i] = sge_at(ep, offset, length);
		if (i % 2)
			sges[i].lkey = twin->lkey;
	}
}

static uint8_t *sge_data(const struct endpoint *ep, const struct ibv_sge *sge)
{
	return ep->data + (sge->addr - (uintptr_t)ep->data);
}

static void check_scattered(struct endpoint *ep, const struct ibv_sge *sges,
			    int count)
{
	uint8_t whole[SCATTERED_BYTES], *at = whole;

	for (int i = 0; i < count; i++) {
		at = mempcpy(at, sge_data(ep, &sges[i]), sges[i].length);
		memset(sge_data(ep, &sges[i]), BLANK, sges[i].length);
	}
	HERE(pattern_check(whole, sizeof(whole), SCATTER_SPAN));
	expect_blank(ep, 0, SCATTER_SPAN);
}

static void post_scattered(struct endpoint *ep, enum ibv_wr_opcode opcode,
			   struct ibv_sge *sges, int count)
{
	struct work work;

	work_init(&work, ep, opcode, SCATTER_SPAN, 0);
	work.wr.sg_list = sges;
	work.wr.num_sge = count;
	MUST(try_post(ep, &work.wr));
	expect_sent(ep, SCATTER_SPAN);
}

TEST(rc, most_sges)
{
	int count = device.limits.max_sge;
	struct ibv_sge *sges = MADE(calloc(count, sizeof(*sges)));
	struct endpoint *ep = endpoint_connect(
		CONFIG(.sges = count, .size = 2 * SCATTER_SPAN));
	uint8_t *at = ep->data + SCATTER_SPAN;

	scatter(ep, sges, count, options.seed + is_client);
	if (!is_client) {
		MUST(try_post_receive(ep, 0, sges, count));
		expect_received(ep, 0, SCATTERED_BYTES);
		check_scattered(ep, sges, count);
		expect_data(ep, SCATTER_SPAN, SCATTERED_BYTES);
		free(sges);
		return;
	}
	fill(ep, SCATTER_SPAN, SCATTERED_BYTES);
	for (int i = 0; i < count; i++) {
		memcpy(sge_data(ep, &sges[i]), at, sges[i].length);
		at += sges[i].length;
	}
	post_scattered(ep, IBV_WR_RDMA_WRITE, sges, count);
	post_scattered(ep, IBV_WR_SEND, sges, count);
	memset(ep->data, BLANK, SCATTER_SPAN);
	post_scattered(ep, IBV_WR_RDMA_READ, sges, count);
	check_scattered(ep, sges, count);
	free(sges);
}

TEST(rc, empty_requests_need_no_key)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND,
		IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_READ,
	};
	struct endpoint *ep = endpoint_connect(CONFIG());

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		struct work work;

		if (is_client) {
			work_init(&work, ep, opcodes[i], i, 0);
			work_aim(&work, 0, 0);
			work.wr.num_sge = 0;
			MUST(try_post(ep, &work.wr));
			expect_sent(ep, i);
		} else if (i < 2) {
			MUST(try_post_receive(ep, i, NULL, 0));
			expect_received(ep, i, 0);
		}
	}
}

/* Many times the queue's depth, so that the silent slots must be reused. */
TEST(rc, unsignalled)
{
	enum {
		CHAIN = 31,
		CHAINS = 16,
		LENGTH = 100
	};
	struct endpoint *ep = endpoint_connect(CONFIG(.depth = CHAIN));
	struct work chain[CHAIN];

	for (size_t n = 0; is_client && n < (size_t)CHAIN * CHAINS; n++) {
		struct work *work = &chain[n % CHAIN];

		fill(ep, n * LENGTH, LENGTH);
		work_init(work, ep, IBV_WR_RDMA_WRITE, n * LENGTH, LENGTH);
		if (n % CHAIN < CHAIN - 1) {
			work->wr.send_flags = 0;
			work->wr.next = &work[1].wr;
		} else {
			MUST(try_post(ep, &chain[0].wr));
			expect_sent(ep, n * LENGTH);
		}
	}
	peer_sync();
	for (size_t n = 0; n < (size_t)CHAIN * CHAINS; n++)
		expect_data(ep, n * LENGTH, LENGTH);
}

TEST(rc, signal_all)
{
	struct endpoint *ep = endpoint_connect(CONFIG(.signal_all = true));
	struct work work;

	work_init(&work, ep, IBV_WR_RDMA_WRITE, is_client, 1);
	work.wr.send_flags = 0;
	MUST(try_post(ep, &work.wr));
	expect_sent(ep, is_client);
}

/* Without the fence, the WRITE would send and destroy what is not yet read. */
TEST(rc, fence)
{
	const size_t length = 512 * KIB, tail = length - KIB;
	struct endpoint *ep = endpoint_connect(CONFIG(.size = 2 * length));
	struct work read, overwrite, copy;

	if (!is_client)
		fill(ep, 0, length);
	peer_sync();
	if (is_client) {
		work_init(&read, ep, IBV_WR_RDMA_READ, 0, length);
		work_init(&copy, ep, IBV_WR_RDMA_WRITE, length, KIB);
		copy.sge = sge_at(ep, tail, KIB);
		copy.wr.send_flags |= IBV_SEND_FENCE;
		work_init(&overwrite, ep, IBV_WR_RDMA_WRITE, tail, KIB);
		overwrite.sge = sge_at(ep, length, KIB);
		read.wr.next = &copy.wr;
		copy.wr.next = &overwrite.wr;
		MUST(try_post(ep, &read.wr));
		expect_sent(ep, 0);
		expect_sent(ep, length);
		expect_sent(ep, tail);
		expect_data(ep, 0, length);
	}
	peer_sync();
	if (!is_client) {
		expect_blank(ep, tail, KIB);
		memcpy(ep->data + tail, ep->data + length, KIB);
		expect_data(ep, 0, length);
	}
}

TEST(rc, later_requests_see_a_write)
{
	const size_t length = 512 * KIB;
	struct endpoint *ep = endpoint_connect(CONFIG(.size = 2 * length));
	struct work read;

	if (!is_client) {
		post_receive(ep, length, 0);
		expect_received(ep, length, 0);
		expect_data(ep, 0, length);
		return;
	}
	fill(ep, 0, length);
	post(ep, IBV_WR_RDMA_WRITE, 0, length);
	work_init(&read, ep, IBV_WR_RDMA_READ, length - KIB, KIB);
	read.sge = sge_at(ep, length, KIB);
	MUST(try_post(ep, &read.wr));
	post(ep, IBV_WR_SEND, length, 0);
	expect_sent(ep, 0);
	expect_sent(ep, length - KIB);
	expect_sent(ep, length);
	CHECK(!memcmp(ep->data + length, ep->data + length - KIB, KIB));
}

/* The client sends while the server is still in @state with no receive. */
static void send_early(enum ibv_qp_state state)
{
	const size_t length = 20 * KIB;
	struct endpoint *ep = endpoint_create(CONFIG());

	endpoint_introduce(ep);
	endpoint_advance(ep, is_client ? IBV_QPS_RTS : state);
	peer_sync();
	if (is_client) {
		fill(ep, 0, length);
		fill(ep, length, length);
		post(ep, IBV_WR_SEND, 0, length);
		post(ep, IBV_WR_RDMA_WRITE_WITH_IMM, length, length);
		expect_no_completion(ep->send_cq);
	}
	peer_sync();
	endpoint_advance(ep, IBV_QPS_RTR);
	for (size_t offset = 0; offset <= length; offset += length) {
		if (is_client) {
			expect_sent(ep, offset);
			continue;
		}
		post_receive(ep, offset, length);
		expect_received(ep, offset, length);
		expect_data(ep, offset, length);
	}
}

TEST(rc, send_waits_for_peer_in_reset)
{
	send_early(IBV_QPS_RESET);
}

TEST(rc, send_waits_for_peer_in_init)
{
	send_early(IBV_QPS_INIT);
}

TEST(rc, send_waits_for_a_receive)
{
	send_early(IBV_QPS_RTS);
}

TEST(rc, rnr_retries_run_out)
{
	struct endpoint *ep = endpoint_connect(CONFIG(.impatient = true));

	if (is_client) {
		post(ep, IBV_WR_SEND, 0, 1);
		expect_completion(ep->send_cq, IBV_WC_RNR_RETRY_EXC_ERR);
	}
	peer_sync();
	CHECK_EQ(qp_state(ep->qp), is_client ? IBV_QPS_ERR : IBV_QPS_RTS);
}

TEST(rc, retries_run_out_when_the_qp_is_gone)
{
	struct endpoint *ep = endpoint_connect(CONFIG(.impatient = true));

	if (!is_client)
		endpoint_destroy(ep);
	peer_sync();
	if (is_client) {
		post(ep, IBV_WR_RDMA_WRITE, 0, 1);
		expect_completion(ep->send_cq, IBV_WC_RETRY_EXC_ERR);
	}
}

TEST(rc, receive_too_short)
{
	const size_t room = 5000;
	struct endpoint *ep = endpoint_connect(CONFIG());

	if (is_client) {
		fill(ep, 0, room + 1);
		post(ep, IBV_WR_SEND, 0, room + 1);
		expect_completion(ep->send_cq, IBV_WC_REM_INV_REQ_ERR);
	} else {
		post_receive(ep, 0, room);
		expect_completion(ep->recv_cq, IBV_WC_LOC_LEN_ERR);
		expect_blank(ep, room, room);
	}
}

TEST(rc, every_path_mtu)
{
	for (int mtu = IBV_MTU_256; mtu <= IBV_MTU_4096; mtu++) {
		step("MTU code %d", mtu);
		expect_delivery(endpoint_connect(CONFIG(.mtu = mtu)), 1, 9000);
	}
}

TEST(rc, ipv6)
{
	device_select_gid(AF_INET6);
	expect_delivery(endpoint_connect(CONFIG()), 0, 9000);
}

TEST(rc, region_with_its_own_addresses)
{
	const size_t offset = 4099, length = 9000;
	const uint64_t iova = 0x7000000 + offset;
	struct endpoint *ep = endpoint_connect(CONFIG());
	struct ibv_mr *mr = MADE(ibv_reg_mr_iova(device.pd, ep->data + offset,
						 length, iova, FULL_ACCESS));
	struct work work;
	uint32_t rkey;

	peer_swap(&mr->rkey, &rkey, sizeof(rkey));
	if (is_client) {
		fill(ep, offset, length);
		work_init(&work, ep, IBV_WR_RDMA_WRITE, offset, length);
		work.sge = (struct ibv_sge){ iova, length, mr->lkey };
		work_aim(&work, iova, rkey);
		MUST(try_post(ep, &work.wr));
		expect_sent(ep, offset);
	}
	peer_sync();
	expect_data(ep, offset, length);
}

/* A lost notification leaves this asleep until the watchdog ends it. */
TEST(rc, ping_pong_on_completion_channels)
{
	struct endpoint *ep = endpoint_connect(CONFIG());

	for (size_t round = 0; round < 400; round++) {
		if (round % 2 == is_client) {
			post(ep, IBV_WR_SEND, round, 8);
			expect_sent(ep, round);
		} else {
			post_receive(ep, round, 8);
			expect_received(ep, round, 8);
		}
	}
}

/* llama.cpp frees its buffers while their receives are still posted. */
TEST(rc, deregistered_receive_is_not_written)
{
	struct endpoint *ep = endpoint_connect(CONFIG());

	if (!is_client) {
		post_receive(ep, 0, KIB);
		MUST(ibv_dereg_mr(ep->mr));
	}
	peer_sync();
	if (is_client) {
		fill(ep, 0, KIB);
		post(ep, IBV_WR_SEND, 0, KIB);
		expect_completion(ep->send_cq, IBV_WC_REM_OP_ERR);
	} else {
		expect_completion(ep->recv_cq, IBV_WC_LOC_PROT_ERR);
		expect_blank(ep, 0, KIB);
	}
}

/* The server's QP believes in another of the client's QPs than the sender. */
TEST(rc, only_the_connected_qp_is_heard)
{
	struct endpoint *ep = endpoint_connect(CONFIG());
	struct endpoint *stranger;

	if (is_client) {
		stranger = endpoint_create(CONFIG(.impatient = true));
		stranger->remote = ep->remote;
		endpoint_advance(stranger, IBV_QPS_RTS);
		fill(stranger, 0, KIB);
		post(stranger, IBV_WR_RDMA_WRITE, 0, KIB);
		CHECK(cq_wait(stranger->send_cq).status != IBV_WC_SUCCESS);
	}
	peer_sync();
	expect_blank(ep, 0, KIB);
	expect_delivery(ep, 0, KIB);
}
