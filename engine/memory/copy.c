// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Stores payload in the order that programs expect of a card. They spin on a word
 * of a WRITE's target, and take what lies below it as placed. NCCL's LL128 does
 * that with the last word of each 128 bytes.
 *
 * Every store goes through the cache. Those that pass it are not ordered, and a
 * controller reads a frame more slowly from DRAM than from the cache.
 */

#include "engine/memory/copy.h"

#define WORD ((u32)sizeof(u64))
#define CACHE_LINE 64U
#define LL128_LINE 128U

static __always_inline void store_word(u8 *to, const u8 *from, size_t index)
{
	u64 *word = (u64 *)to + index;

	tbv_store_ordered(word, get_unaligned((const u64 *)from + index));
}

static __always_inline void store_line(u8 *to, const u8 *from)
{
	store_word(to, from, 0);
	store_word(to, from, 1);
	store_word(to, from, 2);
	store_word(to, from, 3);
	store_word(to, from, 4);
	store_word(to, from, 5);
	store_word(to, from, 6);
	store_word(to, from, 7);
}

/*
 * Unlike memcpy(), this stores each aligned word whole, and after all below it.
 * It is also the quicker of the two on cold memory, so frames are filled with it.
 */
void tbv_copy_upwards(u8 *to, const u8 *from, u32 length)
{
	size_t left = length;

	for (; left && (uintptr_t)to % WORD; left--, to++, from++)
		tbv_store_ordered(to, *from);
	/* What lies beyond the end may be a buffer that the controller is filling. */
	for (; left > TBV_COPY_AHEAD;
	     left -= CACHE_LINE, to += CACHE_LINE, from += CACHE_LINE) {
		prefetch(from + TBV_COPY_AHEAD);
		prefetchw(to + TBV_COPY_AHEAD);
		store_line(to, from);
	}
	for (; left >= CACHE_LINE;
	     left -= CACHE_LINE, to += CACHE_LINE, from += CACHE_LINE)
		store_line(to, from);
	for (; left >= WORD; left -= WORD, to += WORD, from += WORD)
		store_word(to, from, 0);
	for (; left; left--, to++, from++)
		tbv_store_ordered(to, *from);
}

/* Copies every other cache line, from @first on. */
static void copy_halves(u8 *to, const u8 *from, u32 first, u32 length)
{
	for (u32 at = first; at < length; at += LL128_LINE)
		tbv_copy_upwards(to + at, from + at, CACHE_LINE);
}

/* Up to the end of @to's cache line, or to the words that hold the last 8 bytes. */
static u32 next_step(const u8 *to, u32 length)
{
	u32 line = CACHE_LINE - (uintptr_t)to % CACHE_LINE;
	u32 tail = WORD + (uintptr_t)(to + length) % WORD;

	return min(line, length > tail ? length - tail : length);
}

/*
 * Stores to write-combined memory become visible in any order, unless a slow barrier
 * stands between them. A @relaxed region needs few: it gets the first half of all its
 * 128-byte lines, then the second, and the last word last.
 */
void tbv_copy_to_combined(u8 *to, const u8 *from, u32 length, bool relaxed)
{
	/* Each of these pairs with the acquire of a program that spins on a word. */
	wmb();
	for (u32 part; length; to += part, from += part, length -= part) {
		if (relaxed && !((uintptr_t)to % LL128_LINE) &&
		    length >= LL128_LINE + WORD) {
			part = (length - WORD) / LL128_LINE * LL128_LINE;
			copy_halves(to, from, 0, part);
			wmb(); /* the first halves come before the second */
			copy_halves(to, from, CACHE_LINE, part);
		} else {
			part = next_step(to, length);
			tbv_copy_upwards(to, from, part);
		}
		wmb(); /* this step comes before the next, and before a completion */
	}
}
