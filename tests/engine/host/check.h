/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An assertion that says what went wrong, and random numbers that replay. */
#ifndef TBV_CHECK_H
#define TBV_CHECK_H

#include <stdio.h>
#include <stdlib.h>

#include "engine/env.h"

#define check(condition, ...)                         \
	do {                                          \
		if (unlikely(!(condition))) {         \
			fprintf(stderr, __VA_ARGS__); \
			fputc('\n', stderr);          \
			abort();                      \
		}                                     \
	} while (0)

/* Steele, Lea and Flood's SplitMix64. */
static inline u64 next_random(u64 *state)
{
	u64 z = *state += 0x9e3779b97f4a7c15ULL;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
	z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
	return z ^ z >> 31;
}

#endif
