// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* ibv_post_send() and ibv_bind_mw(). */

#include "slot.h"

static int write_target(const struct tbv_qp *qp, struct rxe_send_wqe *wqe,
			const struct ibv_send_wr *wr)
{
	if (qp->verbs.qp.qp_type == IBV_QPT_UD)
		return tbv_slot_address(wqe, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
					wr->wr.ud.remote_qkey);
	switch (wr->opcode) {
	case IBV_WR_SEND:
	case IBV_WR_SEND_WITH_IMM:
	case IBV_WR_SEND_WITH_INV:
	case IBV_WR_LOCAL_INV:
		return 0;
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
	case IBV_WR_RDMA_READ:
	case IBV_WR_ATOMIC_WRITE:
		tbv_slot_aim(wqe, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		return 0;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		tbv_slot_aim_atomic(wqe, wr->wr.atomic.rkey,
				    wr->wr.atomic.remote_addr,
				    wr->wr.atomic.compare_add,
				    wr->wr.atomic.swap);
		return 0;
	case IBV_WR_BIND_MW:
		tbv_slot_bind(wqe, wr->bind_mw.mw, wr->bind_mw.rkey,
			      &wr->bind_mw.bind_info);
		return 0;
	default:
		return EINVAL;
	}
}

static int write_data(const struct tbv_qp *qp, struct rxe_send_wqe *wqe,
		      const struct ibv_send_wr *wr)
{
	int err = 0;

	if (!(wr->send_flags & IBV_SEND_INLINE))
		return tbv_slot_set_sges(qp, wqe, wr->sg_list, wr->num_sge);
	for (int i = 0; !err && i < wr->num_sge; i++)
		err = tbv_slot_append(qp, wqe,
				      (void *)(uintptr_t)wr->sg_list[i].addr,
				      wr->sg_list[i].length);
	return err;
}

static int write_request(struct tbv_qp *qp, uint32_t index,
			 const struct ibv_send_wr *wr)
{
	struct rxe_send_wqe *wqe = tbv_ring_claim(&qp->sq, index);

	if ((uint32_t)wr->num_sge > qp->cap.max_send_sge)
		return EINVAL;
	if (!wqe)
		return ENOMEM;
	tbv_slot_init(wqe, wr->wr_id, wr->opcode, wr->send_flags);
	wqe->wr.ex.imm_data = wr->imm_data;
	return write_target(qp, wqe, wr) ?: write_data(qp, wqe, wr);
}

static int post_send(struct ibv_qp *ibqp, struct ibv_send_wr *first,
		     struct ibv_send_wr **bad_wr)
{
	struct tbv_qp *qp = to_qp(ibqp);
	struct ibv_send_wr *wr = first;
	int err = tbv_send_start(qp), refusal;
	uint32_t end = qp->sq.index;

	while (!err && wr) {
		err = write_request(qp, end, wr);
		if (err)
			break;
		end = tbv_ring_next(&qp->sq, end);
		wr = wr->next;
	}
	refusal = tbv_send_finish(qp, end);
	if (refusal || err)
		*bad_wr = refusal ? first : wr;
	return refusal ?: err;
}

static int bind_mw(struct ibv_qp *ibqp, struct ibv_mw *window,
		   struct ibv_mw_bind *bind)
{
	struct ibv_send_wr *bad_wr, wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw = { window, ibv_inc_rkey(window->rkey),
			     bind->bind_info },
	};
	int err = post_send(ibqp, &wr, &bad_wr);

	if (!err)
		window->rkey = wr.bind_mw.rkey;
	return err;
}

const struct verbs_context_ops tbv_send_ops = {
	.bind_mw = bind_mw,
	.post_send = post_send,
};
