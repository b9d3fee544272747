// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Checks the order of locks, and lets a second CPU in between them. */

#include "check.h"
#include "env.h"

static const char *const names[] = {
	[RANK_LINK_RX] = "&link->rx.lock",
	[RANK_LINK_TX] = "&link->tx.lock",
	[RANK_QP_RX] = "&qp->rx_lock",
	[RANK_QP_TX] = "&qp->tx_lock",
	[RANK_DATAGRAMS] = "&channel->datagrams.lock",
	[RANK_WINDOW] = "window",
	[RANK_REGION] = "region",
	[RANK_CHANNEL] = "&channel->lock",
};

void (*second_cpu)(u32 held_ranks);

static u8 cpu = 1;
static u32 held_ranks;

void checked_lock_init(tbv_lock_t *lock, const char *name)
{
	*lock = (tbv_lock_t){};
	for (u32 rank = RANK_LINK_RX; rank < ARRAY_SIZE(names); rank++)
		if (!strcmp(name, names[rank]))
			lock->rank = rank;
	check(lock->rank, "the lock %s has no rank", name);
}

void tbv_lock(tbv_lock_t *lock)
{
	check(lock->rank, "a lock was never initialised");
	tbv_may_race();
	check(!lock->holder, "deadlock on %s", names[lock->rank]);
	check(!(held_ranks >> lock->rank), "%s is taken out of order",
	      names[lock->rank]);
	lock->holder = cpu;
	held_ranks |= 1U << lock->rank;
}

void tbv_assert_held(const tbv_lock_t *lock)
{
	check(lock->holder == cpu, "%s is not held", names[lock->rank]);
}

void tbv_unlock(tbv_lock_t *lock)
{
	tbv_assert_held(lock);
	lock->holder = 0;
	held_ranks &= ~(1U << lock->rank);
	tbv_may_race();
}

void tbv_may_race(void)
{
	u32 first_cpu_holds = held_ranks;

	if (!second_cpu || cpu != 1 || held_ranks >> RANK_QP_RX)
		return;
	cpu = 2;
	held_ranks = 0;
	second_cpu(first_cpu_holds);
	held_ranks = first_cpu_holds;
	cpu = 1;
}
