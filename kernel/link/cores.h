/* SPDX-License-Identifier: GPL-2.0-only */
/* The cores that a link's work runs on. */
#ifndef TBV_KERNEL_LINK_CORES_H
#define TBV_KERNEL_LINK_CORES_H

#include <linux/pm_qos.h>
#include <linux/workqueue.h>

#include "kernel/link/affinity.h"

enum tbv_role {
	TBV_ROLE_RECEIVER,
	TBV_ROLE_SENDER,
	TBV_ROLES,
};

struct tbv_cores {
	/* Hints from the data path. */
	int program_cpu;
	u64 job_at;
	/* The rest changes under the lock in cores.c. Others read single words. */
	bool in_use;
	int cpus[TBV_ROLES];
	struct dev_pm_qos_request latency[TBV_ROLES];
	struct tbv_affinity poller_affinity;
	struct delayed_work review;
};

void tbv_cores_init(struct tbv_cores *cores);
void tbv_cores_destroy(struct tbv_cores *cores);
void tbv_cores_note_job(struct tbv_cores *cores, u64 now);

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
