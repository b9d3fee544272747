// SPDX-License-Identifier: GPL-2.0-only
/* Modifying and querying QPs. */

#include "kernel/link/search.h"
#include "kernel/verbs/verbs.h"

#define PSN_MASK 0xffffff

TBV_SAME_NUMBER(TBV_QP_RTS, IB_QPS_RTS);
TBV_SAME_NUMBER(TBV_QP_ERROR, IB_QPS_ERR);

static const char *const state_names[] = {
	[IB_QPS_RESET] = "RESET", [IB_QPS_INIT] = "INIT", [IB_QPS_RTR] = "RTR",
	[IB_QPS_RTS] = "RTS",	  [IB_QPS_SQD] = "SQD",	  [IB_QPS_SQE] = "SQE",
	[IB_QPS_ERR] = "ERR",
};

static int check_values(const struct ib_qp *ibqp, const struct ib_qp_attr *attr,
			int mask)
{
	const struct {
		int bit;
		const char *name;
		u32 value, least, most;
	} ranges[] = {
		{ IB_QP_STATE, "qp_state", attr->qp_state, 0, IB_QPS_ERR },
		{ IB_QP_PORT, "port_num", attr->port_num, TBV_PORT, TBV_PORT },
		{ IB_QP_PKEY_INDEX, "pkey_index", attr->pkey_index, 0, 0 },
		{ IB_QP_PATH_MTU, "path_mtu", attr->path_mtu, IB_MTU_256,
		  IB_MTU_4096 },
		{ IB_QP_TIMEOUT, "timeout", attr->timeout, 0, 31 },
		{ IB_QP_MIN_RNR_TIMER, "min_rnr_timer", attr->min_rnr_timer, 0,
		  31 },
		{ IB_QP_RETRY_CNT, "retry_cnt", attr->retry_cnt, 0, 7 },
		{ IB_QP_RNR_RETRY, "rnr_retry", attr->rnr_retry, 0, 7 },
		{ IB_QP_MAX_QP_RD_ATOMIC, "max_rd_atomic", attr->max_rd_atomic,
		  0, TBV_MAX_READS },
		{ IB_QP_MAX_DEST_RD_ATOMIC, "max_dest_rd_atomic",
		  attr->max_dest_rd_atomic, 0, TBV_MAX_READS },
	};
	int unknown = mask & (~IB_QP_ATTR_STANDARD_BITS | IB_QP_ALT_PATH);

	if (unknown)
		return tbv_refuse(ibqp->device, -EOPNOTSUPP,
				  "QP %u: the attributes %#x are not supported",
				  ibqp->qp_num, unknown);
	for (u32 i = 0; i < ARRAY_SIZE(ranges); i++) {
		u32 value = ranges[i].value;

		if (mask & ranges[i].bit &&
		    (value < ranges[i].least || value > ranges[i].most))
			return tbv_refuse(ibqp->device, -EINVAL,
					  "QP %u: %s is %u, not %u to %u",
					  ibqp->qp_num, ranges[i].name, value,
					  ranges[i].least, ranges[i].most);
	}
	return 0;
}

#define FIELD(bit, field)                          \
	{ bit, offsetof(struct ib_qp_attr, field), \
	  sizeof_field(struct ib_qp_attr, field) }

static void remember(struct ib_qp_attr *kept, const struct ib_qp_attr *attr,
		     int mask)
{
	static const struct {
		int bit;
		u16 offset;
		u16 size;
	} fields[] = {
		FIELD(IB_QP_ACCESS_FLAGS, qp_access_flags),
		FIELD(IB_QP_PORT, port_num),
		FIELD(IB_QP_QKEY, qkey),
		FIELD(IB_QP_AV, ah_attr),
		FIELD(IB_QP_PATH_MTU, path_mtu),
		FIELD(IB_QP_TIMEOUT, timeout),
		FIELD(IB_QP_RETRY_CNT, retry_cnt),
		FIELD(IB_QP_RNR_RETRY, rnr_retry),
		FIELD(IB_QP_RQ_PSN, rq_psn),
		FIELD(IB_QP_SQ_PSN, sq_psn),
		FIELD(IB_QP_MAX_QP_RD_ATOMIC, max_rd_atomic),
		FIELD(IB_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic),
		FIELD(IB_QP_MIN_RNR_TIMER, min_rnr_timer),
		FIELD(IB_QP_DEST_QPN, dest_qp_num),
	};

	for (u32 i = 0; i < ARRAY_SIZE(fields); i++)
		if (mask & fields[i].bit)
			memcpy((u8 *)kept + fields[i].offset,
			       (const u8 *)attr + fields[i].offset,
			       fields[i].size);
	kept->ah_attr.grh.sgid_attr = NULL;
	kept->en_sqd_async_notify = mask & IB_QP_EN_SQD_ASYNC_NOTIFY &&
				    attr->en_sqd_async_notify;
}

static void tell_engine(struct tbv_vqp *qp)
{
	const struct ib_qp_attr *attr = &qp->attr;

	qp->core.attr = (struct tbv_qp_attr){
		.dest_qpn = attr->dest_qp_num & TBV_MULTICAST_QPN,
		.sq_psn = attr->sq_psn & PSN_MASK,
		.rq_psn = attr->rq_psn & PSN_MASK,
		.qkey = attr->qkey,
		.access = attr->qp_access_flags,
		.max_rd_atomic = attr->max_rd_atomic,
		.min_rnr_timer = attr->min_rnr_timer,
		.rnr_retry = attr->rnr_retry,
		.retry_count = attr->retry_cnt,
		.timeout = attr->timeout,
		.notify_drained = attr->en_sqd_async_notify,
	};
}

static void discard_receives(struct tbv_queue *queue)
{
	if (queue->shared)
		queue->index = tbv_queue_consumed(
			queue, tbv_queue_producer(queue) - 1);
}

/* Under both of the engine's locks, so that no failure slips in between. */
static int change(struct tbv_vqp *qp, const struct ib_qp_attr *attr, int mask,
		  struct tbv_channel *channel)
{
	enum ib_qp_state from = (enum ib_qp_state)qp->core.state;
	enum ib_qp_state to = mask & IB_QP_STATE ? attr->qp_state : from;
	const struct ib_qp *ibqp = qp->ibqp;

	if (mask & IB_QP_CUR_STATE && attr->cur_qp_state != from)
		return tbv_refuse(ibqp->device, -EINVAL,
				  "QP %u is in %s, which is not cur_qp_state",
				  ibqp->qp_num, state_names[from]);
	if (!ib_modify_qp_is_ok(from, to, ibqp->qp_type, mask))
		return tbv_refuse(
			ibqp->device, -EINVAL,
			"QP %u cannot go from %s to %s with the attributes %#x",
			ibqp->qp_num, state_names[from], state_names[to], mask);
	/* A connection's numbering belongs to its link, so it cannot move. */
	if (channel && qp->core.channel && channel != qp->core.channel)
		return tbv_refuse(
			ibqp->device, -EOPNOTSUPP,
			"QP %u needs a reset before it takes another peer",
			ibqp->qp_num);

	if (channel)
		qp->core.channel = channel;
	remember(&qp->attr, attr, mask);
	tell_engine(qp);
	tbv_qp_enter(&qp->core, (enum tbv_qp_state)to);
	if (to == IB_QPS_RESET) {
		discard_receives(&qp->rq.queue);
		tbv_sweep_remove(qp);
		WRITE_ONCE(tbv_doorbell_of(qp)->failed, false);
	}
	return 0;
}

static int change_locked(struct tbv_vqp *qp, const struct ib_qp_attr *attr,
			 int mask, struct tbv_channel *channel)
{
	int err;

	lockdep_assert_held(&qp->modify_lock);
	local_bh_disable();
	tbv_qp_lock(&qp->core);
	err = change(qp, attr, mask, channel);
	tbv_qp_unlock(&qp->core);
	local_bh_enable();
	return err;
}

/* The peers' mutex keeps the peer from being lost before it has this QP. */
static int connect(struct tbv_vqp *qp, const struct ib_qp_attr *attr, int mask)
{
	struct ib_device *ibdev = qp->ibqp->device;
	struct tbv_channel *channel;
	struct tbv_address address;
	int err = tbv_address_from_attr(ibdev, &address, &attr->ah_attr);

	if (err)
		return err;
	tbv_search_await(&address);
	mutex_lock(&tbv_peers.lock);
	channel = tbv_find_channel(qp->core.actor.engine, &address);
	if (channel)
		err = change_locked(qp, attr, mask, channel);
	mutex_unlock(&tbv_peers.lock);
	/* NCCL tries again on this error alone. */
	if (!channel)
		return tbv_refuse(ibdev, -ETIMEDOUT,
				  "QP %u: no peer has %pI6c at %pM",
				  qp->ibqp->qp_num, address.route.dgid,
				  address.mac);
	return err;
}

/* No state inherits work from the last, and the caller sees the whole change. */
static int modify(struct tbv_vqp *qp, const struct ib_qp_attr *attr, int mask,
		  bool connects)
{
	int err = check_values(qp->ibqp, attr, mask);

	if (err)
		return err;
	mutex_lock(&qp->modify_lock);
	tbv_qp_finish(qp);
	err = connects ? connect(qp, attr, mask) :
			 change_locked(qp, attr, mask, NULL);
	tbv_qp_finish(qp);
	mutex_unlock(&qp->modify_lock);
	return err;
}

/* For a device whose QPs have no peer to find. */
int tbv_qp_modify(struct tbv_vqp *qp, const struct ib_qp_attr *attr, int mask)
{
	return modify(qp, attr, mask, false);
}

static int modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		     struct ib_udata *udata)
{
	struct tbv_vqp *qp = to_qp(ibqp);

	return modify(qp, attr, mask,
		      mask & IB_QP_AV && qp->core.type != TBV_QP_UD);
}

static int query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	struct tbv_vqp *qp = to_qp(ibqp);

	mutex_lock(&qp->modify_lock);
	*attr = qp->attr;
	mutex_unlock(&qp->modify_lock);

	local_bh_disable();
	tbv_qp_lock(&qp->core);
	attr->qp_state = qp->core.failing ? IB_QPS_ERR :
					    (enum ib_qp_state)qp->core.state;
	attr->sq_draining = qp->core.requester.draining;
	tbv_qp_unlock(&qp->core);
	local_bh_enable();

	attr->cur_qp_state = attr->qp_state;
	attr->cap = qp->cap;
	*init = (struct ib_qp_init_attr){
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = qp->cap,
		.sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR :
						IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.port_num = TBV_PORT,
	};
	return 0;
}

const struct ib_device_ops tbv_qp_state_ops = {
	.modify_qp = modify_qp,
	.query_qp = query_qp,
};
