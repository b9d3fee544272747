// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Making keys valid and invalid: windows, fast registration and closing. */

#include "engine/memory/region.h"

#define REMOTE_CHANGE (TBV_REMOTE_WRITE | TBV_REMOTE_ATOMIC)
#define WINDOW_ACCESS (REMOTE_CHANGE | TBV_REMOTE_READ)
/* The part of a key that its consumer chooses. */
#define KEY_VARIANT 0xffU

/* Returns the actor's region locked for writing, or NULL. */
static struct tbv_region *lock_own(const struct tbv_actor *actor, u32 key,
				   bool window)
{
	struct tbv_region *region;

	region = actor->host->ops->find_region(actor->host, key);
	if (!region || tbv_region_is_window(region) != window)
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
	parent->windows--;
	tbv_write_unlock(&parent->lock);
}

static bool may_host(const struct tbv_region *region,
		     const struct tbv_binding *binding)
{
	u32 needed = TBV_MAY_BIND;

	if (binding->access & REMOTE_CHANGE)
		needed |= TBV_LOCAL_WRITE;
	return region->kind == TBV_REGION_USER && region->valid &&
	       region->key == binding->region_key &&
	       (region->access & needed) == needed &&
	       tbv_region_covers(region, binding->addr, binding->length);
}

/* A refusal leaves the window as it was. */
static bool attach(const struct tbv_actor *actor, struct tbv_region *window,
		   const struct tbv_binding *binding)
{
	struct tbv_region *region = lock_own(actor, binding->region_key, false);
	bool allowed;

	if (!region)
		return false;
	allowed = may_host(region, binding);
	if (allowed) {
		region->windows++;
		window->pages = region->pages;
		window->write_combined = region->write_combined;
		window->skew = binding->addr - region->addr + region->skew;
	}
	tbv_write_unlock(&region->lock);
	if (!allowed)
		return false;

	make_invalid(window);
	window->parent = region;
	window->addr = binding->access & TBV_ZERO_BASED ? 0 : binding->addr;
	window->length = binding->length;
	window->access = binding->access & WINDOW_ACCESS;
	window->owner = actor->qpn;
	window->valid = true;
	return true;
}

static bool may_bind(const struct tbv_region *window,
		     const struct tbv_binding *binding)
{
	if (window->kind == TBV_WINDOW_TYPE_2)
		return !window->valid && binding->length;
	return window->key == binding->window_key &&
	       !(binding->access & TBV_ZERO_BASED);
}

bool tbv_region_bind(const struct tbv_actor *actor,
		     const struct tbv_binding *binding)
{
	struct tbv_region *window = lock_own(actor, binding->window_key, true);
	bool bound;

	if (!window)
		return false;
	bound = may_bind(window, binding);
	if (bound && binding->length)
		bound = attach(actor, window, binding);
	else if (bound)
		make_invalid(window);
	if (bound)
		WRITE_ONCE(window->key,
			   (window->key & ~KEY_VARIANT) |
				   (binding->new_key & KEY_VARIANT));
	tbv_write_unlock(&window->lock);
	return bound;
}

/* The region's pages are in its table already. */
bool tbv_region_register(const struct tbv_actor *actor,
			 const struct tbv_binding *binding)
{
	u64 skew = binding->addr % TBV_PAGE_SIZE;
	struct tbv_region *region;
	bool allowed;

	region = lock_own(actor, binding->new_key, false);
	if (!region)
		return false;
	allowed = actor->privileged && region->kind == TBV_REGION_FAST &&
		  skew + binding->length <= region->page_count * TBV_PAGE_SIZE;
	if (allowed) {
		WRITE_ONCE(region->key, binding->new_key);
		region->access = binding->access;
		region->addr = binding->addr;
		region->length = binding->length;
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
				   region->access & WINDOW_ACCESS);
	return region->kind == TBV_WINDOW_TYPE_2 && region->valid &&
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
	unused = !region->windows;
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
	unused = !region->windows;
	if (unused) {
		make_invalid(region);
		region->domain = NULL;
	}
	tbv_write_unlock(&region->lock);
	return unused;
}
