// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Checked access to registered memory. */

#include "engine/memory/region.h"

#define WORD sizeof(u64)

static bool permits(const struct tbv_region *region,
		    const struct tbv_actor *actor, const struct tbv_sge *range,
		    u32 access)
{
	if (!region->valid || region->key != range->key ||
	    region->domain != actor->domain ||
	    (region->access & access) != access)
		return false;
	if (region->kind == TBV_REGION_DMA)
		return actor->privileged;
	if (tbv_region_is_mw(region) && !(access & ~TBV_LOCAL_WRITE))
		return false;
	if (region->kind == TBV_MW_TYPE_2 && region->owner != actor->qpn)
		return false;
	return tbv_region_covers(region, range->addr, range->length);
}

/* Returns the region locked for reading, or NULL. */
static struct tbv_region *enter(const struct tbv_actor *actor,
				const struct tbv_sge *range, u32 access)
{
	struct tbv_region *region;

	region = actor->engine->ops->find_region(actor->engine, range->key);
	if (unlikely(!region))
		return NULL;
	tbv_read_lock(&region->lock);
	if (likely(permits(region, actor, range, access)))
		return region;
	tbv_read_unlock(&region->lock);
	return NULL;
}

/* Finds @addr, and shortens @length to what is contiguous from there. */
static u8 *locate(const struct tbv_region *region, u64 addr, u32 *length)
{
	u64 offset = addr - region->addr + region->skew;
	u32 in_page = offset % TBV_PAGE_SIZE;
	u8 *const *page;

	if (region->kind == TBV_REGION_DMA)
		return (u8 *)(uintptr_t)addr;
	page = &region->pages[offset / TBV_PAGE_SIZE];
	*length = min(*length, TBV_PAGE_SIZE);
	if (*length > TBV_PAGE_SIZE - in_page &&
	    page[1] != page[0] + TBV_PAGE_SIZE)
		*length = TBV_PAGE_SIZE - in_page;
	return page[0] + in_page;
}

bool tbv_region_check(const struct tbv_actor *actor,
		      const struct tbv_sge *range, u32 access)
{
	struct tbv_region *region;

	if (!range->length)
		return true;
	region = enter(actor, range, access);
	if (!region)
		return false;
	tbv_read_unlock(&region->lock);
	return true;
}

/* Checks the first @length bytes of a list that has at least so many. */
bool tbv_list_check(const struct tbv_actor *actor, const struct tbv_sge *list,
		    u32 length, u32 access)
{
	for (; length; list++) {
		struct tbv_sge part = *list;

		part.length = min(part.length, length);
		if (!tbv_region_check(actor, &part, access))
			return false;
		length -= part.length;
	}
	return true;
}

/*
 * Copies between the bytes at @addr and the one side that @copy has. Only a
 * program's own region is left to a crew, since it has few ways to end.
 */
static inline void copy_range(struct tbv_region *region, u64 addr,
			      const struct tbv_copy *copy,
			      struct tbv_crew *crew)
{
	struct tbv_copy piece = { .kind = copy->kind };

	if (region->kind != TBV_REGION_USER)
		crew = NULL;
	if (crew && !READ_ONCE(region->shared_in))
		WRITE_ONCE(region->shared_in, crew->engine);
	if (crew && crew->streams)
		piece.kind = TBV_COPY_STREAMING;
	if (copy->to && unlikely(region->write_combined))
		piece.kind = TBV_COPY_FROM_COMBINED;

	for (u32 done = 0; done < copy->length; done += piece.length) {
		u8 *memory;

		piece.length = copy->length - done;
		memory = locate(region, addr + done, &piece.length);
		piece.to = copy->to ? copy->to + done : memory;
		piece.from = copy->to ? memory : copy->from + done;
		if (crew)
			tbv_crew_add(crew, &piece);
		else
			tbv_copy_now(&piece);
	}
}

/* Copies between @range and a buffer: out to @to, or else in from @from. */
static inline bool copy(const struct tbv_actor *actor,
			const struct tbv_sge *range, u32 access, u8 *to,
			const u8 *from, struct tbv_crew *crew)
{
	const struct tbv_copy whole = { to, from, range->length,
					TBV_COPY_PLAIN };
	struct tbv_region *region;

	if (!range->length)
		return true;
	region = enter(actor, range, access);
	if (!region)
		return false;
	copy_range(region, range->addr, &whole, crew);
	tbv_read_unlock(&region->lock);
	return true;
}

bool tbv_region_read(const struct tbv_actor *actor, const struct tbv_sge *range,
		     u32 access, void *to, struct tbv_crew *crew)
{
	return copy(actor, range, access, to, NULL, crew);
}

/* The caller knows that the list holds @length more bytes. */
static inline bool walk(const struct tbv_actor *actor,
			struct tbv_cursor *cursor, u8 *to, const u8 *from,
			u32 length, struct tbv_crew *crew)
{
	for (u32 done = 0; done < length;) {
		const struct tbv_sge *sge = cursor->sge;
		struct tbv_sge part = {
			.addr = sge->addr + cursor->offset,
			.length = min(sge->length - cursor->offset,
				      length - done),
			.key = sge->key,
		};

		if (!copy(actor, &part, to ? TBV_LOCAL_READ : TBV_LOCAL_WRITE,
			  to ? to + done : NULL, to ? NULL : from + done, crew))
			return false;
		done += part.length;
		cursor->offset += part.length;
		if (cursor->offset == sge->length) {
			cursor->sge++;
			cursor->offset = 0;
		}
	}
	return true;
}

bool tbv_gather(const struct tbv_actor *actor, struct tbv_cursor *cursor,
		void *to, u32 length, struct tbv_crew *crew)
{
	return walk(actor, cursor, to, NULL, length, crew);
}

bool tbv_scatter(const struct tbv_actor *actor, struct tbv_cursor *cursor,
		 const void *from, u32 length, struct tbv_crew *crew)
{
	return walk(actor, cursor, NULL, from, length, crew);
}

/*
 * Places one packet of a WRITE that has @to_follow bytes after it. If that is
 * less than a word, all before it have been placed and there is no @crew.
 */
bool tbv_region_place(const struct tbv_actor *actor,
		      const struct tbv_sge *range, const void *from,
		      u32 to_follow, struct tbv_crew *crew)
{
	struct tbv_copy part = { NULL, from, range->length,
				 TBV_COPY_WHOLE_WORDS };
	struct tbv_region *region;
	u32 body = range->length;

	if (!range->length)
		return true;
	region = enter(actor, range, TBV_REMOTE_WRITE);
	if (!region)
		return false;

	/* Hold back the words that have any of the message's last 8 bytes. */
	if (to_follow < WORD) {
		u64 end = range->addr + range->length;
		u32 tail = WORD - to_follow;

		tail += (end - tail - region->addr + region->skew) % WORD;
		body -= min(body, tail);
	}
	part.length = body;
	copy_range(region, range->addr, &part, crew);
	if (body < range->length) {
		/* Pairs with the acquire of a program that spins on them. */
		smp_wmb();
		if (unlikely(region->write_combined))
			wmb(); /* such stores pass the lighter barrier */
		part.from += body;
		part.length = range->length - body;
		copy_range(region, range->addr + body, &part, NULL);
	}
	tbv_read_unlock(&region->lock);
	return true;
}

bool tbv_region_atomic(const struct tbv_actor *actor,
		       const struct tbv_sge *range, bool add, u64 compare_add,
		       u64 swap, u64 *old)
{
	struct tbv_region *region = enter(actor, range, TBV_REMOTE_ATOMIC);
	u32 length = WORD;
	bool aligned;
	u64 *word;

	if (!region)
		return false;
	word = (u64 *)locate(region, range->addr, &length);
	/* A zero-based window can shift an aligned address. */
	aligned = !((uintptr_t)word % WORD);
	if (aligned && add) {
		do
			*old = READ_ONCE(*word);
		while (cmpxchg(word, *old, *old + compare_add) != *old);
	} else if (aligned) {
		*old = cmpxchg(word, compare_add, swap);
	}
	tbv_read_unlock(&region->lock);
	return aligned;
}
