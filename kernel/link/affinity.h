/* SPDX-License-Identifier: GPL-2.0-only */
/* Narrows the CPUs of an interrupt or a thread to one, for as long as a job runs. */
#ifndef TBV_KERNEL_LINK_AFFINITY_H
#define TBV_KERNEL_LINK_AFFINITY_H

#include <linux/cpumask.h>
#include <linux/sched.h>

/* In place of a CPU: the job is over, and the affinity is put back. */
#define TBV_NO_CPU (-1)

/* It starts zeroed. Its owner makes one call at a time. */
struct tbv_affinity {
	bool in_job;
	bool narrowed;
	bool ceded; /* to whoever has set it during this job */
	int cpu;
	struct cpumask given; /* by the administrator, before it was narrowed */
};

void tbv_affinity_steer_irq(struct tbv_affinity *affinity, unsigned int irq,
			    int cpu);
void tbv_affinity_steer_task(struct tbv_affinity *affinity,
			     struct task_struct *task, int cpu);
bool tbv_affinity_allows(const struct tbv_affinity *affinity,
			 const struct task_struct *task, int cpu);

#endif
