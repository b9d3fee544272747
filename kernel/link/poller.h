/* SPDX-License-Identifier: GPL-2.0-only */
/* A link's one thread, which spins only on a core that nothing else wants. */
#ifndef TBV_KERNEL_LINK_POLLER_H
#define TBV_KERNEL_LINK_POLLER_H

#include <linux/sched.h>

/* All but @task are hints, with no lock. */
struct tbv_poller {
	struct task_struct *task; /* or NULL */
	bool called;
	u64 waits_since; /* for its core, or 0 */
	u64 waited_ns;
};

int tbv_poller_start(struct tbv_poller *poller, u32 number);
void tbv_poller_stop(struct tbv_poller *poller);
void tbv_poller_call(struct tbv_poller *poller, u64 now);
u64 tbv_poller_take_wait(struct tbv_poller *poller, u64 now);

#endif
