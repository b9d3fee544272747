// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The ibv_wr_*() calls and extended CQ polling. */
#include "../test.h"

#define SENDS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)

static struct ibv_qp_ex *next_request(struct endpoint *ep, size_t offset)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(ep->qp);

	qp->wr_id = offset;
	qp->wr_flags = IBV_SEND_SIGNALED;
	return qp;
}

static void set_buffer(struct endpoint *ep, size_t offset, size_t length)
{
	ibv_wr_set_sge(ibv_qp_to_qp_ex(ep->qp), ep->mr->lkey,
		       (uintptr_t)ep->data + offset, length);
}

/* Each has 200 bytes, and they lie 1 KiB apart. */
static void prepare_three_sends(struct endpoint *ep)
{
	for (size_t offset = 0; offset < 3 * KIB; offset += KIB) {
		if (is_client)
			fill(ep, offset, 200);
		else
			post_receive(ep, offset, KIB);
	}
}

static void expect_three_sends(struct endpoint *ep)
{
	for (size_t offset = 0; offset < 3 * KIB; offset += KIB) {
		if (is_client) {
			expect_sent(ep, offset);
		} else {
			expect_received(ep, offset, 200);
			expect_data(ep, offset, 200);
		}
	}
}

TEST(extended, sends)
{
	struct endpoint *ep = endpoint_connect(
		CONFIG(.extended_ops = SENDS, .sges = 2, .inline_bytes = 256));
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(ep->qp);
	struct ibv_sge uneven[] = { sge_at(ep, 2 * KIB, 50),
				    sge_at(ep, 2 * KIB + 50, 150) };

	prepare_three_sends(ep);
	if (is_client) {
		ibv_wr_start(qp);
		ibv_wr_send(next_request(ep, 3 * KIB));
		set_buffer(ep, 3 * KIB, 1);
		ibv_wr_abort(qp);

		ibv_wr_start(qp);
		ibv_wr_send(next_request(ep, 0));
		set_buffer(ep, 0, 200);
		ibv_wr_send_imm(next_request(ep, KIB), immediate_for(KIB));
		ibv_wr_set_inline_data(qp, ep->data + KIB, 200);
		memset(ep->data + KIB, BLANK, 200);
		ibv_wr_send(next_request(ep, 2 * KIB));
		ibv_wr_set_sge_list(qp, ARRAY_SIZE(uneven), uneven);
		MUST(ibv_wr_complete(qp));
	}
	expect_three_sends(ep);
}

/* perftest sets the flag for inline data, and a card ignores it beside an SGE. */
TEST(extended, inline_flag_beside_sges)
{
	struct endpoint *ep = endpoint_connect(
		CONFIG(.extended_ops = SENDS, .sges = 2, .inline_bytes = 256));
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(ep->qp);
	struct ibv_sge uneven[] = { sge_at(ep, KIB, 50),
				    sge_at(ep, KIB + 50, 150) };
	struct work work;

	prepare_three_sends(ep);
	if (is_client) {
		ibv_wr_start(qp);
		next_request(ep, 0)->wr_flags |= IBV_SEND_INLINE;
		ibv_wr_send(qp);
		set_buffer(ep, 0, 200);
		next_request(ep, KIB)->wr_flags |= IBV_SEND_INLINE;
		ibv_wr_send(qp);
		ibv_wr_set_sge_list(qp, ARRAY_SIZE(uneven), uneven);
		MUST(ibv_wr_complete(qp));

		step("inline bytes in the slot of an aborted batch");
		ibv_wr_start(qp);
		ibv_wr_send(next_request(ep, 3 * KIB));
		set_buffer(ep, 3 * KIB, 200);
		ibv_wr_abort(qp);
		work_init(&work, ep, IBV_WR_SEND, 2 * KIB, 200);
		work.wr.send_flags |= IBV_SEND_INLINE;
		MUST(try_post(ep, &work.wr));
	}
	expect_three_sends(ep);
}

TEST(extended, one_sided)
{
	struct endpoint *ep = endpoint_connect(
		CONFIG(.extended_ops = IBV_QP_EX_WITH_RDMA_WRITE |
				       IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
				       IBV_QP_EX_WITH_RDMA_READ |
				       IBV_QP_EX_WITH_ATOMIC_WRITE |
				       IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
				       IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD));
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(ep->qp);
	const uint64_t *words = (uint64_t *)ep->data, first = 40;
	const uint64_t remote = ep->remote.memory;
	const uint32_t rkey = ep->remote.rkey;
	const size_t length = 9000;

	if (!is_client) {
		post_receive(ep, 32, 0);
		expect_received(ep, 32, 0);
		expect_data(ep, KIB, length);
		CHECK_EQ(words[0], 7);
		return;
	}
	fill(ep, KIB, length);
	ibv_wr_start(qp);
	ibv_wr_atomic_write(next_request(ep, 0), rkey, remote, &first);
	ibv_wr_atomic_fetch_add(next_request(ep, 8), rkey, remote, 2);
	set_buffer(ep, 8, 8);
	ibv_wr_atomic_cmp_swp(next_request(ep, 16), rkey, remote, first + 2, 7);
	set_buffer(ep, 16, 8);
	ibv_wr_rdma_write(next_request(ep, 24), rkey, remote + KIB);
	set_buffer(ep, KIB, length);
	ibv_wr_rdma_write_imm(next_request(ep, 32), 0, 0, immediate_for(32));
	ibv_wr_rdma_read(next_request(ep, 40), rkey, remote + KIB);
	set_buffer(ep, 16 * KIB, length);
	MUST(ibv_wr_complete(qp));
	for (size_t id = 0; id <= 40; id += 8)
		expect_sent(ep, id);
	CHECK_EQ(words[1], first);
	CHECK_EQ(words[2], first + 2);
	HERE(pattern_check(ep->data + 16 * KIB, length, KIB));
}

TEST(extended, datagram_and_cq_fields)
{
	struct ibv_cq_init_attr_ex cq_attr = {
		.cqe = 15,
		.channel = MADE(ibv_create_comp_channel(device.context)),
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_IMM |
			    IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_SRC_QP,
	};
	struct ibv_cq_ex *cq = MADE(ibv_create_cq_ex(device.context, &cq_attr));
	struct endpoint *ep = endpoint_connect(
		CONFIG(.type = IBV_QPT_UD, .extended_ops = SENDS,
		       .recv_cq = ibv_cq_ex_to_cq(cq)));
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(ep->qp);
	struct ibv_poll_cq_attr poll_attr = {};

	CHECK_EQ(ibv_start_poll(cq, &poll_attr), ENOENT);
	MUST(ibv_req_notify_cq(ep->recv_cq, 0));
	post_receive(ep, KIB, KIB);
	peer_sync();

	fill(ep, 0, 100);
	ibv_wr_start(qp);
	ibv_wr_send_imm(next_request(ep, 0), immediate_for(1));
	ibv_wr_set_ud_addr(qp, ep->ah, ep->remote.qpn, QKEY);
	set_buffer(ep, 0, 100);
	MUST(ibv_wr_complete(qp));
	expect_sent(ep, 0);

	cq_take_event(ep->recv_cq);
	MUST(ibv_start_poll(cq, &poll_attr));
	CHECK_EQ(cq->status, IBV_WC_SUCCESS);
	CHECK_EQ(cq->wr_id, KIB);
	CHECK_EQ(ibv_wc_read_opcode(cq), IBV_WC_RECV);
	CHECK_EQ(ibv_wc_read_byte_len(cq), GRH_BYTES + 100);
	CHECK_EQ(ibv_wc_read_imm_data(cq), immediate_for(1));
	CHECK_EQ(ibv_wc_read_qp_num(cq), ep->qp->qp_num);
	CHECK_EQ(ibv_wc_read_src_qp(cq), ep->remote.qpn);
	ibv_end_poll(cq);
	HERE(pattern_check(ep->data + KIB + GRH_BYTES, 100, 0));
}
