// SPDX-License-Identifier: GPL-2.0-only
/*
 * Send queues. A process writes the slots itself and rings a doorbell. The
 * kernel's requests are written in the same form, so one reader serves both.
 */

#include "kernel/link/napi.h"
#include "kernel/verbs/verbs.h"

/* The form of wr.flush, which older kernels' headers lack. */
struct tbv_flush_fields {
	u64 remote_addr;
	u32 length;
	u32 rkey;
	u8 type;
	u8 level;
};

#define FLUSH_WHOLE_REGION 1
#define FLUSH_TYPE_SHIFT 8

/* The smallest slot, of 256 bytes, has room for these in its last cache line. */
#define MARKED_SGES 3
static_assert(sizeof(struct rxe_send_wqe) +
		      MARKED_SGES * sizeof(struct rxe_sge) ==
	      256);

static bool read_opcode(struct tbv_send *send, const struct rxe_send_wr *wr)
{
	switch (wr->opcode) {
	case IB_WR_SEND_WITH_IMM:
	case IB_WR_RDMA_WRITE_WITH_IMM:
		send->flags |= TBV_WORK_IMMEDIATE;
		send->immediate = be32_to_cpu(wr->ex.imm_data);
		send->op = wr->opcode == IB_WR_SEND_WITH_IMM ? TBV_OP_SEND :
							       TBV_OP_WRITE;
		return true;
	case IB_WR_SEND_WITH_INV:
		send->flags |= TBV_WORK_INVALIDATE;
		send->immediate = wr->ex.invalidate_rkey;
		fallthrough;
	case IB_WR_SEND:
		send->op = TBV_OP_SEND;
		return true;
	case IB_WR_RDMA_WRITE:
		send->op = TBV_OP_WRITE;
		return true;
	case IB_WR_RDMA_READ:
		send->op = TBV_OP_READ;
		return true;
	case IB_WR_ATOMIC_CMP_AND_SWP:
		send->op = TBV_OP_COMPARE_SWAP;
		return true;
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		send->op = TBV_OP_FETCH_ADD;
		return true;
	case TBV_WR_ATOMIC_WRITE:
		send->op = TBV_OP_ATOMIC_WRITE;
		return true;
	case TBV_WR_FLUSH:
		send->op = TBV_OP_FLUSH;
		return true;
	case IB_WR_LOCAL_INV:
		send->op = TBV_OP_INVALIDATE;
		send->immediate = wr->ex.invalidate_rkey;
		return true;
	case IB_WR_BIND_MW:
		send->op = TBV_OP_BIND;
		return true;
	case IB_WR_REG_MR:
		send->op = TBV_OP_REGISTER;
		return true;
	}
	return false;
}

/* The provider leaves flush.length at zero; @length is the slot's own. */
static void read_flush(struct tbv_send *send, const struct rxe_send_wr *wr,
		       u32 length)
{
	struct tbv_flush_fields flush;

	memcpy(&flush, &wr->wr, sizeof(flush));
	send->remote.addr = flush.remote_addr;
	send->remote.key = flush.rkey;
	send->remote.flush_access = flush.type << FLUSH_TYPE_SHIFT;
	/* All is visible already, so one byte stands for the whole region. */
	send->length = flush.level == FLUSH_WHOLE_REGION ? 1 : length;
}

static void read_target(struct tbv_send *send, const struct rxe_send_wr *wr)
{
	switch (send->op) {
	case TBV_OP_COMPARE_SWAP:
	case TBV_OP_FETCH_ADD:
		send->remote.addr = wr->wr.atomic.remote_addr;
		send->remote.key = wr->wr.atomic.rkey;
		send->remote.compare_add = wr->wr.atomic.compare_add;
		send->remote.swap = wr->wr.atomic.swap;
		break;
	case TBV_OP_BIND:
	case TBV_OP_REGISTER:
		send->key_range = (struct tbv_key_range){
			.addr = wr->wr.mw.addr,
			.length = wr->wr.mw.length,
			.region_key = wr->wr.mw.mr_lkey,
			.mw_key = wr->wr.mw.mw_rkey,
			.new_key = wr->wr.mw.rkey,
			.access = wr->wr.mw.access,
		};
		break;
	default:
		send->remote.addr = wr->wr.rdma.remote_addr;
		send->remote.key = wr->wr.rdma.rkey;
	}
}

/*
 * Before rdma-core 64, the stock provider's ibv_wr_set_inline_data_list()
 * copies the bytes and leaves their number at zero. To tell that from an empty
 * request, we mark the start of a slot's data each time we have read it.
 */
static void mark_slot(const struct tbv_vqp *qp, struct rxe_send_wqe *wqe)
{
	/* Only our own provider rings, and it is spared the shared write. */
	if (!qp->sq.mapping || READ_ONCE(tbv_doorbell_of(qp)->rings))
		return;
	memset(&wqe->dma.reserved, TBV_UNWRITTEN, sizeof(wqe->dma.reserved));
	memset(wqe + 1, TBV_UNWRITTEN, MARKED_SGES * sizeof(struct rxe_sge));
}

/* For a request that claims to be empty. */
static bool has_uncounted_data(const struct tbv_vqp *qp,
			       const struct rxe_send_wqe *wqe)
{
	struct tbv_sge data[MARKED_SGES];

	/* Of a process's calls, only the stock ibv_wr_*() clear this word. */
	if (!qp->sq.mapping || READ_ONCE(wqe->dma.reserved))
		return false;
	tbv_read_sges(data, wqe + 1, MARKED_SGES);
	for (u32 i = 0; i < MARKED_SGES; i++) {
		if (!memchr_inv(&data[i], TBV_UNWRITTEN, sizeof(data[i])))
			continue;
		/* A good SGE is what an aborted batch has left behind. */
		if (!data[i].length ||
		    !tbv_region_check(&qp->core.actor, &data[i],
				      TBV_LOCAL_READ))
			return true;
	}
	return false;
}

static enum tbv_result refuse_uncounted_data(const struct tbv_vqp *qp)
{
	pr_warn_ratelimited(
		"%s: QP %u was given inline data of no length, as ibv_wr_set_inline_data_list() does in the rxe provider before rdma-core 64; upgrade that, or use ibv_wr_set_inline_data()\n",
		dev_name(&qp->ibqp->device->dev), qp->ibqp->qp_num);
	return TBV_LOCAL_OPERATION_ERROR;
}

static enum tbv_result read_data(const struct tbv_vqp *qp,
				 struct tbv_send *send,
				 const struct rxe_send_wqe *wqe, bool is_inline)
{
	u32 count = READ_ONCE(wqe->dma.num_sge);
	u64 length;

	/* The provider's ibv_wr_set_inline_data() sets no flag. */
	if (is_inline || !count) {
		length = READ_ONCE(wqe->dma.length);
		if (length > qp->cap.max_inline_data)
			return TBV_LOCAL_LENGTH_ERROR;
		if (!length && !count && has_uncounted_data(qp, wqe))
			return refuse_uncounted_data(qp);
		memcpy(send->sge, wqe + 1, length);
		send->flags |= length ? TBV_WORK_INLINE : 0;
	} else {
		if (count > qp->cap.max_send_sge)
			return TBV_LOCAL_OPERATION_ERROR;
		/* Its own total is wrong after ibv_wr_set_sge_list(). */
		length = tbv_read_sges(send->sge, wqe + 1, count);
		send->sge_count = count;
	}
	if (length > TBV_MAX_MESSAGE ||
	    (send->op == TBV_OP_ATOMIC_WRITE && length != sizeof(u64)))
		return TBV_LOCAL_LENGTH_ERROR;
	send->length = length;
	return TBV_SUCCESS;
}

static bool read_address(const struct tbv_vqp *qp, struct tbv_address *address,
			 const struct rxe_send_wqe *wqe, u32 handle)
{
	if (handle)
		return tbv_address_of_handle(address, handle, qp->ibqp->pd);
	return tbv_address_of_vector(address, &wqe->wr.wr.ud.av,
				     qp->ibqp->device);
}

static enum tbv_result read_slot(struct tbv_vqp *qp, struct tbv_send *send,
				 const struct rxe_send_wqe *wqe)
{
	struct rxe_send_wr wr;

	/* The rest of the union is an address vector, which few sends have. */
	memcpy(&wr, &wqe->wr, offsetofend(struct rxe_send_wr, wr.atomic));
	/* From here on, only the copy is read. */
	barrier();
	memset(send, 0, offsetof(struct tbv_send, remote));
	send->wr_id = wr.wr_id;
	if (wr.send_flags & IB_SEND_SIGNALED || qp->signal_all)
		send->flags |= TBV_WORK_SIGNALED;
	if (wr.send_flags & IB_SEND_FENCE)
		send->flags |= TBV_WORK_FENCE;
	if (wr.send_flags & IB_SEND_SOLICITED)
		send->flags |= TBV_WORK_SOLICITED;
	if (!read_opcode(send, &wr))
		return TBV_LOCAL_OPERATION_ERROR;

	if (qp->core.type == TBV_QP_UD) {
		send->datagram.qpn = wr.wr.ud.remote_qpn & TBV_MULTICAST_QPN;
		send->datagram.qkey = wr.wr.ud.remote_qkey;
		if (!read_address(qp, &send->datagram.address, wqe,
				  wr.wr.ud.ah_num))
			return TBV_LOCAL_OPERATION_ERROR;
	} else if (send->op == TBV_OP_FLUSH) {
		read_flush(send, &wr, READ_ONCE(wqe->dma.length));
	} else {
		read_target(send, &wr);
	}
	if (tbv_op_is_local(send->op) || send->op == TBV_OP_FLUSH)
		return TBV_SUCCESS;
	return read_data(qp, send, wqe, wr.send_flags & IB_SEND_INLINE);
}

bool tbv_take_send(struct tbv_qp *core, struct tbv_send *send)
{
	struct tbv_vqp *qp = to_vqp(core);
	struct rxe_send_wqe *wqe;

	lockdep_assert_held(&core->tx_lock);
	if (qp->sq_taken == tbv_queue_producer(&qp->sq))
		return false;
	wqe = tbv_queue_slot(&qp->sq, qp->sq_taken);
	send->result = read_slot(qp, send, wqe);
	mark_slot(qp, wqe);
	qp->sq_taken = (qp->sq_taken + 1) & qp->sq.mask;
	return true;
}

void tbv_retire_send(struct tbv_qp *core)
{
	struct tbv_queue *sq = &to_vqp(core)->sq;

	lockdep_assert_held(&core->tx_lock);
	sq->index = tbv_queue_consumed(sq, sq->index);
}

void tbv_ring_doorbell(struct tbv_vqp *qp)
{
	struct tbv_channel *channel;

	local_bh_disable();
	channel = tbv_qp_kick(&qp->core);
	if (channel) {
		tbv_napi_send(channel);
		tbv_watch_offer(&to_napi(channel)->watch, qp);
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

static int write_target(struct rxe_send_wr *to, const struct ib_send_wr *wr,
			bool datagram)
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
		return -EOPNOTSUPP;
	}
}

static int write_data(const struct tbv_vqp *qp, struct rxe_send_wqe *wqe,
		      const struct ib_send_wr *wr)
{
	u8 *data = (u8 *)(wqe + 1);

	if ((u32)wr->num_sge > qp->cap.max_send_sge)
		return -EINVAL;
	if (!(wr->send_flags & IB_SEND_INLINE)) {
		wqe->dma.num_sge = wr->num_sge;
		memcpy(data, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
		return 0;
	}
	for (int i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > qp->cap.max_inline_data - wqe->dma.length)
			return -EINVAL;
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
		return -ENOMEM;
	memset(wqe, 0, sizeof(*wqe));
	wqe->wr.wr_id = wr->wr_id;
	wqe->wr.opcode = wr->opcode;
	wqe->wr.send_flags = wr->send_flags;
	wqe->wr.ex.imm_data = wr->ex.imm_data;
	err = write_target(&wqe->wr, wr, qp->core.type == TBV_QP_UD);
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

	if (!qp->core.actor.privileged) {
		*bad_wr = wr;
		tbv_ring_doorbell(qp);
		return wr ? -EOPNOTSUPP : err;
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
	tasklet_schedule(&qp->doorbell);
	return err;
}

static int post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
	struct tbv_vqp *qp = to_qp(ibqp);
	int err;

	if (ibqp->srq || READ_ONCE(qp->core.state) == TBV_QP_RESET) {
		*bad_wr = wr;
		return -EINVAL;
	}
	err = tbv_rq_post(&qp->rq, wr, bad_wr);
	/* One that races with the error is left to the sweep in qp.c. */
	if (READ_ONCE(qp->core.state) == TBV_QP_ERROR)
		tasklet_schedule(&qp->doorbell);
	return err;
}

const struct ib_device_ops tbv_post_ops = {
	.post_recv = post_recv,
	.post_send = post_send,
};
