// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runs timers in the order of virtual time. */

#include "clock.h"

/* How far ahead a timer may be for it to run early, in a race. */
#define RACE_REACH_NS (100 * TBV_USEC)

u64 now;

static struct list_head timers;
static u64 random_state;
static u32 races_in_100;
static void **garbage;
static size_t garbage_count, garbage_room;

u64 random_bits(void)
{
	return next_random(&random_state);
}

u32 below(u32 limit)
{
	return (random_bits() >> 32) * limit >> 32;
}

bool one_in(u32 odds)
{
	return !below(odds);
}

u64 up_to(u64 limit)
{
	u64 reach = limit >> below(64 - __builtin_clzll(limit | 1));

	return random_bits() % (reach + 1);
}

static void collect_garbage(void)
{
	while (garbage_count)
		free(garbage[--garbage_count]);
}

void free_later(void *memory)
{
	if (garbage_count == garbage_room) {
		void **larger;

		garbage_room = 2 * garbage_room + 64;
		larger = reallocarray(garbage, garbage_room, sizeof(*garbage));
		check(larger, "out of memory");
		garbage = larger;
	}
	garbage[garbage_count++] = memory;
}

void clock_start(u64 seed, u32 race_percent)
{
	collect_garbage();
	INIT_LIST_HEAD(&timers);
	random_state = seed;
	races_in_100 = race_percent;
	now = TBV_SEC;
}

static struct timer *to_timer(struct list_head *item)
{
	return container_of(item, struct timer, pending);
}

void timer_init(struct timer *timer, enum place place,
		void (*run)(struct timer *timer))
{
	INIT_LIST_HEAD(&timer->pending);
	timer->place = place;
	timer->run = run;
}

void timer_cancel(struct timer *timer)
{
	list_del_init(&timer->pending);
}

void timer_set(struct timer *timer, u64 at)
{
	struct list_head *later;

	timer_cancel(timer);
	if (at == TBV_NEVER)
		return;
	timer->at = max(at, now);
	for (later = timers.next; later != &timers; later = later->next)
		if (to_timer(later)->at > timer->at)
			break;
	list_add_tail(&timer->pending, later);
}

void timer_hasten(struct timer *timer, u64 at)
{
	if (list_empty(&timer->pending) || at < timer->at)
		timer_set(timer, at);
}

static void run_timer(void *argument)
{
	struct timer *timer = argument;

	timer->run(timer);
}

#ifdef TBV_CHECK_LOCKS
static struct timer *find_rival(const struct timer *timer)
{
	if (!timer->place || below(100) >= races_in_100)
		return NULL;
	for (struct list_head *at = timers.next; at != &timers; at = at->next) {
		struct timer *rival = to_timer(at);
		enum place shared = rival->place & timer->place;

		if (rival->at > now + RACE_REACH_NS)
			break;
		if (shared && shared != IN_PROGRAM)
			return rival;
	}
	return NULL;
}

static bool race(struct timer *timer)
{
	struct timer *rival = find_rival(timer);

	if (!rival)
		return false;
	timer_cancel(rival);
	run_racing((struct task){ run_timer, timer },
		   (struct task){ run_timer, rival }, random_bits());
	return true;
}
#else
#define race(timer) false
#endif

bool clock_step(void)
{
	struct timer *timer =
		list_first_entry_or_null(&timers, struct timer, pending);

	if (!timer)
		return false;
	timer_cancel(timer);
	now = timer->at;
	if (!race(timer))
		run_timer(timer);
	collect_garbage();
	return true;
}
