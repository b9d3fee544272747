/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Memory regions and windows: every key check, and every access to them. */
#ifndef TBV_ENGINE_MEMORY_REGION_H
#define TBV_ENGINE_MEMORY_REGION_H

#include "engine/ops.h"

/* A region's table has this granularity, whatever the system's pages are. */
#define TBV_PAGE_SIZE 4096U

/* Numbered as the verbs interface numbers them. */
enum tbv_access {
	TBV_LOCAL_READ = 0,
	TBV_LOCAL_WRITE = 1 << 0,
	TBV_REMOTE_WRITE = 1 << 1,
	TBV_REMOTE_READ = 1 << 2,
	TBV_REMOTE_ATOMIC = 1 << 3,
	TBV_MAY_BIND = 1 << 4,
	TBV_ZERO_BASED = 1 << 5,
	TBV_FLUSH_GLOBAL = 1 << 8,
	/* No region has it, so such a flush is denied and not malformed. */
	TBV_FLUSH_PERSISTENT = 1 << 9,
	TBV_RELAXED_ORDERING = 1 << 20,
};

enum tbv_region_kind {
	TBV_REGION_USER,
	TBV_REGION_DMA, /* its addresses are pointers */
	TBV_REGION_FAST,
	TBV_MW_TYPE_1,
	TBV_MW_TYPE_2,
};

struct tbv_region {
	enum tbv_region_kind kind;
	/* Guards the rest. Held for reading across each access to memory. */
	tbv_rwlock_t lock;
	const void *domain; /* NULL once it is closed */
	bool valid;
	bool write_combined;
	u32 key;
	u32 access;
	u64 addr;
	u64 length;
	u8 **pages;
	u64 page_count;
	u64 skew; /* where @addr lies, counted from the first page */
	u32 mws; /* bound to this region */
	struct tbv_region *parent; /* of a bound window */
	u32 owner; /* the QP of a bound type 2 window */
};

/* On whose behalf a key is used. */
struct tbv_actor {
	struct tbv_engine *engine;
	const void *domain;
	u32 qpn;
	bool privileged;
};

/* A place in a list of SGEs. */
struct tbv_cursor {
	const struct tbv_sge *sge;
	u32 offset;
};

static inline bool tbv_region_is_mw(const struct tbv_region *region)
{
	return region->kind >= TBV_MW_TYPE_1;
}

static inline bool tbv_region_covers(const struct tbv_region *region, u64 addr,
				     u64 length)
{
	return addr >= region->addr && length <= region->length &&
	       addr - region->addr <= region->length - length;
}

/* access.c. A refusal changes no byte; an empty range is never refused. */
bool tbv_region_check(const struct tbv_actor *actor,
		      const struct tbv_sge *range, u32 access);
bool tbv_list_check(const struct tbv_actor *actor, const struct tbv_sge *list,
		    u32 length, u32 access);
bool tbv_region_read(const struct tbv_actor *actor, const struct tbv_sge *range,
		     u32 access, void *to);
bool tbv_region_place(const struct tbv_actor *actor,
		      const struct tbv_sge *range, const void *from);
bool tbv_region_atomic(const struct tbv_actor *actor,
		       const struct tbv_sge *range, bool add, u64 compare_add,
		       u64 swap, u64 *old);
bool tbv_gather(const struct tbv_actor *actor, struct tbv_cursor *cursor,
		void *to, u32 length);
bool tbv_scatter(const struct tbv_actor *actor, struct tbv_cursor *cursor,
		 const void *from, u32 length);

/* keys.c */
bool tbv_region_bind(const struct tbv_actor *actor,
		     const struct tbv_key_range *key_range);
bool tbv_region_register(const struct tbv_actor *actor,
			 const struct tbv_key_range *key_range);
bool tbv_region_invalidate(const struct tbv_actor *actor, u32 key, bool remote);
bool tbv_region_change(struct tbv_region *region, const struct tbv_region *to);
bool tbv_region_close(struct tbv_region *region);

#endif
