// SPDX-License-Identifier: GPL-2.0-only
/* Completion queues. */

#include <rdma/uverbs_ioctl.h>

#include "kernel/link/peer.h"
#include "kernel/verbs/verbs.h"

TBV_SAME_NUMBER(TBV_LOCAL_PROTECTION_ERROR, IB_WC_LOC_PROT_ERR);
TBV_SAME_NUMBER(TBV_BIND_ERROR, IB_WC_MW_BIND_ERR);
TBV_SAME_NUMBER(TBV_REMOTE_ACCESS_ERROR, IB_WC_REM_ACCESS_ERR);
TBV_SAME_NUMBER(TBV_RNR_RETRIES_EXCEEDED, IB_WC_RNR_RETRY_EXC_ERR);

/* The most entries that a resize copies with interrupts off. */
#define LAST_BATCH 64

static const u8 opcodes[] = {
	[TBV_OP_SEND] = IB_WC_SEND,
	[TBV_OP_WRITE] = IB_WC_RDMA_WRITE,
	[TBV_OP_ATOMIC_WRITE] = TBV_WC_ATOMIC_WRITE,
	[TBV_OP_FLUSH] = TBV_WC_FLUSH,
	[TBV_OP_READ] = IB_WC_RDMA_READ,
	[TBV_OP_COMPARE_SWAP] = IB_WC_COMP_SWAP,
	[TBV_OP_FETCH_ADD] = IB_WC_FETCH_ADD,
	[TBV_OP_BIND] = IB_WC_BIND_MW,
	[TBV_OP_REGISTER] = IB_WC_REG_MR,
	[TBV_OP_INVALIDATE] = IB_WC_LOCAL_INV,
	[TBV_OP_RECEIVE] = IB_WC_RECV,
	[TBV_OP_RECEIVE_WRITE] = IB_WC_RECV_RDMA_WITH_IMM,
};

static __always_inline void translate(struct ib_wc *wc, struct ib_qp *ibqp,
				      const struct tbv_completion *done)
{
	*wc = (struct ib_wc){
		.wr_id = done->wr_id,
		.status = done->result,
		.opcode = opcodes[done->op],
		.byte_len = done->length,
		.qp = ibqp,
		.src_qp = done->src_qpn,
		.port_num = TBV_PORT,
	};
	if (done->flags & TBV_WORK_IMMEDIATE) {
		wc->wc_flags = IB_WC_WITH_IMM;
		wc->ex.imm_data = cpu_to_be32(done->immediate);
	} else if (done->flags & TBV_WORK_INVALIDATE) {
		wc->wc_flags = IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = done->immediate;
	}
	if (done->flags & (TBV_WORK_IPV4 | TBV_WORK_IPV6)) {
		wc->wc_flags |= IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE;
		wc->network_hdr_type = done->flags & TBV_WORK_IPV4 ?
					       RDMA_NETWORK_IPV4 :
					       RDMA_NETWORK_IPV6;
	}
}

/* The stock provider passes these on as they are, and one bit differs there. */
static u32 user_flags(int flags)
{
	const u32 user_with_invalidate = BIT(3);

	return (flags & (IB_WC_GRH | IB_WC_WITH_IMM)) |
	       (flags & IB_WC_WITH_INVALIDATE ? user_with_invalidate : 0);
}

/*
 * RoCE has no service level, and ConnectX reports a datagram's IP version in its
 * place. UCX 1.18 expects that of every device, and drops IPv4 without it.
 */
static u8 packet_type(const struct ib_wc *wc)
{
	if (!(wc->wc_flags & IB_WC_GRH))
		return 0;
	return wc->network_hdr_type == RDMA_NETWORK_IPV4 ? 2 : 1;
}

static u32 entries_from(const struct tbv_cq *cq, u32 consumer)
{
	lockdep_assert_held(&cq->lock);
	return (cq->queue.index - consumer) & cq->queue.mask;
}

/*
 * Before rdma-core 55, the stock provider's ibv_end_poll() steps past the
 * producer once ibv_next_poll() has found no more. The next poll returns the
 * slot after the producer's, with no call to us, so we keep an error there.
 */
static void lay_trap(struct tbv_cq *cq, u32 producer)
{
	struct ib_uverbs_wc *slot = tbv_queue_slot(&cq->queue, producer + 1);

	lockdep_assert_held(&cq->lock);
	if (((producer + 1) & cq->queue.mask) != cq->consumer)
		*slot = (struct ib_uverbs_wc){ .status = IB_WC_GENERAL_ERR };
}

/*
 * Returns true the first time that the consumer has gone too far. Stepping
 * back for it would hide that it skips what arrives just before that step.
 */
static bool follow_consumer(struct tbv_cq *cq)
{
	u32 consumer = tbv_queue_consumer(&cq->queue);

	if (unlikely(cq->overtaken))
		return false;
	cq->overtaken = entries_from(cq, consumer) >
			entries_from(cq, cq->consumer);
	cq->consumer = consumer;
	return cq->overtaken;
}

static void store(struct tbv_cq *cq, struct ib_qp *ibqp,
		  const struct tbv_completion *done)
{
	void *slot = tbv_queue_slot(&cq->queue, cq->queue.index);
	struct ib_wc wc;

	if (!cq->queue.mapping) {
		translate(slot, ibqp, done);
	} else {
		translate(&wc, ibqp, done);
		lay_trap(cq, cq->queue.index + 1);
		*(struct ib_uverbs_wc *)slot = (struct ib_uverbs_wc){
			.wr_id = wc.wr_id,
			.status = wc.status,
			.opcode = wc.opcode,
			.byte_len = wc.byte_len,
			.ex.imm_data = wc.ex.imm_data,
			.qp_num = wc.qp->qp_num,
			.src_qp = wc.src_qp,
			.wc_flags = user_flags(wc.wc_flags),
			.sl = packet_type(&wc),
			.port_num = wc.port_num,
		};
	}
	cq->queue.index = tbv_queue_produced(&cq->queue, cq->queue.index);
}

static void set_unattended(struct tbv_cq *cq, bool unattended)
{
	struct tbv_cq_header *header = (void *)cq->queue.shared;

	lockdep_assert_held(&cq->lock);
	if (READ_ONCE(header->unattended) != unattended)
		WRITE_ONCE(header->unattended, unattended);
}

static void report_error(struct ib_cq *ibcq)
{
	struct ib_event event = {
		.device = ibcq->device,
		.element.cq = ibcq,
		.event = IB_EVENT_CQ_ERR,
	};

	if (ibcq->event_handler)
		ibcq->event_handler(&event, ibcq->cq_context);
}

static void log_overtaking(const struct tbv_cq *cq)
{
	pr_warn_ratelimited(
		"%s: a program polled past the end of a CQ, as ibv_end_poll() does in the rxe provider before rdma-core 55; upgrade that, or use ibv_poll_cq()\n",
		dev_name(&cq->ibcq.device->dev));
}

static void report_overtaking(struct tbv_cq *cq)
{
	log_overtaking(cq);
	report_error(&cq->ibcq);
}

bool tbv_cq_complete(struct tbv_qp *core, const struct tbv_completion *done)
{
	struct ib_qp *ibqp = to_vqp(core)->ibqp;
	struct tbv_cq *cq = to_cq(done->op >= TBV_OP_RECEIVE ? ibqp->recv_cq :
							       ibqp->send_cq);
	bool solicited = done->result || done->flags & TBV_WORK_SOLICITED;
	bool overtakes, stored, overflows, notify;
	unsigned long flags;

	spin_lock_irqsave(&cq->lock, flags);
	overtakes = follow_consumer(cq);
	stored = !cq->overtaken &&
		 entries_from(cq, cq->consumer) < (u32)cq->ibcq.cqe;
	overflows = !stored && !cq->overtaken && !cq->overflowed;
	cq->overflowed |= overflows;
	if (stored)
		store(cq, ibqp, done);
	if (core->channel)
		set_unattended(cq,
			       tbv_napi_lacks_poller(to_napi(core->channel)));
	notify = cq->armed & IB_CQ_NEXT_COMP || (cq->armed && solicited);
	if (notify)
		cq->armed = 0;
	spin_unlock_irqrestore(&cq->lock, flags);

	if (unlikely(overtakes))
		report_overtaking(cq);
	if (unlikely(overflows))
		report_error(&cq->ibcq);
	if (notify && cq->ibcq.comp_handler)
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
	return stored;
}

/* A process reads its completions itself, and calls only to do the receiving. */
static void stand_in(struct tbv_cq *cq)
{
	struct tbv_channel *channel;
	bool unattended = false;
	u32 cursor = 0;

	local_bh_disable();
	while ((channel = tbv_next_channel(NULL, &cursor)))
		unattended |= tbv_napi_stand_in(to_napi(channel));
	local_bh_enable();
	if (unattended)
		return;
	spin_lock_irq(&cq->lock);
	set_unattended(cq, false);
	spin_unlock_irq(&cq->lock);
}

static int poll_cq(struct ib_cq *ibcq, int most, struct ib_wc *wc)
{
	struct tbv_cq *cq = to_cq(ibcq);
	unsigned long flags;
	int count = 0;
	u32 index;

	if (ibcq->uobject) {
		stand_in(cq);
		return 0;
	}
	spin_lock_irqsave(&cq->lock, flags);
	index = tbv_queue_consumer(&cq->queue);
	while (count < most && index != cq->queue.index) {
		wc[count++] =
			*(struct ib_wc *)tbv_queue_slot(&cq->queue, index);
		index = tbv_queue_consumed(&cq->queue, index);
	}
	spin_unlock_irqrestore(&cq->lock, flags);
	return count;
}

static int req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags request)
{
	struct tbv_cq *cq = to_cq(ibcq);
	unsigned long flags;
	bool overtakes, missed;

	spin_lock_irqsave(&cq->lock, flags);
	overtakes = follow_consumer(cq);
	cq->armed |= request & IB_CQ_SOLICITED_MASK;
	missed = cq->consumer != cq->queue.index;
	spin_unlock_irqrestore(&cq->lock, flags);
	if (overtakes)
		report_overtaking(cq);
	return missed && request & IB_CQ_REPORT_MISSED_EVENTS;
}

/* One more slot is kept for the trap, unless that would double the largest. */
static u32 capacity(const struct tbv_queue *queue, u32 entries)
{
	return max(queue->mask - 1, entries);
}

static int create_queue(struct ib_device *ibdev, struct tbv_queue *queue,
			u32 entries, struct ib_udata *udata)
{
	size_t size = udata ? sizeof(struct ib_uverbs_wc) :
			      sizeof(struct ib_wc);
	struct mminfo info = {};
	int err;

	if (!entries || entries > TBV_MAX_CQE)
		return tbv_refuse(ibdev, -EINVAL,
				  "a CQ holds 1 to %u entries, not %u",
				  TBV_MAX_CQE, entries);
	err = tbv_queue_create(ibdev, queue, min(entries + 1, TBV_MAX_CQE),
			       size, udata, &info);
	if (err)
		return err;
	err = tbv_respond(ibdev, udata, &info, sizeof(info));
	if (err)
		tbv_queue_destroy(queue);
	return err;
}

static int create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		     struct TBV_CQ_REQUEST *request)
{
	struct tbv_cq *cq = to_cq(ibcq);
	int err;

	if (attr->flags)
		return tbv_refuse(ibcq->device, -EOPNOTSUPP,
				  "the CQ flags %#x are not supported",
				  attr->flags);
	err = tbv_object_get(ibcq->device, TBV_OBJECT_CQ);
	if (err)
		return err;
	err = create_queue(ibcq->device, &cq->queue, attr->cqe,
			   tbv_cq_udata(request));
	if (err) {
		tbv_object_put(TBV_OBJECT_CQ);
		return err;
	}
	spin_lock_init(&cq->lock);
	mutex_init(&cq->resize_lock);
	ibcq->cqe = capacity(&cq->queue, attr->cqe);
	return 0;
}

/*
 * Copies the entries to the start of @other while more may arrive, and returns
 * their number once it has caught up. It drops the lock for all but the last
 * few. The providers do not poll meanwhile.
 */
static int catch_up(struct tbv_cq *cq, struct tbv_queue *other, u32 most)
{
	u32 first = cq->consumer, copied = 0, held;

	lockdep_assert_held(&cq->resize_lock);
	for (;;) {
		held = entries_from(cq, first);
		if (cq->overtaken || held < copied)
			return tbv_refuse(
				cq->ibcq.device, -EINVAL,
				"the program has polled past the end of this CQ");
		if (held > most)
			return tbv_refuse(
				cq->ibcq.device, -EINVAL,
				"a CQ with %u completions cannot shrink to %u",
				held, most);
		if (held - copied <= LAST_BATCH)
			break;
		spin_unlock_irq(&cq->lock);
		tbv_queue_copy(other, copied, &cq->queue, first + copied,
			       held - copied);
		copied = held;
		spin_lock_irq(&cq->lock);
	}
	for (; copied < held; copied++)
		tbv_queue_copy_slot(other, copied, &cq->queue, first + copied);
	return held;
}

static int resize(struct ib_cq *ibcq, TBV_CQ_SIZE entries,
		  struct ib_udata *udata)
{
	struct tbv_cq *cq = to_cq(ibcq);
	struct tbv_queue other;
	bool overtakes;
	int err, held;

	/* The kernel's consumers could poll meanwhile. */
	if (!udata)
		return tbv_refuse(ibcq->device, -EOPNOTSUPP,
				  "a CQ of the kernel cannot be resized");
	err = create_queue(ibcq->device, &other, entries, udata);
	if (err)
		return err;

	mutex_lock(&cq->resize_lock);
	spin_lock_irq(&cq->lock);
	overtakes = follow_consumer(cq);
	held = catch_up(cq, &other, entries);
	if (held >= 0) {
		swap(cq->queue, other);
		cq->consumer = 0;
		cq->queue.index = held;
		cq->queue.shared->producer_index = held;
		lay_trap(cq, held);
		ibcq->cqe = capacity(&cq->queue, entries);
	}
	spin_unlock_irq(&cq->lock);
	mutex_unlock(&cq->resize_lock);

	if (overtakes)
		report_overtaking(cq);
	tbv_queue_destroy(&other);
	return min(held, 0);
}

static int destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct tbv_cq *cq = to_cq(ibcq);
	unsigned long flags;
	bool overtakes;

	/* A program that has met the trap may end before any other call. */
	spin_lock_irqsave(&cq->lock, flags);
	overtakes = follow_consumer(cq);
	spin_unlock_irqrestore(&cq->lock, flags);
	if (overtakes)
		log_overtaking(cq);
	mutex_destroy(&cq->resize_lock);
	tbv_queue_destroy(&cq->queue);
	tbv_object_put(TBV_OBJECT_CQ);
	return 0;
}

const struct ib_device_ops tbv_cq_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	.resize_user_cq = resize,
	INIT_RDMA_OBJ_SIZE(ib_cq, tbv_cq, ibcq),
};
