// SPDX-License-Identifier: GPL-2.0-only
/*
 * An AMD controller can hang when a ring is started a second time, unless its
 * host interface was reset in between. Sleep does that, and a replug does not. So
 * rings that have run wait here for the next cable, until the controller has been
 * without peers for so long that only we keep it awake.
 */

#include <linux/pm_runtime.h>
#include <linux/slab.h>
#include <linux/suspend.h>

#include "kernel/tb/controller.h"
#include "kernel/tb/quirks.h"

#define REVIEW_INTERVAL (2 * HZ)
/* How long a peer may take to load its driver again. */
#define RESERVATION (60 * HZ)

struct tbv_controller {
	struct list_head node;
	struct tb *domain; /* with a reference, and its parent kept awake */
	u32 cables;
	struct list_head idle_rings;
	/* Any rail may send any of its link's buffers. */
	struct tbv_frame_map windows[TBV_MAX_PEERS];
};

/* Guards the list and all in it. */
static DEFINE_MUTEX(controllers_lock);
static LIST_HEAD(controllers);

static struct tbv_controller *find(const struct device *domain)
{
	struct tbv_controller *controller;

	lockdep_assert_held(&controllers_lock);
	list_for_each_entry(controller, &controllers, node)
		if (&controller->domain->dev == domain)
			return controller;
	return NULL;
}

static void free_idle(struct tbv_rail_rings *rings)
{
	lockdep_assert_held(&controllers_lock);
	list_del(&rings->node);
	tbv_rail_rings_free(rings);
}

static void let_go_unless_used(struct tbv_controller *controller)
{
	struct tbv_rail_rings *rings, *next;

	if (!controller || controller->cables)
		return;
	list_for_each_entry_safe(rings, next, &controller->idle_rings, node)
		free_idle(rings);
	for (u32 i = 0; i < TBV_MAX_PEERS; i++)
		tbv_frames_unmap(&controller->windows[i]);
	list_del(&controller->node);
	pm_runtime_put(controller->domain->dev.parent);
	put_device(&controller->domain->dev);
	kfree(controller);
}

static void let_go_of_unused(void)
{
	struct tbv_controller *controller, *next;

	mutex_lock(&controllers_lock);
	list_for_each_entry_safe(controller, next, &controllers, node)
		let_go_unless_used(controller);
	mutex_unlock(&controllers_lock);
}

static void review(struct work_struct *work)
{
	struct tbv_controller *controller, *next;
	bool waits = false;

	mutex_lock(&controllers_lock);
	list_for_each_entry_safe(controller, next, &controllers, node) {
		if (list_empty(&controller->idle_rings) ||
		    tbv_quirk_would_sleep(controller->domain))
			let_go_unless_used(controller);
		else
			waits |= !controller->cables;
	}
	mutex_unlock(&controllers_lock);
	if (waits)
		queue_delayed_work(system_long_wq, to_delayed_work(work),
				   round_jiffies_relative(REVIEW_INTERVAL));
}

static DECLARE_DELAYED_WORK(review_work, review);

/* Returns NULL if there is no memory. */
struct tbv_controller *tbv_controller_get(struct tb_xdomain *xd)
{
	struct tbv_controller *controller;

	mutex_lock(&controllers_lock);
	controller = find(&xd->tb->dev);
	if (!controller) {
		controller = kzalloc(sizeof(*controller), GFP_KERNEL);
		if (!controller)
			goto unlock;
		controller->domain = xd->tb;
		get_device(&xd->tb->dev);
		pm_runtime_get_noresume(xd->tb->dev.parent);
		INIT_LIST_HEAD(&controller->idle_rings);
		list_add(&controller->node, &controllers);
	}
	controller->cables++;
unlock:
	mutex_unlock(&controllers_lock);
	return controller;
}

/* No ring survives when the host @sleeps. */
void tbv_controller_put(struct tbv_controller *controller, bool sleeps)
{
	mutex_lock(&controllers_lock);
	controller->cables--;
	if (sleeps)
		let_go_unless_used(controller);
	else
		queue_delayed_work(system_long_wq, &review_work, 0);
	mutex_unlock(&controllers_lock);
}

struct tbv_rail_rings *tbv_controller_lend(struct tbv_controller *controller)
{
	struct tbv_rail_rings *rings;

	mutex_lock(&controllers_lock);
	rings = list_first_entry_or_null(&controller->idle_rings,
					 struct tbv_rail_rings, node);
	if (rings)
		list_del(&rings->node);
	mutex_unlock(&controllers_lock);
	return rings ?: tbv_rail_rings_alloc(controller->domain->nhi);
}

/* Their paths to @peer are disabled. */
void tbv_controller_take_back(struct tbv_controller *controller,
			      struct tbv_rail_rings *rings, const uuid_t *peer)
{
	if (!tbv_rail_rings_clear(rings)) {
		tbv_rail_rings_free(rings);
		return;
	}
	mutex_lock(&controllers_lock);
	uuid_copy(&rings->last_peer, peer);
	rings->idle_since = jiffies;
	list_add_tail(&rings->node, &controller->idle_rings);
	mutex_unlock(&controllers_lock);
}

/*
 * The rails of a controller share one mapping of their link's buffers, as the DMA
 * API cannot tell two apart in a sync. It stays as long as any ring might read it.
 */
const struct tbv_frame_map *
tbv_controller_map(struct tbv_controller *controller, struct device *dev,
		   const struct tbv_napi *napi)
{
	struct tbv_frame_map *map = &controller->windows[napi->index];

	mutex_lock(&controllers_lock);
	if (!map->addrs &&
	    tbv_frames_map(map, &napi->window, dev, DMA_TO_DEVICE))
		map = NULL;
	mutex_unlock(&controllers_lock);
	return map;
}

/* Frees an idle pair for another use of @xd, unless its peer is likely to be back. */
void tbv_controller_make_room(struct tb_xdomain *xd)
{
	struct tbv_controller *controller;
	struct tbv_rail_rings *rings;

	mutex_lock(&controllers_lock);
	controller = find(&xd->tb->dev);
	if (!controller || tbv_quirk_has_free_rings(xd->tb->nhi))
		goto unlock;
	list_for_each_entry(rings, &controller->idle_rings, node) {
		if (!uuid_equal(&rings->last_peer, xd->remote_uuid) ||
		    time_after(jiffies, rings->idle_since + RESERVATION)) {
			free_idle(rings);
			goto unlock;
		}
	}
	dev_info(
		&xd->dev,
		"all rings are kept for RDMA; to share them, load thunderbolt_ibverbs with tbnet=allow\n");
unlock:
	mutex_unlock(&controllers_lock);
}

static int bus_changed(struct notifier_block *block, unsigned long event,
		       void *dev)
{
	if (event != BUS_NOTIFY_DEL_DEVICE)
		return NOTIFY_DONE;
	mutex_lock(&controllers_lock);
	let_go_unless_used(find(dev));
	mutex_unlock(&controllers_lock);
	return NOTIFY_DONE;
}

static int before_sleep(struct notifier_block *block, unsigned long event,
			void *data)
{
	if (event == PM_SUSPEND_PREPARE || event == PM_HIBERNATION_PREPARE ||
	    event == PM_RESTORE_PREPARE)
		let_go_of_unused();
	return NOTIFY_DONE;
}

static struct notifier_block bus_notifier = { .notifier_call = bus_changed };
static struct notifier_block sleep_notifier = { .notifier_call = before_sleep };

/* For a @driver that is registered, and so knows its bus. */
void tbv_controllers_init(const struct tb_service_driver *driver)
{
	register_pm_notifier(&sleep_notifier);
	bus_register_notifier(driver->driver.bus, &bus_notifier);
}

/* No cable is left. */
void tbv_controllers_exit(const struct tb_service_driver *driver)
{
	cancel_delayed_work_sync(&review_work);
	let_go_of_unused();
	bus_unregister_notifier(driver->driver.bus, &bus_notifier);
	unregister_pm_notifier(&sleep_notifier);
}
