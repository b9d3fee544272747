// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Chooses where and when a task runs. */
#include "processor.h"

#include <sched.h>

#include "check.h"

void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	MUST(sched_setaffinity(0, sizeof(cpus), &cpus));
}

void become_urgent(void)
{
	const struct sched_param lowest = { .sched_priority = 1 };

	if (sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest))
		skip("cannot use SCHED_FIFO: %s", strerror(errno));
}
