/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Virtual time, and the one source of chance in a simulation. */
#ifndef TBV_SIM_CLOCK_H
#define TBV_SIM_CLOCK_H

#include "check.h"

/* Where a timer runs. Two that can meet on one host may be made to race. */
enum place {
	ON_HOST_0 = 1 << 0,
	ON_HOST_1 = 1 << 1, /* and so on, for eight */
	/* The program that drives all hosts does one thing at a time. */
	IN_PROGRAM = 0xff,
	IN_HARDWARE = 0,
};

struct timer {
	struct list_head pending;
	u64 at;
	enum place place;
	void (*run)(struct timer *timer);
};

extern u64 now;

/* With @race_percent, so many of the timers run beside another. */
void clock_start(u64 seed, u32 race_percent);
/* Runs the next timer, or returns false. */
bool clock_step(void);

void timer_init(struct timer *timer, enum place place,
		void (*run)(struct timer *timer));
void timer_set(struct timer *timer, u64 at);
/* Leaves it alone if it is due sooner. */
void timer_hasten(struct timer *timer, u64 at);
void timer_cancel(struct timer *timer);

/* Frees @memory once the engine calls under way have returned. */
void free_later(void *memory);

u64 random_bits(void);
u32 below(u32 limit);

#define PPM 1000000U

static inline bool happens(u32 ppm)
{
	return ppm && below(PPM) < ppm;
}

bool one_in(u32 odds);
/* Each power of two up to @limit is as likely as the next. */
u64 up_to(u64 limit);

#define one_of(...)                                 \
	({                                          \
		const u64 list[] = { __VA_ARGS__ }; \
		list[below(ARRAY_SIZE(list))];      \
	})

#endif
