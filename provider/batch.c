// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The ibv_wr_*() calls. After an error, nothing of the batch is posted. */

#include "slot.h"

#define UD_OPERATIONS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define UC_OPERATIONS                                \
	(UD_OPERATIONS | IBV_QP_EX_WITH_RDMA_WRITE | \
	 IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM)
#define RC_OPERATIONS                                                     \
	(UC_OPERATIONS | IBV_QP_EX_WITH_RDMA_READ |                       \
	 IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |                              \
	 IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_LOCAL_INV | \
	 IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_SEND_WITH_INV |          \
	 IBV_QP_EX_WITH_ATOMIC_WRITE | TBV_WITH_FLUSH)

bool tbv_batch_supports(enum ibv_qp_type type, uint64_t operations)
{
	if (type == IBV_QPT_RC)
		return check_comp_mask(operations, RC_OPERATIONS);
	return check_comp_mask(operations, type == IBV_QPT_UC ? UC_OPERATIONS :
								UD_OPERATIONS);
}

static struct tbv_qp *from_ex(struct ibv_qp_ex *ex)
{
	return to_qp(&ex->qp_base);
}

static void note(struct tbv_qp *qp, int err)
{
	if (!qp->batch.error)
		qp->batch.error = err;
}

/* What the setters add to, or NULL. */
static struct rxe_send_wqe *latest(struct tbv_qp *qp)
{
	if (!qp->batch.latest)
		note(qp, EINVAL);
	return qp->batch.error ? NULL : qp->batch.latest;
}

static struct rxe_send_wqe *add(struct ibv_qp_ex *ex, uint32_t opcode)
{
	struct tbv_qp *qp = from_ex(ex);
	struct rxe_send_wqe *wqe = tbv_ring_claim(&qp->sq, qp->batch.end);

	if (!wqe)
		note(qp, ENOMEM);
	if (!wqe || qp->batch.error)
		return NULL;
	tbv_slot_init(wqe, ex->wr_id, opcode, ex->wr_flags);
	qp->batch.end = tbv_ring_next(&qp->sq, qp->batch.end);
	qp->batch.latest = wqe;
	return wqe;
}

static void wr_start(struct ibv_qp_ex *ex)
{
	struct tbv_qp *qp = from_ex(ex);
	int err = tbv_send_start(qp);

	qp->batch = (struct tbv_batch){ .end = qp->sq.index, .error = err };
}

static void wr_abort(struct ibv_qp_ex *ex)
{
	tbv_ring_unlock(&from_ex(ex)->sq);
}

static int wr_complete(struct ibv_qp_ex *ex)
{
	struct tbv_qp *qp = from_ex(ex);
	int err = qp->batch.error;

	if (!err)
		return tbv_send_finish(qp, qp->batch.end);
	wr_abort(ex);
	return err;
}

static void wr_send(struct ibv_qp_ex *ex)
{
	add(ex, IBV_WR_SEND);
}

static void wr_send_imm(struct ibv_qp_ex *ex, __be32 immediate)
{
	struct rxe_send_wqe *wqe = add(ex, IBV_WR_SEND_WITH_IMM);

	if (wqe)
		wqe->wr.ex.imm_data = immediate;
}

static void add_invalidating(struct ibv_qp_ex *ex, uint32_t opcode,
			     uint32_t rkey)
{
	struct rxe_send_wqe *wqe = add(ex, opcode);

	if (wqe)
		wqe->wr.ex.invalidate_rkey = rkey;
}

static void wr_send_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	add_invalidating(ex, IBV_WR_SEND_WITH_INV, rkey);
}

static void wr_local_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	add_invalidating(ex, IBV_WR_LOCAL_INV, rkey);
}

static struct rxe_send_wqe *add_aimed(struct ibv_qp_ex *ex, uint32_t opcode,
				      uint32_t rkey, uint64_t address)
{
	struct rxe_send_wqe *wqe = add(ex, opcode);

	if (wqe)
		tbv_slot_aim(wqe, rkey, address);
	return wqe;
}

static void wr_rdma_read(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address)
{
	add_aimed(ex, IBV_WR_RDMA_READ, rkey, address);
}

static void wr_rdma_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address)
{
	add_aimed(ex, IBV_WR_RDMA_WRITE, rkey, address);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *ex, uint32_t rkey,
			      uint64_t address, __be32 immediate)
{
	struct rxe_send_wqe *wqe =
		add_aimed(ex, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, address);

	if (wqe)
		wqe->wr.ex.imm_data = immediate;
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *ex, uint32_t rkey,
			      uint64_t address, uint64_t compare, uint64_t swap)
{
	struct rxe_send_wqe *wqe = add(ex, IBV_WR_ATOMIC_CMP_AND_SWP);

	if (wqe)
		tbv_slot_aim_atomic(wqe, rkey, address, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey,
				uint64_t address, uint64_t amount)
{
	struct rxe_send_wqe *wqe = add(ex, IBV_WR_ATOMIC_FETCH_AND_ADD);

	if (wqe)
		tbv_slot_aim_atomic(wqe, rkey, address, amount, 0);
}

static void wr_bind_mw(struct ibv_qp_ex *ex, struct ibv_mw *window,
		       uint32_t rkey, const struct ibv_mw_bind_info *info)
{
	struct rxe_send_wqe *wqe = add(ex, IBV_WR_BIND_MW);

	if (wqe)
		tbv_slot_bind(wqe, window, rkey, info);
}

static void wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah,
			   uint32_t qpn, uint32_t qkey)
{
	struct rxe_send_wqe *wqe = latest(from_ex(ex));

	if (wqe)
		note(from_ex(ex), tbv_slot_address(wqe, ah, qpn, qkey));
}

static void wr_set_sge_list(struct ibv_qp_ex *ex, size_t count,
			    const struct ibv_sge *sges)
{
	struct tbv_qp *qp = from_ex(ex);
	struct rxe_send_wqe *wqe = latest(qp);

	if (wqe)
		note(qp, tbv_slot_set_sges(qp, wqe, sges, count));
}

static void wr_set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t address,
		       uint32_t length)
{
	wr_set_sge_list(ex, 1, &(struct ibv_sge){ address, length, lkey });
}

static void wr_set_inline_data(struct ibv_qp_ex *ex, void *data, size_t length)
{
	struct tbv_qp *qp = from_ex(ex);
	struct rxe_send_wqe *wqe = latest(qp);

	if (wqe)
		note(qp, tbv_slot_append(qp, wqe, data, length));
}

static void wr_set_inline_data_list(struct ibv_qp_ex *ex, size_t count,
				    const struct ibv_data_buf *parts)
{
	for (size_t i = 0; i < count; i++)
		wr_set_inline_data(ex, parts[i].addr, parts[i].length);
}

static void wr_atomic_write(struct ibv_qp_ex *ex, uint32_t rkey,
			    uint64_t address, const void *word)
{
	struct tbv_qp *qp = from_ex(ex);
	struct rxe_send_wqe *wqe =
		add_aimed(ex, IBV_WR_ATOMIC_WRITE, rkey, address);

	/* Every slot has room for one SGE, and so for a word. */
	if (wqe)
		note(qp, tbv_slot_append(qp, wqe, word, sizeof(uint64_t)));
}

#ifdef HAVE_FLUSH
static void wr_flush(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address,
		     size_t length, uint8_t type, uint8_t level)
{
	struct rxe_send_wqe *wqe = add(ex, IBV_WR_FLUSH);

	if (length > UINT32_MAX)
		note(from_ex(ex), EINVAL);
	if (!wqe)
		return;
	wqe->wr.wr.flush.remote_addr = address;
	wqe->wr.wr.flush.rkey = rkey;
	wqe->wr.wr.flush.type = type;
	wqe->wr.wr.flush.level = level;
	wqe->dma.length = length;
}
#endif

void tbv_batch_enable(struct tbv_qp *qp)
{
	struct ibv_qp_ex *ex = &qp->verbs.qp_ex;

	qp->verbs.comp_mask |= VERBS_QP_EX;
	ex->wr_start = wr_start;
	ex->wr_abort = wr_abort;
	ex->wr_complete = wr_complete;
	ex->wr_send = wr_send;
	ex->wr_send_imm = wr_send_imm;
	ex->wr_send_inv = wr_send_inv;
	ex->wr_local_inv = wr_local_inv;
	ex->wr_rdma_read = wr_rdma_read;
	ex->wr_rdma_write = wr_rdma_write;
	ex->wr_rdma_write_imm = wr_rdma_write_imm;
	ex->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	ex->wr_atomic_fetch_add = wr_atomic_fetch_add;
	ex->wr_bind_mw = wr_bind_mw;
	ex->wr_set_ud_addr = wr_set_ud_addr;
	ex->wr_set_sge = wr_set_sge;
	ex->wr_set_sge_list = wr_set_sge_list;
	ex->wr_set_inline_data = wr_set_inline_data;
	ex->wr_set_inline_data_list = wr_set_inline_data_list;
	ex->wr_atomic_write = wr_atomic_write;
#ifdef HAVE_FLUSH
	ex->wr_flush = wr_flush;
#endif
}
