// SPDX-License-Identifier: GPL-2.0-only
/*
 * Affinities belong to the administrator. We only ever choose a CPU among those
 * that were given, and put the whole set back afterwards. If someone sets another
 * meanwhile, as irqbalance does, that one stands and we leave it alone until the
 * next job.
 */

#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/irqdesc.h>

#include "kernel/link/affinity.h"

/* When a CPU goes offline, it is the kernel that moves what was on it. */
static bool is_as_we_left_it(const struct tbv_affinity *affinity,
			     const struct cpumask *now)
{
	if (!affinity->narrowed)
		return cpumask_equal(now, &affinity->given);
	return cpumask_equal(now, cpumask_of(affinity->cpu)) ||
	       !cpu_online(affinity->cpu);
}

/* Returns the mask that has to replace @now, or NULL if that may stay. */
static const struct cpumask *next_mask(struct tbv_affinity *affinity,
				       const struct cpumask *now, int cpu)
{
	const struct cpumask *wanted = &affinity->given;

	if (!is_as_we_left_it(affinity, now)) {
		affinity->ceded |= affinity->in_job;
		cpumask_copy(&affinity->given, now);
	}
	affinity->in_job = cpu != TBV_NO_CPU;
	affinity->ceded &= affinity->in_job;
	affinity->narrowed = affinity->in_job && !affinity->ceded &&
			     cpumask_test_cpu(cpu, &affinity->given);
	affinity->cpu = cpu;
	if (affinity->narrowed)
		wanted = cpumask_of(cpu);
	return cpumask_equal(wanted, now) ? NULL : wanted;
}

/* Without interrupt remapping, a new mask waits for the next interrupt. */
static const struct cpumask *latest_irq_mask(struct irq_desc *desc)
{
	lockdep_assert_held(&desc->lock);
#ifdef CONFIG_GENERIC_PENDING_IRQ
	if (irqd_is_setaffinity_pending(&desc->irq_data))
		return desc->pending_mask;
#endif
	return irq_data_get_affinity_mask(&desc->irq_data);
}

void tbv_affinity_steer_irq(struct tbv_affinity *affinity, unsigned int irq,
			    int cpu)
{
	struct irq_desc *desc = irq_data_to_desc(irq_get_irq_data(irq));
	const struct cpumask *mask;
	unsigned long flags;

	raw_spin_lock_irqsave(&desc->lock, flags);
	mask = next_mask(affinity, latest_irq_mask(desc), cpu);
	raw_spin_unlock_irqrestore(&desc->lock, flags);
	if (mask)
		irq_set_affinity(irq, mask);
}

void tbv_affinity_steer_task(struct tbv_affinity *affinity,
			     struct task_struct *task, int cpu)
{
	const struct cpumask *mask = next_mask(affinity, &task->cpus_mask, cpu);

	if (mask)
		set_cpus_allowed_ptr(task, mask);
}

bool tbv_affinity_allows(const struct tbv_affinity *affinity,
			 const struct task_struct *task, int cpu)
{
	return cpumask_test_cpu(cpu,
				is_as_we_left_it(affinity, &task->cpus_mask) ?
					&affinity->given :
					&task->cpus_mask);
}
