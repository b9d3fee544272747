// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps the core's peers and their services true to what is there: when it has
 * misread a peer's properties, and when a controller goes.
 */

#include <linux/async.h>
#include <linux/debugfs.h>

#include "kernel/compat/compat.h"
#include "kernel/tb/quirks.h"

/* The core's last two states, which are private to it. */
#define STATE_ENUMERATED 8
#define STATE_ERROR 9

/* Only loading and unloading the module change it. */
static unsigned int driver_count;

static ASYNC_DOMAIN_EXCLUSIVE(sweeps);

/*
 * The core reads a peer's properties in pieces, and mixes two generations if
 * they change meanwhile. It then gives up on that peer, or keeps the mixture
 * as the newest. No exported call undoes either.
 */
static int reopen(struct device *dev, void *data)
{
	struct tb_xdomain *xd = tb_to_xdomain(dev);

	if (!xd || xd->is_unplugged)
		return 0;
	mutex_lock(&xd->lock);
	xd->remote_property_block_gen = 0;
	mutex_unlock(&xd->lock);
	/*
	 * The core rests in those two states alone. So one with more states is
	 * left as it is, or taken back to the read just before them.
	 */
	if (!work_busy(&xd->state_work.work))
		cmpxchg(&xd->state, STATE_ERROR, STATE_ENUMERATED);
	return 0;
}

/* Each peer's next notice of changed properties is heeded, whatever it brings. */
void tbv_reopen_discovery(const struct tb_service_driver *driver)
{
	/* The bus is not exported, and a driver has it once it is registered. */
	if (READ_ONCE(driver->driver.bus))
		bus_for_each_dev(driver->driver.bus, NULL, NULL, reopen);
}

/*
 * For a probe. A departing controller disables the paths with no word to its
 * services, so this has @service unbound first, while it can still say goodbye.
 */
int tbv_follow_controller(struct tb_service *service)
{
	struct tb_xdomain *xd = tb_service_parent(service);
	struct device_link *link;

	link = device_link_add(&service->dev, xd->tb->dev.parent,
			       DL_FLAG_AUTOREMOVE_CONSUMER);
	if (!link)
		return -ENOMEM;
	/* In any other state, the controller has begun to leave. */
	return READ_ONCE(link->status) == DL_STATE_CONSUMER_PROBE ? 0 : -ENODEV;
}

static int is_orphan_of(struct device *dev, const void *domain)
{
	struct tb_xdomain *xd = tb_to_xdomain(dev);

	return xd && xd->is_unplugged && &xd->tb->dev == domain;
}

static struct device *find_orphan(struct device *domain)
{
	return bus_find_device(domain->bus, NULL, domain, is_orphan_of);
}

static int remove_service(struct device *dev, void *data)
{
	struct tb_service *service = tb_to_service(dev);
	struct dentry *folder;

	if (!service)
		return 0;
	folder = service->debugfs_dir;
	device_unregister(dev);
	debugfs_remove(folder);
	return 0;
}

static void sweep(void *domain, async_cookie_t cookie)
{
	struct device *orphan;

	while ((orphan = find_orphan(domain))) {
		device_for_each_child_reverse(orphan, NULL, remove_service);
		device_unregister(orphan);
		put_device(orphan);
	}
	put_device(domain);
}

/*
 * Linux 7.3 removes a domain and leaves its peers on the bus. These orphans keep
 * other drivers' rings running, and the names that a rescan needs. A notifier
 * cannot remove a device, so ours holds the domain, and with it the controller,
 * until a sweep has.
 */
static int bus_changed(struct notifier_block *block, unsigned long event,
		       void *dev)
{
	struct device *orphan;

	if (!TBV_CORE_AWAITS_DOMAIN || event != BUS_NOTIFY_DEL_DEVICE)
		return NOTIFY_DONE;
	orphan = find_orphan(dev);
	if (orphan)
		async_schedule_domain(sweep, get_device(dev), &sweeps);
	put_device(orphan);
	return NOTIFY_DONE;
}

static struct notifier_block bus_notifier = {
	.notifier_call = bus_changed,
};

/* The driver's probe must call tbv_follow_controller(). */
int tbv_register_service_driver(struct tb_service_driver *driver)
{
	int err = tb_register_service_driver(driver);

	if (err)
		return err;
	/* This fails only on a bus that is not registered. */
	if (!driver_count++)
		bus_register_notifier(driver->driver.bus, &bus_notifier);
	return 0;
}

void tbv_unregister_service_driver(struct tb_service_driver *driver)
{
	tb_unregister_service_driver(driver);
	if (!--driver_count)
		bus_unregister_notifier(driver->driver.bus, &bus_notifier);
	async_synchronize_full_domain(&sweeps);
	/* A link holds its service, which the core must free before it unloads. */
	device_link_wait_removal();
}
