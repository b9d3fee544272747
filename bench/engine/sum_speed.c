// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Times the sum and a bare copy in turns, so that both meet the same machine. */

#include <string.h>

#include "collective/number.h"
#include "collective/settings.h"
#include "collective/waiting.h"
#include "report.h"
#include "sum_speed.h"

#define TURNS 101
/* Small calls are repeated, so that a turn outlasts a reading of the clock. */
#define TURN_BYTES DEFAULT_SLOT_BYTES

static char set[TBV_MAX_RANKS][DEFAULT_SLOT_BYTES] __attribute__((aligned(64)));
static char output[DEFAULT_SLOT_BYTES] __attribute__((aligned(64)));

static double time_copies(unsigned int ranks, uint32_t bytes)
{
	unsigned int repeats = 0;
	uint64_t began = clock_ns();

	for (uint32_t done = 0; done < TURN_BYTES; done += bytes, repeats++)
		for (unsigned int rank = 0; rank < ranks; rank++) {
			memcpy(output, set[rank], bytes);
			/* This keeps the compiler from dropping all but the last. */
			asm volatile("" : : "r"(output) : "memory");
		}
	return (double)(clock_ns() - began) / repeats;
}

static double time_sums(enum sum_method method, enum tbv_type type,
			unsigned int ranks, uint32_t bytes)
{
	unsigned int repeats = 0;
	uint64_t began = clock_ns();

	for (uint32_t done = 0; done < TURN_BYTES; done += bytes, repeats++)
		sum_slots(method, output, set[0],
			  (struct slots){ ranks, sizeof(set[0]) },
			  make_call(type, bytes));
	return (double)(clock_ns() - began) / repeats;
}

struct sum_speed measure_sum(enum sum_method method, enum tbv_type type,
			     unsigned int ranks, uint32_t bytes)
{
	double sums[TURNS], copies[TURNS], ratios[TURNS];

	for (unsigned int rank = 0; rank < ranks; rank++)
		for (uint32_t at = 0; at < bytes; at += type_bytes(type))
			store_number(type, &set[rank][at],
				     (float)(at * (rank + 7) % 101) / 7 - 7);
	for (unsigned int turn = 0; turn < TURNS; turn++) {
		copies[turn] = time_copies(ranks, bytes);
		sums[turn] = time_sums(method, type, ranks, bytes);
		ratios[turn] = sums[turn] / copies[turn];
	}
	return (struct sum_speed){ median(sums, TURNS), median(copies, TURNS),
				   median(ratios, TURNS) };
}
