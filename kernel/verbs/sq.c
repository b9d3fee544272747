// SPDX-License-Identifier: GPL-2.0-only
/* Reads a send queue's slots, which a process can change at any time. */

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

/* Its completion has only a status. This is cold, to stay out of the data path. */
static noinline __cold enum tbv_result
refuse_send(const struct tbv_vqp *qp, enum tbv_result result, const char *why)
{
	return tbv_refuse(qp->ibqp->device, result, "QP %u: a send has %s",
			  qp->ibqp->qp_num, why);
}

static enum tbv_result refuse_uncounted_data(const struct tbv_vqp *qp)
{
	pr_warn_ratelimited(
		"%s: QP %u was given inline data of no length, as ibv_wr_set_inline_data_list() does in the rxe provider before rdma-core 64; upgrade that, or use ibv_wr_set_inline_data()\n",
		dev_name(&qp->ibqp->device->dev), qp->ibqp->qp_num);
	return TBV_LOCAL_OPERATION_ERROR;
}

/*
 * A card ignores IBV_SEND_INLINE in wr_flags. The stock provider passes it on beside
 * the SGEs of ibv_wr_set_sge(), where ibv_post_send() would have put the bytes. Only
 * the former clears the reserved word, but an aborted batch leaves it clear for the
 * latter. So the SGEs also have to give the slot's length, as the provider adds it
 * up: rightly, or as the first one's times their number.
 */
static bool has_flagged_sges(const struct tbv_vqp *qp,
			     const struct rxe_send_wqe *wqe, u32 count)
{
	const struct rxe_sge *sges = (const void *)(wqe + 1);
	u32 length = READ_ONCE(wqe->dma.length), sum = 0;

	if (READ_ONCE(wqe->dma.reserved) || count > qp->cap.max_send_sge)
		return false;
	for (u32 i = 0; i < count; i++)
		sum += READ_ONCE(sges[i].length);
	return length == sum || length == count * READ_ONCE(sges->length);
}

static enum tbv_result read_data(const struct tbv_vqp *qp,
				 struct tbv_send *send,
				 const struct rxe_send_wqe *wqe, bool is_inline)
{
	u32 count = READ_ONCE(wqe->dma.num_sge);
	u64 length;

	/* The provider's ibv_wr_set_inline_data() sets no flag. */
	if (!count || (is_inline && !has_flagged_sges(qp, wqe, count))) {
		length = READ_ONCE(wqe->dma.length);
		if (length > qp->cap.max_inline_data)
			return refuse_send(qp, TBV_LOCAL_LENGTH_ERROR,
					   "too many inline bytes");
		if (!length && !count && has_uncounted_data(qp, wqe))
			return refuse_uncounted_data(qp);
		memcpy(send->sge, wqe + 1, length);
		send->flags |= length ? TBV_WORK_INLINE : 0;
	} else {
		if (count > qp->cap.max_send_sge)
			return refuse_send(qp, TBV_LOCAL_OPERATION_ERROR,
					   "too many SGEs");
		/* Its own total is wrong after ibv_wr_set_sge_list(). */
		length = tbv_read_sges(send->sge, wqe + 1, count);
		send->sge_count = count;
	}
	if (length > TBV_MAX_MESSAGE ||
	    (send->op == TBV_OP_ATOMIC_WRITE && length != sizeof(u64)))
		return refuse_send(qp, TBV_LOCAL_LENGTH_ERROR,
				   "a length that its opcode does not allow");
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
		return refuse_send(qp, TBV_LOCAL_OPERATION_ERROR,
				   "an unknown opcode");

	if (qp->core.type == TBV_QP_UD) {
		send->datagram.qpn = wr.wr.ud.remote_qpn & TBV_MULTICAST_QPN;
		send->datagram.qkey = wr.wr.ud.remote_qkey;
		if (!read_address(qp, &send->datagram.address, wqe,
				  wr.wr.ud.ah_num))
			return refuse_send(qp, TBV_LOCAL_OPERATION_ERROR,
					   "no valid address");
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
