/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Two ends of a link on this machine's CPU, with rings in memory for rails. */
#ifndef TBV_BENCH_ENDS_H
#define TBV_BENCH_ENDS_H

#include <time.h>

#include "memory_host.h"

#define RAILS 4U
#define RING_SIZE 512U
/* The most that one round posts, sends or receives, as under NAPI. */
#define BUDGET 64U

/*
 * A controller moves a frame at no cost to a CPU. Here it does not move: the
 * receiver reads the sender's buffer, which stays until it is acknowledged.
 */
struct ring {
	struct tbv_rail rail;
	struct end *end;
	struct ring *far;
	struct descriptor {
		const u8 *data;
		u32 length;
	} queue[RING_SIZE];
	u32 posted;
	u32 reaped;
	u32 doorbell ____cacheline_aligned;
	u32 taken ____cacheline_aligned; /* by the far end */

	struct tbv_frame frames[RING_SIZE] ____cacheline_aligned;
	u8 status_page[TBV_FRAME_SIZE] ____cacheline_aligned;
};

struct end {
	struct host host;
	struct tbv_channel channel;
	struct ring rings[RAILS];
	void *buffers[TBV_TX_WINDOW];
	u8 *frame_memory;
	u64 now;
	u64 completions;
};

/* Memory that is present, in huge pages if there are any. */
void *map_memory(size_t size);
u64 clock_ns(clockid_t clock);

/* Returns two ends whose rails are up. */
struct end *ends_create(void);
void ends_destroy(struct end *ends);
bool end_has_arrivals(const struct end *end);
/* These return whether a frame has come or gone. */
bool end_receive(struct end *end);
bool end_send(struct end *end);

#endif
