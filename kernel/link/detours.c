// SPDX-License-Identifier: GPL-2.0-only
/* Gives the engine's relay its memory and its work item. */

#include <linux/delay.h>
#include <linux/reboot.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "kernel/link/detours.h"
#include "kernel/params.h"

#define GOODBYE_TIMEOUT (2 * HZ)

static struct {
	struct tbv_relay engine;
	struct tbv_source sources[TBV_MAX_DETOURS];
} *relay;

static struct kmem_cache *parcels;
/* Makes its holder the engine's reviewer. It comes before the peers' mutex. */
static DEFINE_MUTEX(review_lock);

static void review_relay(struct work_struct *work)
{
	u64 now, next;

	mutex_lock(&review_lock);
	now = ktime_get_ns();
	next = tbv_relay_review(&relay->engine, now);
	mutex_unlock(&review_lock);
	if (next != TBV_NEVER)
		queue_delayed_work(system_dfl_wq, to_delayed_work(work),
				   nsecs_to_jiffies(next - now) + 1);
}

static DECLARE_DELAYED_WORK(review_work, review_relay);

void tbv_detours_review(void)
{
	mod_delayed_work(system_dfl_wq, &review_work, 0);
}

static void review_soon(struct tbv_relay *engine)
{
	tbv_detours_review();
}

/* The engine bounds their number, and takes a failure for a lost frame. */
static struct tbv_parcel *alloc_parcel(struct tbv_relay *engine)
{
	return kmem_cache_alloc(parcels, GFP_ATOMIC | __GFP_NOWARN);
}

static void free_parcel(struct tbv_relay *engine, struct tbv_parcel *parcel)
{
	kmem_cache_free(parcels, parcel);
}

static void arrived(struct tbv_channel *channel)
{
	tbv_napi_interrupt(to_napi(channel));
}

static struct tbv_frame *next_frame(struct tbv_source *source)
{
	return tbv_detour_next(source->rail.detour);
}

/* Each arrival schedules the receiver. */
static bool rearm(struct tbv_source *source)
{
	return false;
}

static void changed(struct tbv_rail *rail)
{
	tbv_napi_rails_changed(to_napi(rail->detour->channel));
}

static const struct tbv_relay_ops ops = {
	.alloc = alloc_parcel,
	.free = free_parcel,
	.arrived = arrived,
	.changed = changed,
	.review_soon = review_soon,
};

ssize_t tbv_detours_show_topology(char *text)
{
	struct tbv_map map;
	int at = 0;

	tbv_relay_get_map(&relay->engine, &map);
	for (u32 host = 0; host < map.count; host++) {
		at += sysfs_emit_at(text, at, "%016llx %u", map.hosts[host],
				    map.distances[host]);
		for (u32 i = 0; i < map.count; i++)
			if (map.neighbours[host] & BIT(i))
				at += sysfs_emit_at(text, at, " %016llx",
						    map.hosts[i]);
		at += sysfs_emit_at(text, at, "\n");
	}
	return at;
}

static bool pause_until(unsigned long give_up)
{
	usleep_range(200, 1000);
	return time_before(jiffies, give_up);
}

static void await_acknowledgement(struct tbv_link *link, unsigned long give_up)
{
	u32 sent;

	spin_lock_bh(&link->tx.lock);
	sent = link->tx.next;
	spin_unlock_bh(&link->tx.lock);
	while (READ_ONCE(link->tx.cabled_up) &&
	       tbv_before(READ_ONCE(link->rx.peer_ack), sent) &&
	       pause_until(give_up))
		;
}

/*
 * Comes before the cables go. A cable's goodbye would overtake the detours',
 * so wait until the neighbours have taken those.
 */
void tbv_detours_stop(void)
{
	unsigned long give_up;
	struct tbv_peer *peer;
	bool told;

	mutex_lock(&review_lock);
	told = tbv_relay_stop(&relay->engine);
	mutex_unlock(&review_lock);
	if (!told)
		return;

	give_up = jiffies + GOODBYE_TIMEOUT;
	while (!tbv_relay_is_idle(&relay->engine) && pause_until(give_up))
		;
	tbv_for_each_peer(&tbv_peers, peer)
		await_acknowledgement(&peer->channel->link, give_up);
}

static int before_reboot(struct notifier_block *block, unsigned long action,
			 void *data)
{
	tbv_detours_stop();
	return NOTIFY_DONE;
}

static struct notifier_block reboot_notifier = {
	.notifier_call = before_reboot,
};

void tbv_detours_add_peer(struct tbv_kpeer *peer)
{
	tbv_relay_add_port(&relay->engine, &peer->relay_port,
			   &peer->napi.channel);
}

/* With a constructor, init_on_alloc does not clear the room that few parcels use. */
static void clear_parcel(void *parcel)
{
	memset(parcel, 0, sizeof(struct tbv_parcel));
}

int tbv_detours_init(void)
{
	parcels = kmem_cache_create("tbv_parcel", sizeof(struct tbv_parcel), 0,
				    SLAB_HWCACHE_ALIGN, clear_parcel);
	relay = vzalloc(sizeof(*relay));
	if (!parcels || !relay) {
		kmem_cache_destroy(parcels);
		vfree(relay);
		return -ENOMEM;
	}
	tbv_relay_init(&relay->engine, &ops, &tbv_peers, tbv_params.relay);
	for (u32 i = 0; i < TBV_MAX_DETOURS; i++) {
		relay->sources[i].next = next_frame;
		relay->sources[i].rearm = rearm;
		relay->engine.detours[i].rail = &relay->sources[i].rail;
	}
	register_reboot_notifier(&reboot_notifier);
	return 0;
}

/* No link is left, so there is no parcel and nothing to ask for a review. */
void tbv_detours_exit(void)
{
	unregister_reboot_notifier(&reboot_notifier);
	cancel_delayed_work_sync(&review_work);
	kmem_cache_destroy(parcels);
	vfree(relay);
}
