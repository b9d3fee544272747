// SPDX-License-Identifier: GPL-2.0-only
/*
 * A worker has the scheduler's idle policy, so calling it preempts nobody, and
 * it starts as soon as its core falls idle. The link never depends on it: what a
 * worker does not do, interrupts and the NAPI instances do.
 */

#include <linux/kthread.h>
#include <linux/rcupdate.h>
#include <linux/sched/stat.h>
#include <linux/timekeeping.h>
#include <uapi/linux/sched/types.h>

#include "kernel/link/worker.h"

static bool core_is_spare(void)
{
	return !need_resched() && single_task_running();
}

/* Lets time pass until @until. Returns whether the worker may go on. */
bool tbv_worker_pause(u64 until)
{
	/* A job can last for hours, and grace periods must not wait for it. */
	local_irq_disable();
	rcu_note_context_switch(false);
	local_irq_enable();
	while (core_is_spare()) {
		if (!until || ktime_get_ns() >= until)
			return true;
		cpu_relax();
	}
	return false;
}

static void end_wait(struct tbv_worker *worker, u64 now)
{
	u64 since = xchg(&worker->waits_since, 0);

	if (since && now > since)
		WRITE_ONCE(worker->waited_ns, worker->waited_ns + now - since);
}

/* How long it has been kept from its core since the last call. */
u64 tbv_worker_take_wait(struct tbv_worker *worker, u64 now)
{
	u64 since = READ_ONCE(worker->waits_since);
	u64 waited = xchg(&worker->waited_ns, 0);

	if (since && now > since &&
	    cmpxchg(&worker->waits_since, since, now) == since)
		waited += now - since;
	return waited;
}

static void serve(struct tbv_worker *worker)
{
	while (worker->ops->is_needed(worker) && !kthread_should_stop()) {
		preempt_disable();
		if (core_is_spare()) {
			end_wait(worker, ktime_get_ns());
			worker->ops->spin(worker);
			WRITE_ONCE(worker->waits_since, ktime_get_ns());
		}
		preempt_enable();
		/* Even the idle policy gets a slice now and then. We want none. */
		yield();
	}
	end_wait(worker, ktime_get_ns());
}

static int run(void *data)
{
	struct tbv_worker *worker = data;

	while (!kthread_should_stop()) {
		serve(worker);
		set_current_state(TASK_IDLE);
		WRITE_ONCE(worker->called, false);
		if (!kthread_should_stop())
			schedule();
		__set_current_state(TASK_RUNNING);
	}
	return 0;
}

/* Returns false if it cannot be called, or has been already. */
bool tbv_worker_call(struct tbv_worker *worker, u64 now)
{
	/* Pairs with the release in tbv_worker_start(). */
	struct task_struct *task = smp_load_acquire(&worker->task);

	if (!task || READ_ONCE(worker->called))
		return false;
	WRITE_ONCE(worker->called, true);
	WRITE_ONCE(worker->waits_since, now);
	wake_up_process(task);
	return true;
}

void tbv_worker_move(struct tbv_worker *worker, int cpu)
{
	if (worker->task &&
	    !cpumask_equal(worker->task->cpus_ptr, cpumask_of(cpu)))
		set_cpus_allowed_ptr(worker->task, cpumask_of(cpu));
}

/* Where spinning locks can sleep, no thread may keep its core, so there is none. */
int tbv_worker_start(struct tbv_worker *worker, const char *name, u32 number)
{
	const struct sched_attr idle = { .sched_policy = SCHED_IDLE };
	struct task_struct *task;

	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return 0;
	task = kthread_run(run, worker, "tbv-%s/%u", name, number);
	if (IS_ERR(task))
		return PTR_ERR(task);
	sched_setattr_nocheck(task, &idle);
	/* Pairs with the acquire in tbv_worker_call(). */
	smp_store_release(&worker->task, task);
	return 0;
}

/* Nobody calls it any more. */
void tbv_worker_stop(struct tbv_worker *worker)
{
	if (!worker->task)
		return;
	sched_set_normal(worker->task, 0);
	kthread_stop(worker->task);
}
