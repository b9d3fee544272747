// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Two CPUs in one thread, so that a race replays from its seed. */

#include <sanitizer/common_interface_defs.h>
#include <ucontext.h>

#include "check.h"

static const char *const names[] = {
	[0] = "a lock that was never initialised",
	[RANK_PEERS] = "&peers->lock",
	[RANK_LINK_RX] = "&link->rx.lock",
	[RANK_LINK_TX] = "&link->tx.lock",
	[RANK_QP_RX] = "&qp->rx_lock",
	[RANK_QP_TX] = "&qp->tx_lock",
	[RANK_DATAGRAMS] = "&channel->datagrams.lock",
	[RANK_RELAY] = "&relay->lock",
	[RANK_MW] = "window",
	[RANK_REGION] = "region",
	[RANK_CHANNEL] = "&channel->lock",
};

static struct cpu {
	ucontext_t context;
	const void *stack;
	size_t stack_size;
	bool busy;
	u32 held_ranks;
} cpus[2];

static u8 current;
static struct task second_task;
static u64 race_state;
static u32 race_odds;

static void arrive(void *fake_stack)
{
	struct cpu *other = &cpus[!current];

	__sanitizer_finish_switch_fiber(fake_stack, &other->stack,
					&other->stack_size);
}

/* The sanitizer distrusts swapcontext(), so this does the two halves. */
static void change_over(void)
{
	volatile bool resumed = false;
	void *fake_stack;

	getcontext(&cpus[current].context);
	if (resumed) {
		arrive(fake_stack);
		return;
	}
	resumed = true;
	current = !current;
	__sanitizer_start_switch_fiber(&fake_stack, cpus[current].stack,
				       cpus[current].stack_size);
	setcontext(&cpus[current].context);
}

static void second_cpu(void)
{
	arrive(NULL);
	for (;;) {
		second_task.run(second_task.argument);
		check(!cpus[1].held_ranks, "a task has kept a lock");
		cpus[1].busy = false;
		change_over();
	}
}

static void boot_second_cpu(void)
{
	static u8 stack[256 * 1024] ____cacheline_aligned;
	struct cpu *cpu = &cpus[1];

	cpu->stack = stack;
	cpu->stack_size = sizeof(stack);
	getcontext(&cpu->context);
	cpu->context.uc_stack =
		(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&cpu->context, second_cpu, 0);
}

void run_racing(struct task first, struct task second, u64 seed)
{
	if (!cpus[1].stack)
		boot_second_cpu();
	second_task = second;
	race_state = seed;
	race_odds = 2U << next_random(&race_state) % 5;
	cpus[0].busy = true;
	cpus[1].busy = true;
	first.run(first.argument);
	check(!cpus[0].held_ranks, "a task has kept a lock");
	cpus[0].busy = false;
	if (cpus[1].busy)
		change_over();
}

void tbv_may_race(void)
{
	if (cpus[!current].busy && !(next_random(&race_state) % race_odds))
		change_over();
}

void checked_lock_init(tbv_lock_t *lock, const char *name)
{
	*lock = (tbv_lock_t){};
	for (u32 rank = RANK_PEERS; rank < ARRAY_SIZE(names); rank++)
		if (!strcmp(name, names[rank]))
			lock->rank = rank;
	check(lock->rank, "the lock %s has no rank", name);
}

void tbv_lock(tbv_lock_t *lock)
{
	struct cpu *cpu = &cpus[current];

	check(lock->rank && !(cpu->held_ranks >> lock->rank),
	      "%s is taken out of order", names[lock->rank]);
	tbv_may_race();
	while (lock->holder) {
		check(cpus[!current].busy, "%s was left locked",
		      names[lock->rank]);
		change_over();
	}
	lock->holder = current + 1;
	cpu->held_ranks |= 1U << lock->rank;
}

void tbv_assert_held(const tbv_lock_t *lock)
{
	check(lock->holder == current + 1, "%s is not held", names[lock->rank]);
}

void tbv_unlock(tbv_lock_t *lock)
{
	tbv_assert_held(lock);
	lock->holder = 0;
	cpus[current].held_ranks &= ~(1U << lock->rank);
	tbv_may_race();
}
