// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Fetch-and-add and compare-and-swap. */
#include "../test.h"

static uint64_t *word_at(const struct endpoint *ep, size_t offset)
{
	return (uint64_t *)(ep->data + offset);
}

/* Works on the server's word at offset 8 and returns what it held. */
static uint64_t atomic(struct endpoint *ep, enum ibv_wr_opcode opcode,
		       uint64_t compare_or_add, uint64_t swap)
{
	struct work work;
	struct ibv_wc wc;

	work_init(&work, ep, opcode, 8, 8);
	work.wr.wr.atomic.compare_add = compare_or_add;
	work.wr.wr.atomic.swap = swap;
	MUST(try_post(ep, &work.wr));
	wc = expect_sent(ep, 8);
	CHECK_EQ(wc.byte_len, 8);
	CHECK_EQ(wc.opcode, opcode == IBV_WR_ATOMIC_CMP_AND_SWP ?
				    IBV_WC_COMP_SWAP :
				    IBV_WC_FETCH_ADD);
	return *word_at(ep, 8);
}

TEST(atomics, values)
{
	const uint64_t first = 0x01020304ffffffff, second = 0xf1e2d3c4b5a69788;
	struct endpoint *ep = endpoint_connect(CONFIG());

	CHECK(device.limits.atomic_cap != IBV_ATOMIC_NONE);
	if (!is_client)
		*word_at(ep, 8) = first;
	peer_sync();
	if (is_client) {
		CHECK_EQ(atomic(ep, IBV_WR_ATOMIC_FETCH_AND_ADD, 2, 0), first);
		CHECK_EQ(atomic(ep, IBV_WR_ATOMIC_CMP_AND_SWP, first, 7),
			 first + 2);
		CHECK_EQ(atomic(ep, IBV_WR_ATOMIC_CMP_AND_SWP, first + 2,
				second),
			 first + 2);
		CHECK_EQ(atomic(ep, IBV_WR_ATOMIC_FETCH_AND_ADD, -1, 0),
			 second);
	}
	peer_sync();
	CHECK_EQ(*word_at(ep, 8), second - !is_client);
	expect_blank(ep, 0, 8);
	expect_blank(ep, 16, 8);
}

/* One QP adds across the cable while the server's own QP adds in loopback. */
TEST(atomics, contended_counter)
{
	enum {
		BURST = 16,
		BURSTS = 20,
		ADDS = BURST * BURSTS
	};
	struct endpoint *remote = endpoint_connect(CONFIG());
	struct endpoint *ep = remote;
	uint64_t sum = 0, other_sum, previous = 0;

	if (!is_client) {
		*word_at(remote, 0) = 1;
		ep = endpoint_create(CONFIG());
		ep->remote = endpoint_address(remote);
		ep->remote.qpn = ep->qp->qp_num;
		endpoint_advance(ep, IBV_QPS_RTS);
	}
	peer_sync();
	for (size_t first = 1; first <= ADDS; first += BURST) {
		for (size_t n = first; n < first + BURST; n++) {
			struct work work;

			work_init(&work, ep, IBV_WR_ATOMIC_FETCH_AND_ADD, 8 * n,
				  8);
			work_aim(&work, ep->remote.memory, ep->remote.rkey);
			MUST(try_post(ep, &work.wr));
		}
		for (size_t n = first; n < first + BURST; n++) {
			expect_sent(ep, 8 * n);
			CHECK(*word_at(ep, 8 * n) > previous);
			previous = *word_at(ep, 8 * n);
			sum += previous;
		}
	}
	peer_swap(&sum, &other_sum, sizeof(sum));
	CHECK_EQ(sum + other_sum, ADDS * (2 * ADDS + 1));
	if (!is_client)
		CHECK_EQ(*word_at(remote, 0), 2 * ADDS + 1);
}

/* ibv_post_send() refuses this itself; the extended call lets it through. */
TEST(atomics, misaligned)
{
	struct endpoint *ep = endpoint_connect(
		CONFIG(.extended_ops = IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD));
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(ep->qp);

	if (is_client) {
		ibv_wr_start(qp);
		qp->wr_flags = IBV_SEND_SIGNALED;
		ibv_wr_atomic_fetch_add(qp, ep->remote.rkey,
					ep->remote.memory + 4, 1);
		ibv_wr_set_sge(qp, ep->mr->lkey, (uintptr_t)ep->data, 8);
		MUST(ibv_wr_complete(qp));
		expect_completion(ep->send_cq, IBV_WC_REM_INV_REQ_ERR);
	}
	peer_sync();
	expect_blank(ep, 0, 16);
}
