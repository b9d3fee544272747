/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The all-reduce's own work on this machine's CPU, in nanoseconds. */
#ifndef TBV_BENCH_SUM_SPEED_H
#define TBV_BENCH_SUM_SPEED_H

#include "collective/sum.h"

struct sum_speed {
	double sum_ns;
	double copy_ns; /* of each rank's bytes in turn, to the same output */
	double ratio;
};

struct sum_speed measure_sum(enum sum_method method, enum tbv_type type,
			     unsigned int ranks, uint32_t bytes);

#endif
