/* SPDX-License-Identifier: GPL-2.0-only */
/* A thread that spins for a link, but only on a core that nothing else wants. */
#ifndef TBV_KERNEL_LINK_WORKER_H
#define TBV_KERNEL_LINK_WORKER_H

#include <linux/sched.h>

struct tbv_worker;

/**
 * struct tbv_worker_ops - what a worker is for
 * @is_needed: Whether there is still a reason to spin.
 * @spin: Work until there is none, or until tbv_worker_pause() says to stop. It
 *	cannot be preempted, so it is never set aside with work half done.
 */
struct tbv_worker_ops {
	bool (*is_needed)(struct tbv_worker *worker);
	void (*spin)(struct tbv_worker *worker);
};

/* All but the first three are hints, with no lock. */
struct tbv_worker {
	const struct tbv_worker_ops *ops;
	void *owner;
	struct task_struct *task; /* or NULL */
	bool called;
	u64 waits_since; /* for its core, or 0 */
	u64 waited_ns;
};

int tbv_worker_start(struct tbv_worker *worker, const char *name, u32 number);
void tbv_worker_stop(struct tbv_worker *worker);
void tbv_worker_move(struct tbv_worker *worker, int cpu);
bool tbv_worker_call(struct tbv_worker *worker, u64 now);
bool tbv_worker_pause(u64 until);
u64 tbv_worker_take_wait(struct tbv_worker *worker, u64 now);

#endif
