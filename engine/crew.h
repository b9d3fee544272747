/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A crew shares copies among cores. Its leader, who holds a lock of the link,
 * checks each copy and adds it. Helpers need no lock, and may come and go at any
 * time: whoever waits for a copy that nobody has claimed makes it.
 */
#ifndef TBV_ENGINE_CREW_H
#define TBV_ENGINE_CREW_H

#include "engine/ops.h"

#define TBV_CREW_COPIES 256U
#define TBV_MAX_HELPERS 4U
/* The pieces of a longer message are copied together, at the end of a round. */
#define TBV_SHARED_ABOVE (2 * TBV_FRAME_SIZE)
/* A message this long is stored past the cache, whose lines it would only fetch. */
#define TBV_STREAMED_FROM (256U << 10)
/* How long a helper waits for the next copy. */
#define TBV_HELPER_PATIENCE_NS (200 * TBV_USEC)

enum tbv_copy_kind {
	TBV_COPY_PLAIN,
	TBV_COPY_WHOLE_WORDS, /* no aligned word is torn */
	TBV_COPY_STREAMING, /* the same, and past the cache; wmb() ends it */
	TBV_COPY_FROM_COMBINED,
};

struct tbv_copy {
	u8 *to;
	const u8 *from;
	u32 length;
	enum tbv_copy_kind kind;
};

/* Copies are numbered without end: finished <= made <= claimed <= added. */
struct tbv_crew {
	struct tbv_engine *engine;
	struct tbv_crew *next; /* of the engine's crews */
	bool listed;
	u32 helpers;
	/* The leader's own. */
	u32 finished;
	bool streams; /* the message that it is copying */
	u64 behind_since;
	u32 added ____cacheline_aligned;
	u32 claimed ____cacheline_aligned;
	u32 made; /* a count, since they end in any order */
	struct tbv_copy copies[TBV_CREW_COPIES] ____cacheline_aligned;
};

void tbv_copy_now(const struct tbv_copy *copy);

/* For the leader. */
void tbv_crew_add(struct tbv_crew *crew, const struct tbv_copy *copy);
void tbv_crew_catch_up(struct tbv_crew *crew);
bool tbv_crew_needs_help(struct tbv_crew *crew, bool behind, u64 now);

/* For anyone. */
void tbv_crew_join(struct tbv_crew *crew);
void tbv_crew_leave(struct tbv_crew *crew);
bool tbv_crew_help(struct tbv_crew *crew);
void tbv_crew_await(struct tbv_crew *crew);
void tbv_crews_await(struct tbv_engine *engine);

/* For the leader. Afterwards every copy has been made. */
static inline void tbv_crew_finish(struct tbv_crew *crew)
{
	if (unlikely(crew->finished != crew->added))
		tbv_crew_catch_up(crew);
}

/* The crew for the pieces of a message of @length, or NULL to copy at once. */
static inline struct tbv_crew *tbv_crew_for(struct tbv_crew *crew, u32 length)
{
	crew->streams = length >= TBV_STREAMED_FROM;
	return length > TBV_SHARED_ABOVE ? crew : NULL;
}

#endif
