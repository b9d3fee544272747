// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The best way to copy depends on the processor, so all of these are timed. */

#include <immintrin.h>
#include <sys/mman.h>

#include "bare.h"

#define HEADERS (TBV_FRAME_SIZE - TBV_PAYLOAD_SIZE)
#define LINE 64U
#define NEAR 1024U

static void by_library(u8 *to, const u8 *from)
{
	void *(*volatile copy)(void *, const void *, size_t) = memcpy;

	copy(to, from, TBV_PAYLOAD_SIZE);
}

static void by_string_instruction(u8 *to, const u8 *from)
{
	size_t length = TBV_PAYLOAD_SIZE;

	asm volatile("rep movsb"
		     : "+D"(to), "+S"(from), "+c"(length)
		     :
		     : "memory");
}

/* It fetches each side so far ahead, or with 0 not at all. */
static __always_inline void by_words_ahead(u8 *to, const u8 *from, u32 to_ahead,
					   u32 from_ahead)
{
	for (u32 at = 0; at < TBV_PAYLOAD_SIZE; at += LINE) {
		if (to_ahead)
			prefetchw(to + at + to_ahead);
		if (from_ahead)
			prefetch(from + at + from_ahead);
#pragma GCC unroll 8
		for (u32 i = 0; i < LINE / sizeof(u64); i++)
			WRITE_ONCE(((u64 *)(to + at))[i],
				   ((const u64 *)(from + at))[i]);
	}
}

static void by_words(u8 *to, const u8 *from)
{
	by_words_ahead(to, from, 0, 0);
}

static void by_words_fetching_near(u8 *to, const u8 *from)
{
	by_words_ahead(to, from, NEAR, NEAR);
}

static void by_words_fetching_the_source(u8 *to, const u8 *from)
{
	by_words_ahead(to, from, 0, TBV_FRAME_SIZE);
}

static void by_words_fetching_both(u8 *to, const u8 *from)
{
	by_words_ahead(to, from, TBV_FRAME_SIZE, TBV_FRAME_SIZE);
}

static void by_vectors(u8 *to, const u8 *from)
{
	for (u32 at = 0; at < TBV_PAYLOAD_SIZE; at += LINE) {
		prefetchw(to + at + NEAR);
		prefetch(from + at + NEAR);
#pragma GCC unroll 4
		for (u32 i = 0; i < LINE / sizeof(__m128i); i++)
			WRITE_ONCE(((__m128i *)(to + at))[i],
				   ((const __m128i *)(from + at))[i]);
	}
}

const struct bare_way bare_ways[BARE_WAYS] = {
	{ by_library, false },
	{ by_string_instruction, false },
	{ by_words, true },
	{ by_words_fetching_near, true },
	{ by_words_fetching_the_source, true },
	{ by_words_fetching_both, true },
	{ by_vectors, true },
};

static u64 time_round(const struct bare_way *way, u8 *to, size_t to_step,
		      const u8 *from, size_t from_step)
{
	u64 since = clock_ns();

	for (size_t i = 0; i < BUDGET; i++)
		way->copy(to + i * to_step, from + i * from_step);
	return clock_ns() - since;
}

struct cost bare_copy(const struct bare_way *way, u8 *target, const u8 *source,
		      size_t size)
{
	const size_t window = TBV_TX_WINDOW * TBV_FRAME_SIZE;
	const size_t step = BUDGET * TBV_PAYLOAD_SIZE;
	u8 *out = map_memory(window), *in = map_memory(window);
	u64 sender = 0, receiver = 0, frames = 0;

	for (size_t at = 0, slot = 0; at + step <= size; at += step) {
		sender += time_round(way, out + slot + HEADERS, TBV_FRAME_SIZE,
				     source + at, TBV_PAYLOAD_SIZE);
		copy_by_dma(in + slot, out + slot, BUDGET * TBV_FRAME_SIZE);
		_mm_mfence();
		receiver += time_round(way, target + at, TBV_PAYLOAD_SIZE,
				       in + slot + HEADERS, TBV_FRAME_SIZE);
		slot = (slot + BUDGET * TBV_FRAME_SIZE) % window;
		frames += BUDGET;
	}
	munmap(out, window);
	munmap(in, window);
	return (struct cost){ (double)sender / (double)frames,
			      (double)receiver / (double)frames };
}
