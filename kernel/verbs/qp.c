// SPDX-License-Identifier: GPL-2.0-only
/* Creating, finding and destroying QPs, and their timers and events. */

#include <linux/module.h>
#include <linux/vmalloc.h>

#include "kernel/verbs/doorbell.h"
#include "kernel/verbs/tally.h"
#include "kernel/verbs/verbs.h"

#define GSI_QPN 1
/* The last generation would reach the multicast number. */
#define GENERATIONS (TBV_MULTICAST_QPN / TBV_MAX_QPS)
/* Enough for a full queue. A program could post for ever. */
#define FLUSH_ROUNDS (2 * TBV_MAX_WR / TBV_FLUSH_BATCH)

/*
 * By number modulo TBV_MAX_QPS. The places are used in turn and each round has
 * other high bits, so that late frames find no new QP under an old number.
 */
static struct tbv_vqp __rcu *qps[TBV_MAX_QPS];
/* Guards the filling of a place, and the next two. */
static DEFINE_MUTEX(numbers_lock);
static u32 next_place;
static u32 generation;
static struct tbv_engine *qp_engine;

struct tbv_qp *tbv_find_qp(struct tbv_engine *engine, u32 qpn)
{
	struct tbv_vqp *qp = rcu_dereference_raw(qps[qpn % TBV_MAX_QPS]);

	return qp && qp->core.actor.qpn == qpn ? &qp->core : NULL;
}

/*
 * Calls @visit with softirqs off, which also keeps the QP's memory there, and
 * again while it returns true.
 */
static void visit_qps(bool (*visit)(struct tbv_qp *core, const void *data),
		      const void *data)
{
	for (u32 place = 0; place < TBV_MAX_QPS; place++) {
		bool again = rcu_access_pointer(qps[place]);

		for (u32 round = 0; again && round < FLUSH_ROUNDS; round++) {
			struct tbv_vqp *qp;

			local_bh_disable();
			qp = rcu_dereference_bh(qps[place]);
			again = qp && visit(&qp->core, data);
			local_bh_enable();
			cond_resched();
		}
	}
}

static bool lose_peer(struct tbv_qp *core, const void *channel)
{
	tbv_qp_lose_peer(core, channel);
	return false;
}

/* Its program is about to lose its CQs, so nothing is left for later. */
static bool lose_device(struct tbv_qp *core, const void *ibdev)
{
	bool affected;

	tbv_qp_lock(core);
	affected = core->state != TBV_QP_RESET && !core->actor.privileged &&
		   to_vqp(core)->ibqp->device == ibdev;
	if (affected)
		tbv_qp_fail(core, TBV_EVENT_FATAL);
	tbv_qp_unlock(core);
	tbv_qp_settle(core);
	return affected && tbv_qp_flush(core);
}

void tbv_qps_lose_peer(const struct tbv_channel *channel)
{
	visit_qps(lose_peer, channel);
}

/* The kernel's consumers are told by the core, and keep their QPs till then. */
void tbv_qps_lose_device(const struct ib_device *ibdev)
{
	visit_qps(lose_device, ibdev);
}

void tbv_qp_event(struct tbv_qp *core, enum tbv_event what)
{
	static const enum ib_event_type types[] = {
		[TBV_EVENT_FATAL] = IB_EVENT_QP_FATAL,
		[TBV_EVENT_INVALID_REQUEST] = IB_EVENT_QP_REQ_ERR,
		[TBV_EVENT_ACCESS_DENIED] = IB_EVENT_QP_ACCESS_ERR,
		[TBV_EVENT_ESTABLISHED] = IB_EVENT_COMM_EST,
		[TBV_EVENT_DRAINED] = IB_EVENT_SQ_DRAINED,
		[TBV_EVENT_ERROR_STATE] = IB_EVENT_QP_LAST_WQE_REACHED,
	};
	struct ib_qp *ibqp = to_vqp(core)->ibqp;
	struct ib_event event = {
		.device = ibqp->device,
		.element.qp = ibqp,
		.event = types[what],
	};

	if (what == TBV_EVENT_ERROR_STATE)
		WRITE_ONCE(tbv_doorbell_of(to_vqp(core))->failed, true);
	if (what == TBV_EVENT_ERROR_STATE && !ibqp->srq)
		tbv_sweep_add(to_vqp(core));
	else if (ibqp->event_handler)
		ibqp->event_handler(&event, ibqp->qp_context);
}

/* The slack lets the timers of many QPs share an interrupt. */
void tbv_qp_start_timer(struct tbv_qp *core, u64 delay_ns)
{
	hrtimer_start_range_ns(&to_vqp(core)->timer, delay_ns, delay_ns / 8,
			       HRTIMER_MODE_REL_SOFT);
}

static enum hrtimer_restart timer_expired(struct hrtimer *timer)
{
	tbv_qp_timer(&container_of(timer, struct tbv_vqp, timer)->core,
		     ktime_get_ns());
	return HRTIMER_NORESTART;
}

static bool catch_up(struct tbv_vqp *qp)
{
	bool more;

	local_bh_disable();
	more = tbv_qp_catch_up(&qp->core);
	local_bh_enable();
	return more;
}

static void run_deferred(struct work_struct *work)
{
	catch_up(container_of(work, struct tbv_vqp, deferred));
}

/* A thread on this CPU would wait for a real-time program that spins for it. */
void tbv_qp_defer(struct tbv_qp *core)
{
	queue_work(system_bh_wq, &to_vqp(core)->deferred);
}

/* Does what was deferred now, for a caller that may sleep. */
void tbv_qp_finish(struct tbv_vqp *qp)
{
	for (u32 i = 0; i < FLUSH_ROUNDS && catch_up(qp); i++)
		cond_resched();
}

static void ring_doorbell(struct work_struct *work)
{
	tbv_ring_doorbell(container_of(work, struct tbv_vqp, doorbell));
}

static int read_type(struct ib_device *ibdev, struct tbv_qp *core,
		     const struct ib_qp_init_attr *init)
{
	if (init->create_flags)
		return tbv_refuse(ibdev, -EOPNOTSUPP,
				  "the QP flags %#x are not supported",
				  init->create_flags);
	switch (init->qp_type) {
	case IB_QPT_RC:
		core->type = TBV_QP_RC;
		return 0;
	case IB_QPT_UC:
		core->type = TBV_QP_UC;
		return 0;
	case IB_QPT_UD:
	case IB_QPT_GSI:
		core->type = TBV_QP_UD;
		return 0;
	default:
		return tbv_refuse(ibdev, -EOPNOTSUPP,
				  "the QP type %d is not RC, UC or UD",
				  init->qp_type);
	}
}

/* kvzalloc() would round a large size up to a power of two. */
static void *alloc_slots(size_t size)
{
	gfp_t flags = GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN;

	return size > PAGE_SIZE ? __vmalloc(size, flags) : kmalloc(size, flags);
}

static int check_send_cap(struct ib_device *ibdev, const struct ib_qp_cap *cap)
{
	if (cap->max_send_wr > TBV_MAX_WR)
		return tbv_refuse(ibdev, -EINVAL, "max_send_wr is %u, above %u",
				  cap->max_send_wr, TBV_MAX_WR);
	if (cap->max_send_sge > TBV_MAX_SGE)
		return tbv_refuse(ibdev, -EINVAL,
				  "max_send_sge is %u, above %u",
				  cap->max_send_sge, TBV_MAX_SGE);
	if (cap->max_inline_data > TBV_MAX_INLINE)
		return tbv_refuse(ibdev, -EINVAL,
				  "max_inline_data is %u, above %u",
				  cap->max_inline_data, TBV_MAX_INLINE);
	return 0;
}

static int create_sq(struct tbv_vqp *qp, bool sends_linger,
		     struct ib_udata *udata, struct mminfo *info)
{
	struct tbv_requester *req = &qp->core.requester;
	struct ib_device *ibdev = qp->ibqp->device;
	struct ib_qp_cap *cap = &qp->cap;
	u32 room, depth = max(cap->max_send_wr, 1U);
	int err;

	err = check_send_cap(ibdev, cap);
	if (err)
		return err;
	/*
	 * SGEs and inline bytes share the end of a slot. A QP that wants any of
	 * the latter gets all, as NCCL posts eight times what it has asked for.
	 */
	static_assert(sizeof(struct rxe_sge[TBV_MAX_SGE]) <= TBV_MAX_INLINE);
	if (cap->max_inline_data)
		room = TBV_MAX_INLINE;
	else
		room = max(cap->max_send_sge, 1U) * sizeof(struct rxe_sge);
	err = tbv_queue_create(ibdev, &qp->sq, cap->max_send_wr,
			       sizeof(struct rxe_send_wqe) + room, udata, info);
	if (err)
		return err;
	cap->max_send_wr = qp->sq.mask;
	cap->max_send_sge = room / sizeof(struct rxe_sge);
	cap->max_inline_data = room;

	req->slot_size = sizeof(struct tbv_send) + room;
	/* The shared queue may hold twice as many. Those wait there for a slot. */
	req->slot_count = sends_linger ? roundup_pow_of_two(depth) : 1;
	req->slots = alloc_slots((size_t)req->slot_count * req->slot_size);
	if (!req->slots)
		return tbv_refuse(ibdev, -ENOMEM, "no memory for %u sends",
				  req->slot_count);
	if (qp->core.type != TBV_QP_RC)
		return 0;
	qp->core.responses.queue = kcalloc(
		TBV_MAX_READS, sizeof(struct tbv_response), GFP_KERNEL_ACCOUNT);
	return qp->core.responses.queue ? 0 : -ENOMEM;
}

static int create_queues(struct tbv_vqp *qp, bool has_srq, bool sends_linger,
			 struct ib_udata *udata)
{
	struct ib_device *ibdev = qp->ibqp->device;
	struct rxe_create_qp_resp response = {};
	struct ib_qp_cap *cap = &qp->cap;
	int err = create_sq(qp, sends_linger, udata, &response.sq_mi);

	if (!err && !has_srq)
		err = tbv_rq_create(ibdev, &qp->rq, cap->max_recv_wr,
				    cap->max_recv_sge, udata, &response.rq_mi);
	cap->max_recv_wr = qp->rq.queue.mask;
	cap->max_recv_sge = qp->rq.max_sge;
	return err ?: tbv_respond(ibdev, udata, &response, sizeof(response));
}

static void free_queues(struct tbv_vqp *qp)
{
	tbv_queue_destroy(&qp->sq);
	tbv_queue_destroy(&qp->rq.queue);
	kvfree(qp->core.requester.slots);
	kfree(qp->core.responses.queue);
}

/* Returns TBV_MAX_QPS if none is free. */
static u32 free_place_from(u32 place)
{
	lockdep_assert_held(&numbers_lock);
	while (place < TBV_MAX_QPS && rcu_access_pointer(qps[place]))
		place++;
	return place;
}

static u32 next_free_place(void)
{
	u32 place = free_place_from(next_place);

	if (place < TBV_MAX_QPS)
		return place;
	generation = (generation + 1) % GENERATIONS;
	return free_place_from(GSI_QPN + 1);
}

static int take_number(struct tbv_vqp *qp, bool gsi)
{
	bool is_free;
	u32 place;

	mutex_lock(&numbers_lock);
	place = gsi ? GSI_QPN : next_free_place();
	is_free = place < TBV_MAX_QPS && !rcu_access_pointer(qps[place]);
	if (is_free) {
		qp->core.actor.qpn = gsi ? place :
					   generation * TBV_MAX_QPS + place;
		next_place = gsi ? next_place : place + 1;
		rcu_assign_pointer(qps[place], qp);
	}
	mutex_unlock(&numbers_lock);
	if (!is_free)
		return tbv_refuse(qp->ibqp->device, -EBUSY,
				  "no QP number is free");
	return 0;
}

/* With @sends_linger, many sends can have left and not yet have finished. */
int tbv_qp_create(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
		  struct ib_udata *udata, bool sends_linger)
{
	bool gsi = init->qp_type == IB_QPT_GSI;
	struct tbv_vqp *qp;
	int err = gsi ? 0 : tbv_object_get(ibqp->device, TBV_OBJECT_QP);

	if (err)
		return err;
	qp = kzalloc(sizeof(*qp), GFP_KERNEL_ACCOUNT);
	if (!qp) {
		err = -ENOMEM;
		goto put_object;
	}
	qp->ibqp = ibqp;
	qp->cap = init->cap;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->core.actor = (struct tbv_actor){
		.engine = qp_engine,
		.domain = ibqp->pd,
		.privileged = !udata,
	};
	tbv_qp_init(&qp->core, get_random_u32());
	qp->core.tally = udata ? tbv_tally_of_caller() : NULL;
	spin_lock_init(&qp->post_lock);
	mutex_init(&qp->modify_lock);
	INIT_WORK(&qp->deferred, run_deferred);
	INIT_LIST_HEAD(&qp->sweep_node);
	INIT_WORK(&qp->doorbell, ring_doorbell);
	hrtimer_setup(&qp->timer, timer_expired, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL_SOFT);

	err = read_type(ibqp->device, &qp->core, init);
	if (!err)
		err = create_queues(qp, init->srq, sends_linger, udata);
	if (!err)
		err = take_number(qp, gsi);
	if (err)
		goto free_qp;
	container_of(ibqp, struct tbv_qp_handle, ibqp)->qp = qp;
	ibqp->qp_num = qp->core.actor.qpn;
	init->cap = qp->cap;
	return 0;

free_qp:
	tbv_tally_put(qp->core.tally);
	free_queues(qp);
	kfree(qp);
put_object:
	if (!gsi)
		tbv_object_put(TBV_OBJECT_QP);
	return err;
}

/*
 * NFS and NVMe never let go of a device whose links have gone, so an unload would
 * wait for ever. A reference on the module has the kernel refuse it instead.
 */
static bool holds_module(const struct ib_qp *ibqp)
{
	return ibqp->qp_type == IB_QPT_RC && !ibqp->uobject;
}

static int create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
		     struct ib_udata *udata)
{
	int err;

	if (holds_module(ibqp) && !try_module_get(THIS_MODULE))
		return tbv_refuse(ibqp->device, -ENODEV,
				  "the driver is being unloaded");
	err = tbv_qp_create(ibqp, init, udata, init->qp_type == IB_QPT_RC);
	if (err && holds_module(ibqp))
		module_put(THIS_MODULE);
	return err;
}

/*
 * A reset QP is on no channel, takes no frame and starts no timer. Those who
 * have found it already see that under its locks, and go no further.
 */
int tbv_qp_destroy(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct tbv_vqp *qp = to_qp(ibqp);

	local_bh_disable();
	tbv_doorbell_forget(qp);
	tbv_qp_lock(&qp->core);
	tbv_qp_enter(&qp->core, TBV_QP_RESET);
	tbv_sweep_remove(qp);
	tbv_qp_unlock(&qp->core);
	tbv_qp_withdraw(&qp->core);
	local_bh_enable();
	RCU_INIT_POINTER(qps[qp->core.actor.qpn % TBV_MAX_QPS], NULL);

	cancel_work_sync(&qp->doorbell);
	hrtimer_cancel(&qp->timer);
	cancel_work_sync(&qp->deferred);
	tbv_tally_put(qp->core.tally);
	free_queues(qp);
	kfree_rcu(qp, rcu);
	if (ibqp->qp_type != IB_QPT_GSI)
		tbv_object_put(TBV_OBJECT_QP);
	if (holds_module(ibqp))
		module_put(THIS_MODULE);
	return 0;
}

const struct ib_device_ops tbv_qp_life_ops = {
	.create_qp = create_qp,
	.destroy_qp = tbv_qp_destroy,
	INIT_RDMA_OBJ_SIZE(ib_qp, tbv_qp_handle, ibqp),
};

void tbv_qps_init(struct tbv_engine *engine)
{
	qp_engine = engine;
	next_place = GSI_QPN + 1;
}

void tbv_qps_exit(void)
{
	tbv_sweep_exit();
}
