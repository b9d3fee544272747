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

	if (region->kind == TBV_REGION_DMA)
		return (u8 *)(uintptr_t)addr;
	*length = min(*length, TBV_PAGE_SIZE - in_page);
	return region->pages[offset / TBV_PAGE_SIZE] + in_page;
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

/* Copies between @range and a buffer: out to @to, or else in from @from. */
static bool copy(const struct tbv_actor *actor, const struct tbv_sge *range,
		 u32 access, u8 *to, const u8 *from)
{
	struct tbv_region *region;

	if (!range->length)
		return true;
	region = enter(actor, range, access);
	if (!region)
		return false;
	for (u32 done = 0; done < range->length;) {
		u32 length = range->length - done;
		u8 *memory = locate(region, range->addr + done, &length);

		if (!to)
			memcpy(memory, from + done, length);
		else if (unlikely(region->write_combined))
			tbv_read_combined(to + done, memory, length);
		else
			memcpy(to + done, memory, length);
		done += length;
	}
	tbv_read_unlock(&region->lock);
	return true;
}

bool tbv_region_read(const struct tbv_actor *actor, const struct tbv_sge *range,
		     u32 access, void *to)
{
	return copy(actor, range, access, to, NULL);
}

/* The caller knows that the list holds @length more bytes. */
static bool walk(const struct tbv_actor *actor, struct tbv_cursor *cursor,
		 u8 *to, const u8 *from, u32 length)
{
	for (u32 done = 0; done < length;) {
		const struct tbv_sge *sge = cursor->sge;
		struct tbv_sge part = {
			.addr = sge->addr + cursor->offset,
			.length = min(sge->length - cursor->offset,
				      length - done),
			.key = sge->key,
		};

		if (to ? !copy(actor, &part, TBV_LOCAL_READ, to + done, NULL) :
			 !copy(actor, &part, TBV_LOCAL_WRITE, NULL,
			       from + done))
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
		void *to, u32 length)
{
	return walk(actor, cursor, to, NULL, length);
}

bool tbv_scatter(const struct tbv_actor *actor, struct tbv_cursor *cursor,
		 const void *from, u32 length)
{
	return walk(actor, cursor, NULL, from, length);
}

static inline void store_word(u8 *to, const u8 *from, size_t index)
{
	WRITE_ONCE(((u64 *)to)[index],
		   get_unaligned((const u64 *)from + index));
}

/* Unlike memcpy(), this goes upwards and stores each aligned word whole. */
static void store_in_order(u8 *to, const u8 *from, u32 length)
{
	const u8 *end = to + length;

	for (; to < end && (uintptr_t)to % WORD; to++, from++)
		WRITE_ONCE(*to, *from);
	for (; end - to >= 64; to += 64, from += 64) {
		store_word(to, from, 0);
		store_word(to, from, 1);
		store_word(to, from, 2);
		store_word(to, from, 3);
		store_word(to, from, 4);
		store_word(to, from, 5);
		store_word(to, from, 6);
		store_word(to, from, 7);
	}
	for (; end - to >= 8; to += WORD, from += WORD)
		store_word(to, from, 0);
	for (; to < end; to++, from++)
		WRITE_ONCE(*to, *from);
}

static void store_range(const struct tbv_region *region, u64 addr,
			const u8 *from, u32 total)
{
	for (u32 done = 0; done < total;) {
		u32 length = total - done;
		u8 *to = locate(region, addr + done, &length);

		store_in_order(to, from + done, length);
		done += length;
	}
}

/* Places one frame of a WRITE that has @to_follow bytes after it. */
bool tbv_region_place(const struct tbv_actor *actor,
		      const struct tbv_sge *range, const void *from,
		      u32 to_follow)
{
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
	store_range(region, range->addr, from, body);
	if (body < range->length) {
		/* Pairs with the acquire of a program that spins on them. */
		smp_wmb();
		if (unlikely(region->write_combined))
			wmb(); /* such stores pass the lighter barrier */
		store_range(region, range->addr + body, (const u8 *)from + body,
			    range->length - body);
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
