// SPDX-License-Identifier: GPL-2.0-only
/* Receive queues, a QP's own and shared ones. */

#include "kernel/verbs/verbs.h"

static size_t slot_size(u32 max_sge)
{
	return sizeof(struct rxe_recv_wqe) + max_sge * sizeof(struct rxe_sge);
}

int tbv_rq_create(struct ib_device *ibdev, struct tbv_rq *rq, u32 entries,
		  u32 max_sge, struct ib_udata *udata, struct mminfo *info)
{
	if (entries > TBV_MAX_WR)
		return tbv_refuse(ibdev, -EINVAL,
				  "the number of receives is %u, above %u",
				  entries, TBV_MAX_WR);
	if (max_sge > TBV_MAX_SGE)
		return tbv_refuse(
			ibdev, -EINVAL,
			"the number of SGEs in a receive is %u, above %u",
			max_sge, TBV_MAX_SGE);
	rq->max_sge = max_sge;
	spin_lock_init(&rq->post_lock);
	return tbv_queue_create(ibdev, &rq->queue, entries, slot_size(max_sge),
				udata, info);
}

static int post_one(struct ib_device *ibdev, struct tbv_rq *rq,
		    const struct ib_recv_wr *wr)
{
	u32 index = tbv_queue_producer(&rq->queue);
	struct rxe_recv_wqe *wqe = tbv_queue_slot(&rq->queue, index);

	lockdep_assert_held(&rq->post_lock);
	if ((u32)wr->num_sge > rq->max_sge)
		return tbv_refuse(ibdev, -EINVAL,
				  "a receive has %d SGEs, above %u",
				  wr->num_sge, rq->max_sge);
	if (tbv_queue_is_full(&rq->queue, index))
		return tbv_refuse(ibdev, -ENOMEM, "the receive queue is full");
	wqe->wr_id = wr->wr_id;
	wqe->dma.num_sge = wr->num_sge;
	memcpy(wqe + 1, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
	tbv_queue_produced(&rq->queue, index);
	return 0;
}

/* For the kernel's consumers. A process writes the slots itself. */
int tbv_rq_post(struct ib_device *ibdev, struct tbv_rq *rq,
		const struct ib_recv_wr *wr, const struct ib_recv_wr **bad_wr)
{
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&rq->post_lock, flags);
	for (; wr; wr = wr->next) {
		err = post_one(ibdev, rq, wr);
		if (err)
			break;
	}
	spin_unlock_irqrestore(&rq->post_lock, flags);
	if (err)
		*bad_wr = wr;
	return err;
}

static bool take(struct tbv_rq *rq, struct tbv_receive *receive)
{
	struct tbv_queue *queue = &rq->queue;
	const struct rxe_recv_wqe *wqe;
	u32 count;

	if (!tbv_queue_posted(queue))
		return false;
	wqe = tbv_queue_slot(queue, queue->index);
	receive->wr_id = READ_ONCE(wqe->wr_id);
	receive->result = TBV_SUCCESS;
	count = READ_ONCE(wqe->dma.num_sge);
	if (count > rq->max_sge) {
		receive->result = TBV_LOCAL_OPERATION_ERROR;
		count = 0;
	}
	receive->length = min_t(u64, U32_MAX,
				tbv_read_sges(receive->sge, wqe + 1, count));
	queue->index = tbv_queue_consumed(queue, queue->index);
	return true;
}

/* The length of a receive that is still to be taken, if that many are posted. */
bool tbv_rq_peek(const struct tbv_rq *rq, u32 nth, u64 *length)
{
	const struct rxe_recv_wqe *wqe;
	struct tbv_sge sge[TBV_MAX_SGE];

	if (nth >= tbv_queue_posted(&rq->queue))
		return false;
	wqe = tbv_queue_slot(&rq->queue, rq->queue.index + nth);
	*length = tbv_read_sges(sge, wqe + 1,
				min(READ_ONCE(wqe->dma.num_sge), rq->max_sge));
	return true;
}

static bool take_shared(struct tbv_srq *srq, struct tbv_receive *receive)
{
	struct ib_event event = {
		.device = srq->ibsrq.device,
		.element.srq = &srq->ibsrq,
		.event = IB_EVENT_SRQ_LIMIT_REACHED,
	};
	bool taken, low;

	spin_lock(&srq->lock);
	taken = take(&srq->rq, receive);
	low = taken && tbv_queue_posted(&srq->rq.queue) < srq->limit;
	if (low)
		srq->limit = 0;
	spin_unlock(&srq->lock);
	if (low && srq->ibsrq.event_handler)
		srq->ibsrq.event_handler(&event, srq->ibsrq.srq_context);
	return taken;
}

bool tbv_take_receive(struct tbv_qp *core, struct tbv_receive *receive,
		      bool flushing)
{
	struct tbv_vqp *qp = to_vqp(core);

	if (!qp->ibqp->srq)
		return take(&qp->rq, receive);
	return !flushing && take_shared(to_srq(qp->ibqp->srq), receive);
}

static int destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	mutex_destroy(&to_srq(ibsrq)->resize_lock);
	tbv_queue_destroy(&to_srq(ibsrq)->rq.queue);
	tbv_object_put(TBV_OBJECT_SRQ);
	return 0;
}

static int create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
		      struct ib_udata *udata)
{
	struct rxe_create_srq_resp response = {};
	struct ib_device *ibdev = ibsrq->device;
	struct tbv_srq *srq = to_srq(ibsrq);
	struct ib_srq_attr *attr = &init->attr;
	int err;

	if (init->srq_type != IB_SRQT_BASIC)
		return tbv_refuse(ibdev, -EOPNOTSUPP,
				  "the SRQ type %d is not supported",
				  init->srq_type);
	if (!attr->max_wr)
		return tbv_refuse(ibdev, -EINVAL,
				  "an SRQ needs room for a receive");
	err = tbv_object_get(ibdev, TBV_OBJECT_SRQ);
	if (err)
		return err;
	spin_lock_init(&srq->lock);
	mutex_init(&srq->resize_lock);
	attr->max_sge = max(attr->max_sge, 1U);
	err = tbv_rq_create(ibdev, &srq->rq, attr->max_wr, attr->max_sge, udata,
			    &response.mi);
	if (!err)
		err = tbv_respond(ibdev, udata, &response, sizeof(response));
	if (err)
		destroy_srq(ibsrq, udata);
	else
		attr->max_wr = srq->rq.queue.mask;
	return err;
}

static int create_replacement(struct tbv_srq *srq, struct tbv_queue *queue,
			      u32 entries, struct ib_udata *udata)
{
	struct ib_device *ibdev = srq->ibsrq.device;
	struct rxe_modify_srq_cmd command = {};
	struct mminfo info = {};
	int err;

	/* The kernel's consumers could post during the copy. */
	if (!udata)
		return tbv_refuse(ibdev, -EOPNOTSUPP,
				  "only a process can resize an SRQ");
	if (!entries || entries > TBV_MAX_WR)
		return tbv_refuse(ibdev, -EINVAL,
				  "an SRQ holds 1 to %u receives, not %u",
				  TBV_MAX_WR, entries);
	if (udata->inlen < sizeof(command) ||
	    ib_copy_from_udata(&command, udata, sizeof(command)))
		return tbv_refuse(
			ibdev, -EINVAL,
			"the provider's command is too short or cannot be read");
	err = tbv_queue_create(ibdev, queue, entries,
			       slot_size(srq->rq.max_sge), udata, &info);
	if (!err && copy_to_user(u64_to_user_ptr(command.mmap_info_addr), &info,
				 sizeof(info)))
		err = tbv_refuse(ibdev, -EFAULT,
				 "the provider's response cannot be written");
	return err;
}

/*
 * Copies the receives to the start of @other, and swaps the two. The providers
 * do not post meanwhile, but messages go on taking receives.
 */
static int replace_queue(struct tbv_srq *srq, struct tbv_queue *other,
			 const u32 *new_limit)
{
	struct tbv_queue *queue = &srq->rq.queue;
	u32 first, count, limit;

	lockdep_assert_held(&srq->resize_lock);
	spin_lock_bh(&srq->lock);
	first = queue->index;
	count = tbv_queue_posted(queue);
	limit = new_limit ? *new_limit : srq->limit;
	spin_unlock_bh(&srq->lock);
	if (max(count, limit) > other->mask)
		return tbv_refuse(
			srq->ibsrq.device, -EINVAL,
			"an SRQ with %u receives and a limit of %u cannot shrink to %u",
			count, limit, other->mask);

	tbv_queue_copy(other, 0, queue, first, count);

	spin_lock_bh(&srq->lock);
	other->index = min((queue->index - first) & queue->mask, count);
	other->shared->consumer_index = other->index;
	other->shared->producer_index = count;
	swap(*queue, *other);
	spin_unlock_bh(&srq->lock);
	return 0;
}

static int set_limit(struct tbv_srq *srq, u32 limit)
{
	lockdep_assert_held(&srq->resize_lock);
	if (limit > srq->rq.queue.mask)
		return tbv_refuse(srq->ibsrq.device, -EINVAL,
				  "srq_limit is %u, above %u", limit,
				  srq->rq.queue.mask);
	spin_lock_bh(&srq->lock);
	srq->limit = limit;
	spin_unlock_bh(&srq->lock);
	return 0;
}

static int modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
		      enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	const u32 *limit = mask & IB_SRQ_LIMIT ? &attr->srq_limit : NULL;
	struct tbv_srq *srq = to_srq(ibsrq);
	struct tbv_queue other = {};
	int err = 0;

	mutex_lock(&srq->resize_lock);
	if (mask & IB_SRQ_MAX_WR) {
		err = create_replacement(srq, &other, attr->max_wr, udata);
		if (!err)
			err = replace_queue(srq, &other, limit);
	}
	if (!err && limit)
		err = set_limit(srq, *limit);
	mutex_unlock(&srq->resize_lock);
	tbv_queue_destroy(&other);
	return err;
}

static int query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct tbv_srq *srq = to_srq(ibsrq);

	spin_lock_bh(&srq->lock);
	attr->max_wr = srq->rq.queue.mask;
	attr->max_sge = srq->rq.max_sge;
	attr->srq_limit = srq->limit;
	spin_unlock_bh(&srq->lock);
	return 0;
}

static int post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr)
{
	return tbv_rq_post(ibsrq->device, &to_srq(ibsrq)->rq, wr, bad_wr);
}

const struct ib_device_ops tbv_srq_ops = {
	.create_srq = create_srq,
	.destroy_srq = destroy_srq,
	.modify_srq = modify_srq,
	.post_srq_recv = post_srq_recv,
	.query_srq = query_srq,
	INIT_RDMA_OBJ_SIZE(ib_srq, tbv_srq, ibsrq),
};
