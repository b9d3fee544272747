/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What tbv report uses of tbv bench. */
#ifndef TBV_CMD_BENCH_BENCH_H
#define TBV_CMD_BENCH_BENCH_H

#include "util/text.h"

#define DEFAULT_SIZES "8,64,512,4K,16K,64K,256K,1M"
#define BENCH_OPTIONS(sizes, seconds)                                \
	LIST("sizes", "BYTES,...", sizes, "default " DEFAULT_SIZES), \
		VALUE("seconds", "SECONDS", seconds,                 \
		      "for each figure; default 0.25")

/* Checks them, and gives them as options for a tbv bench that runs elsewhere. */
struct list bench_arguments(const struct list *sizes, const char *seconds,
			    const char *device);
/* Waits as tbv bench does, and hands this host's facts to the one it serves. */
int serve_with_facts(const char *device);

#endif
