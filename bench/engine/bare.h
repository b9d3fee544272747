/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the same bytes cost with no protocol, by each way of copying them. */
#ifndef TBV_BENCH_BARE_H
#define TBV_BENCH_BARE_H

#include "ends.h"

#define BARE_WAYS 7U

/* In nanoseconds. */
struct cost {
	double sender;
	double receiver;
};

/* Each stores through the cache. The next payload lies a frame further on. */
struct bare_way {
	void (*copy)(u8 *to, const u8 *from);
	bool upwards; /* as a WRITE has to land */
};

extern const struct bare_way bare_ways[BARE_WAYS];

/* Through frames that are as cold as the ends' own. Returns the cost of each. */
struct cost bare_copy(const struct bare_way *way, u8 *target, const u8 *source,
		      size_t size);

#endif
