// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Each limit that the device reports can be reached and not exceeded. */
#include <stdlib.h>

#include "../test.h"

#define INLINE_LIMIT 512

TEST(limits, are_large_enough)
{
	CHECK(device.limits.max_qp >= 4096);
	CHECK(device.limits.max_qp_wr >= 16384);
	CHECK(device.limits.max_srq_wr >= 16384);
	CHECK(device.limits.max_cqe >= 16384);
	CHECK(device.limits.max_sge >= 16);
	CHECK(device.limits.max_qp_rd_atom >= 128);
	CHECK(device.limits.max_qp_init_rd_atom >= 128);
	CHECK(device.port.max_msg_sz >= 1024 * MIB);
}

static struct ibv_qp *create_qp(struct ibv_cq *cq, struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = cap,
	};

	return ibv_create_qp(device.pd, &attr);
}

static struct ibv_srq *create_srq(uint32_t depth, uint32_t sges)
{
	struct ibv_srq_init_attr attr = { .attr = { depth, sges, 0 } };

	return ibv_create_srq(device.pd, &attr);
}

#define CAP(...) ((struct ibv_qp_cap){ __VA_ARGS__ })

TEST(limits, one_more_is_refused)
{
	const struct ibv_device_attr *most = &device.limits;
	struct ibv_cq *cq = cq_create(1);

	REFUSED(create_qp(cq, CAP(.max_send_wr = most->max_qp_wr + 1)), EINVAL);
	REFUSED(create_qp(cq, CAP(.max_recv_wr = most->max_qp_wr + 1)), EINVAL);
	REFUSED(create_qp(cq, CAP(.max_send_wr = UINT32_MAX)), EINVAL);
	REFUSED(create_qp(cq, CAP(.max_send_sge = most->max_sge + 1)), EINVAL);
	REFUSED(create_qp(cq, CAP(.max_recv_sge = most->max_sge + 1)), EINVAL);
	REFUSED(create_qp(cq, CAP(.max_inline_data = INLINE_LIMIT + 1)),
		EINVAL);
	REFUSED(create_srq(most->max_srq_wr + 1, 1), EINVAL);
	REFUSED(create_srq(1, most->max_srq_sge + 1), EINVAL);
	REFUSED(ibv_create_cq(device.context, most->max_cqe + 1, NULL, NULL, 0),
		EINVAL);
}

TEST(limits, largest_queues)
{
	const struct ibv_device_attr *most = &device.limits;
	struct ibv_cq *cq = cq_create(most->max_cqe);

	CHECK(cq->cqe >= most->max_cqe);
	MADE(create_srq(most->max_srq_wr, 1));
	MADE(create_srq(1, most->max_srq_sge));
}

TEST(limits, full_queues)
{
	size_t depth = device.limits.max_qp_wr;
	struct endpoint *ep =
		endpoint_connect(CONFIG(.depth = depth, .size = depth + 1));
	struct work *chain = MADE(calloc(depth + 1, sizeof(*chain)));
	struct ibv_send_wr *bad = NULL;

	CHECK_EQ(ep->cap.max_send_wr, depth);
	CHECK_EQ(ep->cap.max_recv_wr, depth);
	if (is_client) {
		fill(ep, 0, depth);
		for (size_t n = 0; n <= depth; n++) {
			work_init(&chain[n], ep, IBV_WR_SEND, n, 1);
			chain[n].wr.next = n < depth ? &chain[n + 1].wr : NULL;
		}
	} else {
		for (size_t n = 0; n < depth; n++)
			post_receive(ep, n, 1);
		CHECK_EQ(try_post_receive(ep, 0, NULL, 0), ENOMEM);
	}
	peer_sync();
	if (is_client) {
		/* The doorbell rings only after the whole list. */
		CHECK_EQ(ibv_post_send(ep->qp, &chain[0].wr, &bad), ENOMEM);
		CHECK(bad == &chain[depth].wr);
	}
	for (size_t n = 0; n < depth; n++) {
		if (is_client)
			expect_sent(ep, n);
		else
			expect_received(ep, n, 1);
	}
	expect_data(ep, 0, depth);
	free(chain);
}

static void read_many(int count, uint8_t in_flight)
{
	const size_t length = 5000;
	struct endpoint *ep =
		endpoint_connect(CONFIG(.reads = in_flight, .depth = count,
					.size = count * length));

	for (int n = 0; !is_client && n < count; n++)
		fill(ep, n * length, length);
	peer_sync();
	for (int n = 0; is_client && n < count; n++)
		post(ep, IBV_WR_RDMA_READ, n * length, length);
	for (int n = 0; is_client && n < count; n++) {
		expect_sent(ep, n * length);
		expect_data(ep, n * length, length);
	}
}

TEST(limits, reads_in_flight)
{
	int most = device.limits.max_qp_rd_atom;
	struct endpoint_config greedy = { .reads = most + 1 };
	struct endpoint *ep = endpoint_create(CONFIG());

	endpoint_introduce(ep);
	endpoint_advance(ep, IBV_QPS_INIT);
	CHECK_EQ(qp_to_rtr(ep->qp, &greedy, &ep->remote), EINVAL);
	endpoint_advance(ep, IBV_QPS_RTR);
	CHECK_EQ(qp_to_rts(ep->qp, &greedy), EINVAL);
	read_many(2 * most, most);
	step("more READs than allowed wait their turn");
	read_many(16, 1);
}

TEST(limits, message_too_long)
{
	enum {
		SGES = 16
	};
	size_t piece = device.port.max_msg_sz / SGES;
	struct endpoint *ep = endpoint_connect(
		CONFIG(.sges = SGES, .size = is_client ? piece + 1 : KIB));
	struct ibv_sge sges[SGES];
	struct work work;

	if (!is_client)
		return;
	for (size_t i = 0; i < SGES; i++)
		sges[i] = sge_at(ep, 0, piece + (i == 0));
	work_init(&work, ep, IBV_WR_SEND, 0, 0);
	work.wr.sg_list = sges;
	work.wr.num_sge = SGES;
	MUST(try_post(ep, &work.wr));
	expect_completion(ep->send_cq, IBV_WC_LOC_LEN_ERR);
}

/* Connects @count QPs and has each of them write one word. */
static void use_many_qps(size_t count)
{
	enum {
		BATCH = 256
	};
	struct endpoint *ep = endpoint_connect(
		CONFIG(.depth = BATCH, .size = count * sizeof(uint64_t)));

	for (size_t first = 0; first < count; first += BATCH) {
		size_t batch = count - first < BATCH ? count - first : BATCH;
		uint32_t mine[BATCH], theirs[BATCH];
		struct ibv_qp *qps[BATCH];

		step("QPs from %zu", first);
		for (size_t i = 0; i < batch; i++) {
			qps[i] = MADE(
				create_qp(ep->send_cq, CAP(.max_send_wr = 1,
							   .max_send_sge = 1)));
			mine[i] = qps[i]->qp_num;
			qp_init(qps[i], &ep->config);
		}
		peer_swap(mine, theirs, batch * sizeof(*mine));
		for (size_t i = 0; i < batch; i++) {
			ep->remote.qpn = theirs[i];
			MUST(qp_to_rtr(qps[i], &ep->config, &ep->remote));
		}
		peer_sync();
		for (size_t i = 0; is_client && i < batch; i++) {
			MUST(qp_to_rts(qps[i], &ep->config));
			ep->qp = qps[i];
			fill(ep, 8 * (first + i), 8);
			post(ep, IBV_WR_RDMA_WRITE, 8 * (first + i), 8);
		}
		for (size_t i = 0; is_client && i < batch; i++)
			expect_completion(ep->send_cq, IBV_WC_SUCCESS);
	}
	peer_sync();
	for (size_t n = 0; n < count; n++)
		expect_data(ep, 8 * n, 8);
}

TEST(limits, 4096_qps)
{
	use_many_qps(4096);
}

/* These use up a whole device, so each side needs a host of its own. */
TEST(exhaust, qps)
{
	/* It makes one QP more than it is asked to. */
	use_many_qps(device.limits.max_qp - 1);
	REFUSED(create_qp(cq_create(1), CAP()), ENOMEM);
}

static void exhaust(void *(*create)(void), int limit)
{
	/* The kernel's own clients and this test hold a few of each kind. */
	const int held_by_others = 4;
	int count = 0;

	while (count <= limit && create())
		if (++count % 256 == 0)
			step("%d of %d", count, limit);
	step("after %d of %d", count, limit);
	CHECK(count <= limit && count >= limit - held_by_others);
	CHECK_EQ(errno, ENOMEM);
}

static void *one_pd(void)
{
	return ibv_alloc_pd(device.context);
}

static void *one_cq(void)
{
	return ibv_create_cq(device.context, 1, NULL, NULL, 0);
}

static void *one_srq(void)
{
	return create_srq(1, 1);
}

static void *one_mr(void)
{
	static char byte;

	return ibv_reg_mr(device.pd, &byte, 1, 0);
}

static void *one_mw(void)
{
	return ibv_alloc_mw(device.pd, IBV_MW_TYPE_1);
}

static void *one_ah(void)
{
	struct ibv_ah_attr path = device_path_to(&device.gid);

	return ibv_create_ah(device.pd, &path);
}

#define EXHAUST(kind)                                          \
	TEST(exhaust, kind##s)                                 \
	{                                                      \
		exhaust(one_##kind, device.limits.max_##kind); \
	}

EXHAUST(pd)
EXHAUST(cq)
EXHAUST(srq)
EXHAUST(mr)
EXHAUST(mw)
EXHAUST(ah)
