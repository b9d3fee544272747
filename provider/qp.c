// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Creating, changing and destroying QPs. */

#include "provider.h"

#define KNOWN_ATTRIBUTES                                       \
	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | \
	 IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)

DECLARE_DRV_CMD(tbv_create_qp, IB_USER_VERBS_EX_CMD_CREATE_QP, empty,
		rxe_create_qp_resp);

/* A program that polled these later would follow their IDs into freed memory. */
static void purge_completions(struct ibv_qp *ibqp)
{
	tbv_cq_purge(ibqp->send_cq, ibqp->qp_num);
	if (ibqp->recv_cq != ibqp->send_cq)
		tbv_cq_purge(ibqp->recv_cq, ibqp->qp_num);
}

static int destroy_qp(struct ibv_qp *ibqp)
{
	struct tbv_qp *qp = to_qp(ibqp);
	int err = ibv_cmd_destroy_qp(ibqp);

	if (err)
		return err;
	purge_completions(ibqp);
	tbv_ring_destroy(&qp->sq);
	tbv_ring_destroy(&qp->rq.ring);
	free(qp);
	return 0;
}

static int map_queues(struct tbv_qp *qp,
		      const struct tbv_create_qp_resp *response)
{
	struct ibv_qp *ibqp = &qp->verbs.qp;
	int err;

	tbv_ring_init(&qp->sq);
	tbv_ring_init(&qp->rq.ring);
	err = tbv_ring_map(&qp->sq, ibqp->context, &response->sq_mi);
	if (err || ibqp->srq)
		return err;
	return tbv_ring_map(&qp->rq.ring, ibqp->context, &response->rq_mi);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context,
				   struct ibv_qp_init_attr_ex *attr)
{
	bool batches = attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	struct tbv_create_qp_resp response = {};
	struct tbv_create_qp command = {};
	struct tbv_qp *qp;
	int err;

	if (attr->comp_mask & ~KNOWN_ATTRIBUTES ||
	    (batches &&
	     !tbv_batch_supports(attr->qp_type, attr->send_ops_flags)))
		return tbv_discard(NULL, EOPNOTSUPP);
	qp = aligned_alloc(__alignof__(*qp), sizeof(*qp));
	if (!qp)
		return NULL;
	memset(qp, 0, sizeof(*qp));
	err = tbv_cmd_create_qp(context, &qp->verbs, attr, &command.ibv_cmd,
				sizeof(command), &response.ibv_resp,
				sizeof(response));
	if (err)
		return tbv_discard(qp, err);
	err = map_queues(qp, &response);
	if (err) {
		destroy_qp(&qp->verbs.qp);
		return tbv_discard(NULL, err);
	}
	qp->cap = attr->cap;
	qp->rq.max_sge = attr->cap.max_recv_sge;
	if (batches)
		tbv_batch_enable(qp);
	return &qp->verbs.qp;
}

static struct ibv_qp *create_qp(struct ibv_pd *pd,
				struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex extended = {
		.qp_context = attr->qp_context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.qp_type = attr->qp_type,
		.sq_sig_all = attr->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *ibqp = create_qp_ex(pd->context, &extended);

	if (ibqp)
		attr->cap = extended.cap;
	return ibqp;
}

static int modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask)
{
	struct ibv_modify_qp command = {};
	int err =
		ibv_cmd_modify_qp(ibqp, attr, mask, &command, sizeof(command));

	if (!err && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET)
		purge_completions(ibqp);
	return err;
}

static int query_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
		    struct ibv_qp_init_attr *init)
{
	struct ibv_query_qp command = {};

	return ibv_cmd_query_qp(ibqp, attr, mask, init, &command,
				sizeof(command));
}

const struct verbs_context_ops tbv_qp_ops = {
	.attach_mcast = ibv_cmd_attach_mcast,
	.create_qp = create_qp,
	.create_qp_ex = create_qp_ex,
	.destroy_qp = destroy_qp,
	.detach_mcast = ibv_cmd_detach_mcast,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
};
