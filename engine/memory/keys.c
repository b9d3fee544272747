// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Making keys valid and invalid: windows, fast registration and closing. */

#include "engine/memory/region.h"

#define REMOTE_CHANGE (TBV_REMOTE_WRITE | TBV_REMOTE_ATOMIC)
#define MW_ACCESS (REMOTE_CHANGE | TBV_REMOTE_READ)
/* The part of a key that its consumer chooses. */
#define KEY_VARIANT 0xffU

/* Returns the actor's region locked for writing, or NULL. */
static struct tbv_region *lock_own(const struct tbv_actor *actor, u32 key,
				   bool mw)
{
	struct tbv_region *region;

	region = actor->engine->ops->find_region(actor->engine, key);
	if (!region || tbv_region_is_mw(region) != mw)
		return NULL;
	tbv_write_lock(&region->lock);
	if (region->domain == actor->domain)
		return region;
	tbv_write_unlock(&region->lock);
	return NULL;
}

static void make_invalid(struct tbv_region *region)
{
	struct tbv_region *parent = region->parent;

	region->valid = false;
	region->parent = NULL;
	if (!parent)
		return;
	tbv_write_lock(&parent->lock);
	parent->mws--;
	tbv_write_unlock(&parent->lock);
}

static bool may_host(const struct tbv_region *region,
		     const struct tbv_key_range *key_range)
{
	u32 needed = TBV_MAY_BIND;

	if (key_range->access & REMOTE_CHANGE)
		needed |= TBV_LOCAL_WRITE;
	return region->kind == TBV_REGION_USER && region->valid &&
	       region->key == key_range->region_key &&
	       (region->access & needed) == needed &&
	       tbv_region_covers(region, key_range->addr, key_range->length);
}

/* A refusal leaves the window as it was. */
static bool attach(const struct tbv_actor *actor, struct tbv_region *mw,
		   const struct tbv_key_range *key_range)
{
	struct tbv_region *region =
		lock_own(actor, key_range->region_key, false);
	bool allowed;

	if (!region)
		return false;
	allowed = may_host(region, key_range);
	if (allowed) {
		region->mws++;
		mw->pages = region->pages;
		mw->write_combined = region->write_combined;
		mw->skew = key_range->addr - region->addr + region->skew;
	}
	tbv_write_unlock(&region->lock);
	if (!allowed)
		return false;

	make_invalid(mw);
	mw->parent = region;
	mw->addr = key_range->access & TBV_ZERO_BASED ? 0 : key_range->addr;
	mw->length = key_range->length;
	mw->access = key_range->access & MW_ACCESS;
	mw->owner = actor->qpn;
	mw->valid = true;
	return true;
}

static bool may_bind(const struct tbv_region *mw,
		     const struct tbv_key_range *key_range)
{
	if (mw->kind == TBV_MW_TYPE_2)
		return !mw->valid && key_range->length;
	return mw->key == key_range->mw_key &&
	       !(key_range->access & TBV_ZERO_BASED);
}

bool tbv_region_bind(const struct tbv_actor *actor,
		     const struct tbv_key_range *key_range)
{
	struct tbv_region *mw = lock_own(actor, key_range->mw_key, true);
	bool bound;

	if (!mw)
		return false;
	bound = may_bind(mw, key_range);
	if (bound && key_range->length)
		bound = attach(actor, mw, key_range);
	else if (bound)
		make_invalid(mw);
	if (bound)
		WRITE_ONCE(mw->key, (mw->key & ~KEY_VARIANT) |
					    (key_range->new_key & KEY_VARIANT));
	tbv_write_unlock(&mw->lock);
	return bound;
}

/* The region's pages are in its table already. */
bool tbv_region_register(const struct tbv_actor *actor,
			 const struct tbv_key_range *key_range)
{
	u64 skew = key_range->addr % TBV_PAGE_SIZE;
	struct tbv_region *region;
	bool allowed;

	region = lock_own(actor, key_range->new_key, false);
	if (!region)
		return false;
	allowed = actor->privileged && region->kind == TBV_REGION_FAST &&
		  skew + key_range->length <=
			  region->page_count * TBV_PAGE_SIZE;
	if (allowed) {
		WRITE_ONCE(region->key, key_range->new_key);
		region->access = key_range->access;
		region->addr = key_range->addr;
		region->length = key_range->length;
		region->skew = skew;
		region->valid = true;
	}
	tbv_write_unlock(&region->lock);
	return allowed;
}

static bool may_invalidate(const struct tbv_region *region,
			   const struct tbv_actor *actor, u32 key, bool remote)
{
	/* Kernel consumers invalidate a region whether or not it is valid. */
	if (region->kind == TBV_REGION_FAST)
		return !remote || (region->valid && region->key == key &&
				   region->access & MW_ACCESS);
	return region->kind == TBV_MW_TYPE_2 && region->valid &&
	       region->key == key && (!remote || region->owner == actor->qpn);
}

bool tbv_region_invalidate(const struct tbv_actor *actor, u32 key, bool remote)
{
	struct tbv_region *region = lock_own(actor, key, true);
	bool allowed;

	if (!region)
		region = lock_own(actor, key, false);
	if (!region)
		return false;
	allowed = may_invalidate(region, actor, key, remote);
	if (allowed)
		make_invalid(region);
	tbv_write_unlock(&region->lock);
	return allowed;
}

/* Keeps only the key. Refused while a window is bound. */
bool tbv_region_change(struct tbv_region *region, const struct tbv_region *to)
{
	bool unused;

	tbv_write_lock(&region->lock);
	unused = !region->mws;
	if (unused) {
		region->domain = to->domain;
		region->write_combined = to->write_combined;
		region->access = to->access;
		region->addr = to->addr;
		region->length = to->length;
		region->pages = to->pages;
		region->page_count = to->page_count;
		region->skew = to->skew;
	}
	tbv_write_unlock(&region->lock);
	return unused;
}

/* After this its memory is never touched. Refused while a window is bound. */
bool tbv_region_close(struct tbv_region *region)
{
	bool unused;

	tbv_write_lock(&region->lock);
	unused = !region->mws;
	if (unused) {
		make_invalid(region);
		region->domain = NULL;
	}
	tbv_write_unlock(&region->lock);
	return unused;
}
