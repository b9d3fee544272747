// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Checked access to registered memory. */

#include "engine/memory/copy.h"
#include "engine/memory/region.h"

#define LONG_PACKET 1536U

#define WORD sizeof(u64)

enum way {
	FROM_REGION,
	TO_REGION,
};

static __always_inline bool permits(const struct tbv_region *region,
				    const struct tbv_actor *actor,
				    const struct tbv_sge *range, u32 access)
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
static __always_inline struct tbv_region *
enter(const struct tbv_actor *actor, const struct tbv_sge *range, u32 access)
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
static __always_inline u8 *locate(const struct tbv_region *region, u64 addr,
				  u32 *length)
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

static __always_inline void copy_piece(const struct tbv_region *region,
				       enum way way, u8 *memory, u8 *buffer,
				       u32 length)
{
	bool combined = unlikely(region->write_combined);

	if (way == FROM_REGION && combined)
		tbv_read_combined(buffer, memory, length);
	else if (way == FROM_REGION)
		tbv_copy_upwards(buffer, memory, length);
	else if (combined)
		tbv_copy_to_combined(memory, buffer, length,
				     region->access & TBV_RELAXED_ORDERING);
	else
		tbv_copy_upwards(memory, buffer, length);
}

/* A long packet is seldom a message's last. */
static __always_inline void prefetch_next(const struct tbv_region *region,
					  const struct tbv_sge *range,
					  enum way way)
{
	u64 next = range->addr + range->length;
	u32 length = min(range->length, TBV_COPY_AHEAD);
	const u8 *memory;

	if (range->length < LONG_PACKET ||
	    !tbv_region_covers(region, next, length))
		return;
	memory = locate(region, next, &length);
	for (u32 at = 0; at < length; at += 64) {
		if (way == FROM_REGION)
			prefetch(memory + at);
		else
			prefetchw(memory + at);
	}
}

/* The copy ends before the region's lock is dropped, so it cannot outlive its key. */
static __always_inline bool copy(const struct tbv_actor *actor,
				 const struct tbv_sge *range, u32 access,
				 enum way way, u8 *buffer)
{
	struct tbv_region *region;

	if (!range->length)
		return true;
	region = enter(actor, range, access);
	if (!region)
		return false;
	for (u32 done = 0, length; done < range->length; done += length) {
		u8 *memory;

		length = range->length - done;
		memory = locate(region, range->addr + done, &length);
		copy_piece(region, way, memory, buffer + done, length);
	}
	prefetch_next(region, range, way);
	tbv_read_unlock(&region->lock);
	return true;
}

bool tbv_region_read(const struct tbv_actor *actor, const struct tbv_sge *range,
		     u32 access, void *to)
{
	return copy(actor, range, access, FROM_REGION, to);
}

/* Places one packet of a WRITE. */
bool tbv_region_place(const struct tbv_actor *actor,
		      const struct tbv_sge *range, const void *from)
{
	return copy(actor, range, TBV_REMOTE_WRITE, TO_REGION, (u8 *)from);
}

/* The caller knows that the list holds @length more bytes. */
static __always_inline bool walk(const struct tbv_actor *actor,
				 struct tbv_cursor *cursor, enum way way,
				 u8 *buffer, u32 length)
{
	u32 access = way == FROM_REGION ? TBV_LOCAL_READ : TBV_LOCAL_WRITE;

	for (u32 done = 0; done < length;) {
		const struct tbv_sge *sge = cursor->sge;
		struct tbv_sge part = {
			.addr = sge->addr + cursor->offset,
			.length = min(sge->length - cursor->offset,
				      length - done),
			.key = sge->key,
		};

		if (!copy(actor, &part, access, way, buffer + done))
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
	return walk(actor, cursor, FROM_REGION, to, length);
}

bool tbv_scatter(const struct tbv_actor *actor, struct tbv_cursor *cursor,
		 const void *from, u32 length)
{
	return walk(actor, cursor, TO_REGION, (u8 *)from, length);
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
