// SPDX-License-Identifier: GPL-2.0-only
/*
 * Picks a link's cores: near the program but not its own, in one cache, and never
 * one that is set aside. While a job runs, they are kept from sleeping deeply,
 * and one that turns out to be wanted by others is given up.
 */

#include <linux/cpu.h>
#include <linux/sched/isolation.h>

#include "kernel/link/cores.h"

#define REVIEW_NS (250 * TBV_MSEC)
#define IN_USE_NS TBV_SEC
/* It allows the lightest sleep alone: AMD's C2 takes 18 us to end. */
#define WAKE_LATENCY_US 10

/* What speaks against a core. */
enum {
	COST_MOVE = 1,
	COST_BUSY_SIBLING = 2,
	COST_OTHER_CACHE = 4,
	COST_OTHER_ROLE = 8,
	COST_CROWDED = 12,
	COST_PROGRAM = 16,
};

/* Guards the count of each core's roles, and each link's choice. */
static DEFINE_MUTEX(cores_lock);
static DEFINE_PER_CPU(u32, roles);

static bool is_busy(const struct tbv_cores *cores, int cpu)
{
	return per_cpu(roles, cpu) || cpu == READ_ONCE(cores->program_cpu);
}

static u32 cost_of(const struct tbv_cores *cores, enum tbv_role role, int cpu)
{
	int program = READ_ONCE(cores->program_cpu);
	int near = role == TBV_ROLE_RECEIVER ? program :
					       cores->cpus[TBV_ROLE_RECEIVER];
	u32 cost = COST_OTHER_ROLE * per_cpu(roles, cpu);
	int sibling;

	for_each_cpu(sibling, topology_sibling_cpumask(cpu))
		if (sibling != cpu && is_busy(cores, sibling))
			cost += COST_BUSY_SIBLING;
	if (near >= 0 && tbv_cache_of(cpu) != tbv_cache_of(near))
		cost += COST_OTHER_CACHE;
	if (cpumask_test_cpu(cpu, &cores->crowded))
		cost += COST_CROWDED;
	if (cpu == program)
		cost += COST_PROGRAM;
	return cost + (cpu == cores->cpus[role] ? 0 : COST_MOVE);
}

static int choose(const struct tbv_cores *cores, enum tbv_role role)
{
	/* A helper that shared its core would add nothing. */
	u32 least = role < TBV_ROLE_HELPER ? U32_MAX : COST_OTHER_ROLE;
	int cpu, best = role < TBV_ROLE_HELPER ? raw_smp_processor_id() : -1;

	for_each_online_cpu(cpu) {
		u32 cost = cost_of(cores, role, cpu);

		if (cost < least && housekeeping_cpu(cpu, HK_TYPE_DOMAIN) &&
		    housekeeping_cpu(cpu, HK_TYPE_TICK)) {
			least = cost;
			best = cpu;
		}
	}
	return best;
}

/* Helpers seldom run, so other links may take their cores. */
static void count_roles(const struct tbv_cores *cores, u32 first, u32 end,
			int change)
{
	lockdep_assert_held(&cores_lock);
	for (u32 role = first; role < end; role++)
		if (cores->cpus[role] >= 0)
			per_cpu(roles, cores->cpus[role]) += change;
}

static void drop_latency(struct dev_pm_qos_request *request)
{
	if (dev_pm_qos_request_active(request))
		dev_pm_qos_remove_request(request);
}

/* Without it the link is only slower. */
static void hold_latency(struct dev_pm_qos_request *request, int cpu)
{
	struct device *dev = get_cpu_device(cpu);

	if (request->dev == dev)
		return;
	drop_latency(request);
	dev_pm_qos_add_request(dev, request, DEV_PM_QOS_RESUME_LATENCY,
			       WAKE_LATENCY_US);
}

static void assign(struct tbv_cores *cores, enum tbv_role role, int cpu)
{
	struct tbv_worker *worker = &cores->workers[role];

	WRITE_ONCE(cores->cpus[role], cpu);
	if (cpu < 0 || !cores->in_use)
		return;
	if (role < TBV_ROLE_HELPER)
		hold_latency(&cores->latency[role], cpu);
	else if (!worker->task)
		tbv_worker_start(worker, "copy", cores->index);
	tbv_worker_move(worker, cpu);
}

static void choose_all(struct tbv_cores *cores)
{
	int receiver = cores->cpus[TBV_ROLE_RECEIVER];

	for (u32 role = 0; role < TBV_ROLES; role++) {
		assign(cores, role, choose(cores, role));
		count_roles(cores, role, role + 1, 1);
	}
	count_roles(cores, cores->in_use ? TBV_ROLE_HELPER : 0, TBV_ROLES, -1);
	if (cores->cpus[TBV_ROLE_RECEIVER] != receiver)
		cores->ops->steer(cores);
}

static void note_crowding(struct tbv_cores *cores, u64 now)
{
	for (u32 role = 0; role < TBV_ROLES; role++)
		if (tbv_worker_take_wait(&cores->workers[role], now) >
			    REVIEW_NS / 2 &&
		    cores->in_use && cores->cpus[role] >= 0)
			cpumask_set_cpu(cores->cpus[role], &cores->crowded);
}

static void release(struct tbv_cores *cores)
{
	for (u32 role = 0; role < TBV_ROLE_HELPER; role++)
		drop_latency(&cores->latency[role]);
	cpumask_clear(&cores->crowded);
}

static void review(struct work_struct *work)
{
	struct tbv_cores *cores =
		container_of(work, struct tbv_cores, review.work);
	u64 now = ktime_get_ns();

	mutex_lock(&cores_lock);
	note_crowding(cores, now);
	count_roles(cores, 0, TBV_ROLE_HELPER, -cores->in_use);
	WRITE_ONCE(cores->in_use, now < READ_ONCE(cores->job_at) + IN_USE_NS);
	if (cores->in_use) {
		choose_all(cores);
		queue_delayed_work(system_long_wq, &cores->review,
				   nsecs_to_jiffies(REVIEW_NS));
	} else {
		release(cores);
	}
	mutex_unlock(&cores_lock);
}

void tbv_cores_note_job(struct tbv_cores *cores, u64 now)
{
	if (now > READ_ONCE(cores->job_at) + TBV_MSEC)
		WRITE_ONCE(cores->job_at, now);
	if (!READ_ONCE(cores->in_use))
		queue_delayed_work(system_long_wq, &cores->review, 0);
}

/* Calls one more, if there is a core for it. */
void tbv_cores_call_helper(struct tbv_cores *cores, u64 now)
{
	for (u32 role = TBV_ROLE_HELPER; role < TBV_ROLES; role++)
		if (tbv_cpu_of(cores, role) >= 0 &&
		    tbv_worker_call(&cores->workers[role], now))
			return;
}

/* Starts from zeroed memory. */
int tbv_cores_init(struct tbv_cores *cores, const struct tbv_cores_ops *ops,
		   u32 index)
{
	cores->ops = ops;
	cores->index = index;
	cores->program_cpu = -1;
	INIT_DELAYED_WORK(&cores->review, review);
	for (u32 role = 0; role < TBV_ROLES; role++) {
		cores->cpus[role] = -1;
		cores->workers[role].owner = cores;
		cores->workers[role].ops = role ? &ops->helper : &ops->poller;
	}
	mutex_lock(&cores_lock);
	choose_all(cores);
	mutex_unlock(&cores_lock);
	return tbv_worker_start(&cores->workers[TBV_ROLE_RECEIVER], "poll",
				index);
}

/* The link has no work left, and so calls neither a worker nor a review. */
void tbv_cores_destroy(struct tbv_cores *cores)
{
	cancel_delayed_work_sync(&cores->review);
	for (u32 role = 0; role < TBV_ROLES; role++)
		tbv_worker_stop(&cores->workers[role]);
	mutex_lock(&cores_lock);
	count_roles(cores, 0, TBV_ROLE_HELPER, -cores->in_use);
	release(cores);
	mutex_unlock(&cores_lock);
}
