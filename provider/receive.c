// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Receive queues, a QP's own and shared ones. */

#include "slot.h"

DECLARE_DRV_CMD(tbv_create_srq, IB_USER_VERBS_CMD_CREATE_SRQ, empty,
		rxe_create_srq_resp);
DECLARE_DRV_CMD(tbv_modify_srq, IB_USER_VERBS_CMD_MODIFY_SRQ,
		rxe_modify_srq_cmd, empty);

static struct tbv_srq *to_srq(struct ibv_srq *ibsrq)
{
	return container_of(ibsrq, struct tbv_srq, verbs);
}

static int write_request(struct tbv_rq *rq, uint32_t index,
			 const struct ibv_recv_wr *wr)
{
	struct rxe_recv_wqe *wqe = tbv_ring_claim(&rq->ring, index);

	if ((uint32_t)wr->num_sge > rq->max_sge)
		return EINVAL;
	if (!wqe)
		return ENOMEM;
	wqe->wr_id = wr->wr_id;
	tbv_copy_sges(&wqe->dma, wr->sg_list, wr->num_sge);
	return 0;
}

static int post(struct tbv_rq *rq, struct ibv_recv_wr *wr,
		struct ibv_recv_wr **bad_wr)
{
	uint32_t end;
	int err = 0;

	tbv_ring_lock(&rq->ring);
	for (end = rq->ring.index; wr; wr = wr->next) {
		err = write_request(rq, end, wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
		end = tbv_ring_next(&rq->ring, end);
	}
	tbv_ring_produce(&rq->ring, end);
	tbv_ring_unlock(&rq->ring);
	return err;
}

static int post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr,
		     struct ibv_recv_wr **bad_wr)
{
	struct tbv_qp *qp = to_qp(ibqp);
	int err, refusal;

	if (ibqp->srq || ibqp->state == IBV_QPS_RESET) {
		*bad_wr = wr;
		return EINVAL;
	}
	err = post(&qp->rq, wr, bad_wr);
	/* One that races with the failure is left to the module's timer. */
	refusal = tbv_has_failed(qp) ? tbv_call_kernel(qp) : 0;
	if (refusal)
		*bad_wr = wr;
	return refusal ?: err;
}

static int post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr,
			 struct ibv_recv_wr **bad_wr)
{
	return post(&to_srq(ibsrq)->rq, wr, bad_wr);
}

static int destroy_srq(struct ibv_srq *ibsrq)
{
	struct tbv_srq *srq = to_srq(ibsrq);
	int err = ibv_cmd_destroy_srq(ibsrq);

	if (err)
		return err;
	tbv_ring_destroy(&srq->rq.ring);
	free(srq);
	return 0;
}

static struct ibv_srq *create_srq(struct ibv_pd *pd,
				  struct ibv_srq_init_attr *init)
{
	struct tbv_srq *srq = calloc(1, sizeof(*srq));
	struct tbv_create_srq_resp response = {};
	struct tbv_create_srq command = {};
	int err;

	if (!srq)
		return NULL;
	err = ibv_cmd_create_srq(pd, &srq->verbs, init, &command.ibv_cmd,
				 sizeof(command), &response.ibv_resp,
				 sizeof(response));
	if (err)
		return tbv_discard(srq, err);
	srq->rq.max_sge = init->attr.max_sge;
	tbv_ring_init(&srq->rq.ring);
	err = tbv_ring_map(&srq->rq.ring, pd->context, &response.mi);
	if (!err)
		return &srq->verbs;
	destroy_srq(&srq->verbs);
	return tbv_discard(NULL, err);
}

static int modify_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr,
		      int mask)
{
	struct tbv_ring *ring = &to_srq(ibsrq)->rq.ring;
	struct mminfo info = {};
	struct tbv_modify_srq command = { .mmap_info_addr = (uintptr_t)&info };
	int err;

	tbv_ring_lock(ring);
	err = ibv_cmd_modify_srq(ibsrq, attr, mask, &command.ibv_cmd,
				 sizeof(command));
	if (!err && mask & IBV_SRQ_MAX_WR) {
		err = tbv_ring_map(ring, ibsrq->context, &info);
		/* The module has moved the unused receives over. */
		ring->index = tbv_ring_producer(ring);
		attr->max_wr = ring->mask;
	}
	tbv_ring_unlock(ring);
	return err;
}

static int query_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr)
{
	struct ibv_query_srq command = {};

	return ibv_cmd_query_srq(ibsrq, attr, &command, sizeof(command));
}

const struct verbs_context_ops tbv_receive_ops = {
	.create_srq = create_srq,
	.destroy_srq = destroy_srq,
	.modify_srq = modify_srq,
	.post_recv = post_recv,
	.post_srq_recv = post_srq_recv,
	.query_srq = query_srq,
};
