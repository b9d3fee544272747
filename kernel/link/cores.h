/* SPDX-License-Identifier: GPL-2.0-only */
/* The cores that a link's work runs on. */
#ifndef TBV_KERNEL_LINK_CORES_H
#define TBV_KERNEL_LINK_CORES_H

#include <linux/pm_qos.h>
#include <linux/workqueue.h>

#include "engine/crew.h"
#include "kernel/link/worker.h"

struct tbv_cores;

enum tbv_role {
	TBV_ROLE_RECEIVER,
	TBV_ROLE_SENDER,
	TBV_ROLE_HELPER,
	TBV_ROLES = TBV_ROLE_HELPER + TBV_MAX_HELPERS,
};

/**
 * struct tbv_cores_ops - what runs on the cores
 * @poller: The receiver's worker.
 * @helper: Those that share copies.
 * @steer: Send the link's interrupts to the receiver's core.
 */
struct tbv_cores_ops {
	struct tbv_worker_ops poller;
	struct tbv_worker_ops helper;
	void (*steer)(struct tbv_cores *cores);
};

struct tbv_cores {
	const struct tbv_cores_ops *ops;
	u32 index;
	/* Hints from the data path. */
	int program_cpu;
	u64 job_at;
	/* The rest changes under the lock in cores.c. Others read single words. */
	bool in_use;
	int cpus[TBV_ROLES]; /* -1 for a helper that would share one */
	struct tbv_worker workers[TBV_ROLES]; /* the sender has none */
	struct dev_pm_qos_request latency[TBV_ROLE_HELPER];
	struct cpumask crowded;
	struct delayed_work review;
};

int tbv_cores_init(struct tbv_cores *cores, const struct tbv_cores_ops *ops,
		   u32 index);
void tbv_cores_destroy(struct tbv_cores *cores);
void tbv_cores_note_job(struct tbv_cores *cores, u64 now);
void tbv_cores_call_helper(struct tbv_cores *cores, u64 now);

/* Call from a program's system call. */
static inline void tbv_cores_note_program(struct tbv_cores *cores)
{
	if (READ_ONCE(cores->program_cpu) != smp_processor_id())
		WRITE_ONCE(cores->program_cpu, smp_processor_id());
}

static inline int tbv_cpu_of(const struct tbv_cores *cores, enum tbv_role role)
{
	return READ_ONCE(cores->cpus[role]);
}

#endif
