// SPDX-License-Identifier: GPL-2.0-only
/*
 * A process posts receives without telling us, also in the error state, where
 * they have to be flushed. So those QPs are looked at in turn, a fixed number at
 * a time. Programs drain a QP right after it fails, so the newest have turns of
 * their own.
 */

#include "kernel/verbs/verbs.h"

#define SWEEP_INTERVAL (HZ / 50)
#define SWEEP_BATCH 64
#define RECENT_JIFFIES HZ

/* Guards both lists, and each QP's place in them. It comes after a QP's locks. */
static DEFINE_SPINLOCK(sweep_lock);
static LIST_HEAD(recent);
static LIST_HEAD(older);

static void sweep(struct work_struct *work);
static DECLARE_DELAYED_WORK(sweep_work, sweep);

static struct tbv_vqp *take_turn(struct list_head *list)
{
	struct tbv_vqp *qp;

	spin_lock(&sweep_lock);
	qp = list_first_entry_or_null(list, struct tbv_vqp, sweep_node);
	if (qp && time_after(jiffies, qp->failed_at + RECENT_JIFFIES))
		list = &older;
	if (qp)
		list_move_tail(&qp->sweep_node, list);
	spin_unlock(&sweep_lock);
	return qp;
}

static void sweep_list(struct list_head *list)
{
	const struct tbv_vqp *first = NULL;

	for (u32 i = 0; i < SWEEP_BATCH; i++) {
		struct tbv_vqp *qp;

		/* This also keeps the QP's memory there. */
		local_bh_disable();
		qp = take_turn(list);
		if (qp)
			tbv_qp_flush(&qp->core);
		local_bh_enable();
		if (!qp || qp == first)
			return;
		first = first ?: qp;
		cond_resched();
	}
}

static void sweep(struct work_struct *work)
{
	sweep_list(&recent);
	sweep_list(&older);
	spin_lock_bh(&sweep_lock);
	if (!list_empty(&recent) || !list_empty(&older))
		queue_delayed_work(system_dfl_wq, &sweep_work, SWEEP_INTERVAL);
	spin_unlock_bh(&sweep_lock);
}

void tbv_sweep_add(struct tbv_vqp *qp)
{
	lockdep_assert_held(&qp->core.rx_lock);
	spin_lock(&sweep_lock);
	qp->failed_at = jiffies;
	list_move_tail(&qp->sweep_node, &recent);
	spin_unlock(&sweep_lock);
	queue_delayed_work(system_dfl_wq, &sweep_work, SWEEP_INTERVAL);
}

void tbv_sweep_remove(struct tbv_vqp *qp)
{
	lockdep_assert_held(&qp->core.rx_lock);
	spin_lock(&sweep_lock);
	list_del_init(&qp->sweep_node);
	spin_unlock(&sweep_lock);
}

void tbv_sweep_exit(void)
{
	cancel_delayed_work_sync(&sweep_work);
}
