// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Makes copies, at once or on whichever cores have come to help. */

#include "engine/crew.h"

#define WORD sizeof(u64)
#define LINE 64
/* Longer than filling idle rails takes, which says nothing about a core. */
#define BEHIND_NS (200 * TBV_USEC)

static __always_inline void store_word(u8 *to, const u8 *from, size_t index,
				       bool streaming)
{
	u64 word = get_unaligned((const u64 *)from + index);

	if (streaming)
		tbv_store_streaming((u64 *)to + index, word);
	else
		WRITE_ONCE(((u64 *)to)[index], word);
}

/*
 * Unlike memcpy(), this stores each aligned word whole. While @streaming, it
 * fetches the source of the @next copy.
 */
static __always_inline void store_words(u8 *to, const u8 *from, u32 length,
					bool streaming, const u8 *next)
{
	const u8 *end = to + length;
	uintptr_t ahead = (uintptr_t)next - (uintptr_t)from;

	for (; to < end && (uintptr_t)to % WORD; to++, from++)
		WRITE_ONCE(*to, *from);
	for (const u8 *lines_end = to + (end - to) / LINE * LINE;
	     to != lines_end; to += LINE, from += LINE) {
		if (streaming)
			prefetch((const void *)((uintptr_t)from + ahead));
		store_word(to, from, 0, streaming);
		store_word(to, from, 1, streaming);
		store_word(to, from, 2, streaming);
		store_word(to, from, 3, streaming);
		store_word(to, from, 4, streaming);
		store_word(to, from, 5, streaming);
		store_word(to, from, 6, streaming);
		store_word(to, from, 7, streaming);
	}
	for (; end - to >= 8; to += WORD, from += WORD)
		store_word(to, from, 0, false);
	for (; to < end; to++, from++)
		WRITE_ONCE(*to, *from);
}

static void make(const struct tbv_copy *copy, const u8 *next)
{
	if (copy->kind == TBV_COPY_PLAIN)
		memcpy(copy->to, copy->from, copy->length);
	else if (copy->kind == TBV_COPY_WHOLE_WORDS)
		store_words(copy->to, copy->from, copy->length, false, NULL);
	else if (copy->kind == TBV_COPY_STREAMING)
		store_words(copy->to, copy->from, copy->length, true, next);
	else
		tbv_read_combined(copy->to, copy->from, copy->length);
}

void tbv_copy_now(const struct tbv_copy *copy)
{
	make(copy, copy->from);
}

static void add_atomically(u32 *count, u32 amount)
{
	u32 old;

	do
		old = READ_ONCE(*count);
	while (cmpxchg(count, old, old + amount) != old);
}

/* Makes some copies, and returns whether there were any to claim. */
bool tbv_crew_help(struct tbv_crew *crew)
{
	u32 first, count, cores;

	do {
		/* Pairs with the cmpxchg() of the last claim. */
		first = smp_load_acquire(&crew->claimed);
		/* Pairs with the release in tbv_crew_add(). */
		count = smp_load_acquire(&crew->added) - first;
		if (!count)
			return false;
		/* The claims shrink, so that all cores end together. */
		cores = READ_ONCE(crew->helpers) + 1;
		if (cores > 1)
			count = min(count / (2 * cores) + 2, count);
	} while (cmpxchg(&crew->claimed, first, first + count) != first);

	for (u32 i = first, last = first + count - 1; i != last + 1; i++)
		make(&crew->copies[i % TBV_CREW_COPIES],
		     crew->copies[(i + (i != last)) % TBV_CREW_COPIES].from);
	/* Streaming stores too come before the count that all_made() reads. */
	wmb();
	add_atomically(&crew->made, count);
	return true;
}

static bool all_made(struct tbv_crew *crew)
{
	/* Pairs with the end of tbv_crew_help(). */
	u32 made = smp_load_acquire(&crew->made);

	return made == READ_ONCE(crew->added);
}

/* Waits for the copies that were added before the call. Any lock may be held. */
void tbv_crew_await(struct tbv_crew *crew)
{
	u32 added = READ_ONCE(crew->added);

	/* Pairs with the release in tbv_crew_catch_up(). */
	while (tbv_before(smp_load_acquire(&crew->finished), added) &&
	       (tbv_crew_help(crew) || !all_made(crew)))
		cpu_relax();
}

void tbv_crews_await(struct tbv_engine *engine)
{
	/* Pairs with the cmpxchg() in enlist(). */
	struct tbv_crew *crew = smp_load_acquire(&engine->crews);

	for (; crew; crew = crew->next)
		tbv_crew_await(crew);
}

void tbv_crew_catch_up(struct tbv_crew *crew)
{
	tbv_crew_await(crew);
	/* Pairs with the acquire in tbv_crew_await(). */
	smp_store_release(&crew->finished, crew->added);
}

/* A crew that has had a copy lasts as long as its engine. */
static void enlist(struct tbv_crew *crew)
{
	struct tbv_engine *engine = crew->engine;

	do
		crew->next = READ_ONCE(engine->crews);
	while (cmpxchg(&engine->crews, crew->next, crew) != crew->next);
	crew->listed = true;
}

void tbv_crew_add(struct tbv_crew *crew, const struct tbv_copy *copy)
{
	if (unlikely(!crew->listed))
		enlist(crew);
	if (crew->added - crew->finished == TBV_CREW_COPIES)
		tbv_crew_catch_up(crew);
	crew->copies[crew->added % TBV_CREW_COPIES] = *copy;
	/* Pairs with the acquire in tbv_crew_help(). */
	smp_store_release(&crew->added, crew->added + 1);
}

/* Ask after each round. It is @behind if that had to leave work undone. */
bool tbv_crew_needs_help(struct tbv_crew *crew, bool behind, u64 now)
{
	if (!behind || !crew->behind_since) {
		crew->behind_since = behind ? now : 0;
		return false;
	}
	if (now < crew->behind_since + BEHIND_NS)
		return false;
	crew->behind_since = now;
	return true;
}

void tbv_crew_join(struct tbv_crew *crew)
{
	add_atomically(&crew->helpers, 1);
}

void tbv_crew_leave(struct tbv_crew *crew)
{
	add_atomically(&crew->helpers, -1);
}
