// SPDX-License-Identifier: GPL-2.0-only
/*
 * Posting. A process writes the slots itself and only rings a doorbell. The
 * kernel's requests are written here in the same form, so one reader serves both.
 */

#include "kernel/verbs/doorbell.h"
#include "kernel/verbs/verbs.h"

void tbv_ring_doorbell(struct tbv_vqp *qp)
{
	struct tbv_channel *channel;

	local_bh_disable();
	channel = tbv_qp_kick(&qp->core);
	if (channel) {
		if (!qp->core.actor.privileged)
			tbv_cores_note_program(&to_napi(channel)->cores);
		tbv_napi_send(channel);
		tbv_doorbell_offer(channel, qp);
	} else if (READ_ONCE(qp->core.state) == TBV_QP_ERROR) {
		tbv_qp_flush(&qp->core);
	}
	local_bh_enable();
}

static bool has_requests(struct tbv_vqp *qp)
{
	bool any;

	local_bh_disable();
	tbv_qp_lock(&qp->core);
	any = tbv_queue_posted(&qp->sq) ||
	      (qp->rq.queue.shared && tbv_queue_posted(&qp->rq.queue));
	tbv_qp_unlock(&qp->core);
	local_bh_enable();
	return any;
}

/* Fails a QP that is in use, and flushes all that it has been given so far. */
void tbv_flush_posted(struct tbv_vqp *qp)
{
	const struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	if (READ_ONCE(qp->core.state) == TBV_QP_RESET)
		return;
	tbv_qp_modify(qp, &attr, IB_QP_STATE);
	/* Each turn flushes some, and a process could post for ever. */
	for (u32 turn = 0; turn < 2 * TBV_MAX_WR && has_requests(qp); turn++) {
		tbv_ring_doorbell(qp);
		cond_resched();
	}
}

static int write_target(struct ib_device *ibdev, struct rxe_send_wr *to,
			const struct ib_send_wr *wr, bool datagram)
{
	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
		if (datagram) {
			to->wr.ud.remote_qpn = ud_wr(wr)->remote_qpn;
			to->wr.ud.remote_qkey = ud_wr(wr)->remote_qkey;
			to->wr.ud.ah_num = to_ah(ud_wr(wr)->ah)->number;
		}
		return 0;
	case IB_WR_SEND_WITH_INV:
	case IB_WR_LOCAL_INV:
		return 0;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
		to->wr.rdma.remote_addr = rdma_wr(wr)->remote_addr;
		to->wr.rdma.rkey = rdma_wr(wr)->rkey;
		return 0;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		to->wr.atomic.remote_addr = atomic_wr(wr)->remote_addr;
		to->wr.atomic.compare_add = atomic_wr(wr)->compare_add;
		to->wr.atomic.swap = atomic_wr(wr)->swap;
		to->wr.atomic.rkey = atomic_wr(wr)->rkey;
		return 0;
	case IB_WR_REG_MR:
		/* Named by its key, so that no slot ever holds a pointer. */
		to->wr.mw.addr = reg_wr(wr)->mr->iova;
		to->wr.mw.length = reg_wr(wr)->mr->length;
		to->wr.mw.rkey = reg_wr(wr)->key;
		to->wr.mw.access = reg_wr(wr)->access;
		return 0;
	default:
		return tbv_refuse(ibdev, -EOPNOTSUPP,
				  "the opcode %d is not supported", wr->opcode);
	}
}

static int write_data(const struct tbv_vqp *qp, struct rxe_send_wqe *wqe,
		      const struct ib_send_wr *wr)
{
	u8 *data = (u8 *)(wqe + 1);

	if ((u32)wr->num_sge > qp->cap.max_send_sge)
		return tbv_refuse(qp->ibqp->device, -EINVAL,
				  "a send has %d SGEs, above %u", wr->num_sge,
				  qp->cap.max_send_sge);
	if (!(wr->send_flags & IB_SEND_INLINE)) {
		wqe->dma.num_sge = wr->num_sge;
		memcpy(data, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
		return 0;
	}
	for (int i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > qp->cap.max_inline_data - wqe->dma.length)
			return tbv_refuse(
				qp->ibqp->device, -EINVAL,
				"a send has more than %u inline bytes",
				qp->cap.max_inline_data);
		memcpy(data + wqe->dma.length, (void *)(uintptr_t)sge->addr,
		       sge->length);
		wqe->dma.length += sge->length;
	}
	return 0;
}

static int post_one(struct tbv_vqp *qp, const struct ib_send_wr *wr)
{
	u32 index = tbv_queue_producer(&qp->sq);
	struct rxe_send_wqe *wqe = tbv_queue_slot(&qp->sq, index);
	int err;

	lockdep_assert_held(&qp->post_lock);
	if (tbv_queue_is_full(&qp->sq, index))
		return tbv_refuse(qp->ibqp->device, -ENOMEM,
				  "the send queue of QP %u is full",
				  qp->ibqp->qp_num);
	memset(wqe, 0, sizeof(*wqe));
	wqe->wr.wr_id = wr->wr_id;
	wqe->wr.opcode = wr->opcode;
	wqe->wr.send_flags = wr->send_flags;
	wqe->wr.ex.imm_data = wr->ex.imm_data;
	err = write_target(qp->ibqp->device, &wqe->wr, wr,
			   qp->core.type == TBV_QP_UD);
	/* Local requests leave their list unset. */
	if (!err && wr->opcode != IB_WR_REG_MR && wr->opcode != IB_WR_LOCAL_INV)
		err = write_data(qp, wqe, wr);
	if (!err)
		tbv_queue_produced(&qp->sq, index);
	return err;
}

static int post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr)
{
	struct tbv_vqp *qp = to_qp(ibqp);
	int err = READ_ONCE(qp->core.state) < TBV_QP_RTS ? -EINVAL : 0;
	unsigned long flags;

	if (unlikely(err))
		ibdev_dbg(ibqp->device, "QP %u cannot send before RTS\n",
			  ibqp->qp_num);
	if (!qp->core.actor.privileged) {
		*bad_wr = wr;
		tbv_ring_doorbell(qp);
		if (unlikely(wr))
			return tbv_refuse(
				ibqp->device, -EOPNOTSUPP,
				"a process must write its sends into the mapped queue");
		return err;
	}

	spin_lock_irqsave(&qp->post_lock, flags);
	while (!err && wr) {
		err = post_one(qp, wr);
		if (!err)
			wr = wr->next;
	}
	spin_unlock_irqrestore(&qp->post_lock, flags);
	if (err)
		*bad_wr = wr;
	queue_work(system_bh_wq, &qp->doorbell);
	return err;
}

static int post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
	struct tbv_vqp *qp = to_qp(ibqp);
	int err;

	if (ibqp->srq || READ_ONCE(qp->core.state) == TBV_QP_RESET) {
		*bad_wr = wr;
		return tbv_refuse(
			ibqp->device, -EINVAL,
			"QP %u has an SRQ or is in RESET, and takes no receive",
			ibqp->qp_num);
	}
	err = tbv_rq_post(ibqp->device, &qp->rq, wr, bad_wr);
	/* One that races with the error is left to sweep.c. */
	if (READ_ONCE(qp->core.state) == TBV_QP_ERROR)
		queue_work(system_bh_wq, &qp->doorbell);
	return err;
}

const struct ib_device_ops tbv_post_ops = {
	.post_recv = post_recv,
	.post_send = post_send,
};
