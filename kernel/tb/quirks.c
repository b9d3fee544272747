// SPDX-License-Identifier: GPL-2.0-only
/*
 * All that reaches past the Thunderbolt core's exported calls. Each item names
 * the kernels that need it, and its compile test in compat/features.c.
 */

#include <linux/async.h>
#include <linux/debugfs.h>
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/pci.h>
#include <linux/pm_runtime.h>

#include "kernel/compat/compat.h"
#include "kernel/tb/quirks.h"

#if !defined(HAVE_CORE_RINGS) || !defined(HAVE_CORE_REGISTERS) || \
	!defined(HAVE_CORE_DOMAIN)
#error "this kernel's Thunderbolt core has changed; look for a newer release of this module"
#endif

#define CLASS_USB4 0x0c0340
#define REG_TX_DOORBELL 0x00008
#define REG_RX_DOORBELL 0x08008
#define REG_TX_OPTIONS 0x19800
#define REG_RX_OPTIONS 0x29800
#define OPTIONS_ENABLED BIT(31)
#define REG_STATUS_CLEAR 0x37808
#define REG_INTERRUPT_ENABLE 0x38200
#define REG_THROTTLE 0x38c00
/* The last two states of the core's discovery, which are private to it. */
#define STATE_ENUMERATED 8
#define STATE_ERROR 9

struct parent_hold {
	struct work_struct work;
	struct device *service;
};

/* It exists while a driver is registered. */
static struct workqueue_struct *hold_releases;

/* Guards the list, its rings' old values, and the registers that they changed. */
static DEFINE_MUTEX(throttles_lock);
static LIST_HEAD(throttled_rings);

/* Only loading and unloading the module change it. */
static unsigned int driver_count;
static ASYNC_DOMAIN_EXCLUSIVE(sweeps);

/* All kernels; CORE_RINGS. No call tells how many pairs a controller has. */
u32 tbv_quirk_data_rings(const struct tb_xdomain *xd)
{
	return xd->tb->nhi->hop_count - 1;
}

/* All kernels; CORE_RINGS. The core warns when asked for a ring that it lacks. */
bool tbv_quirk_has_free_rings(struct tb_nhi *nhi)
{
	bool tx = false, rx = false;

	for (u32 hop = 1; hop < nhi->hop_count; hop++) {
		tx |= !READ_ONCE(nhi->tx_rings[hop]);
		rx |= !READ_ONCE(nhi->rx_rings[hop]);
	}
	return tx && rx;
}

/*
 * All kernels; RING_NO_INTERRUPT and CORE_RINGS. The core's worker would be a
 * second reaper of a ring that is not polled. A stop has left polling, and before
 * 7.3 a TX ring cannot be allocated for it.
 */
void tbv_quirk_enter_polling(struct tbv_ring *ring,
			     void (*start_poll)(void *data))
{
	if (ring->ring->flags & RING_FLAG_NO_INTERRUPT)
		return;
	ring->ring->start_poll = start_poll;
	ring->ring->poll_data = ring;
}

/*
 * All kernels; CORE_RINGS. The core warns if it stops a masked ring, and any
 * interrupt masks it.
 */
void tbv_quirk_leave_polling(struct tbv_ring *ring)
{
	struct tb_ring *hw = ring->ring;

	while (hw->start_poll) {
		WRITE_ONCE(ring->needs_rearm, false);
		tb_ring_poll_complete(hw);
		spin_lock_irq(&hw->lock);
		if (!ring->needs_rearm)
			hw->start_poll = NULL;
		spin_unlock_irq(&hw->lock);
	}
}

/* Other hosts' controllers have their registers elsewhere. */
static struct pci_dev *standard_controller(struct tb_ring *hw)
{
	struct device *dev = tb_ring_dma_device(hw);

	return dev_is_pci(dev) ? to_pci_dev(dev) : NULL;
}

/*
 * Before 7.2; RING_THROTTLING and CORE_REGISTERS. The core sets 128 us on every
 * vector, and offers no way to change it.
 */
static void __iomem *own_throttle(struct tbv_ring *ring)
{
	struct tb_ring *hw = ring->ring;

	if (TBV_CORE_THROTTLES || !ring->interrupt || !standard_controller(hw))
		return NULL;
	return hw->nhi->iobase + REG_THROTTLE + 4 * hw->vector;
}

/* With a single MSI, all rings of a controller have the same register. */
static struct tbv_ring *ring_with(void __iomem *throttle)
{
	struct tbv_ring *ring;

	lockdep_assert_held(&throttles_lock);
	list_for_each_entry(ring, &throttled_rings, throttle_node)
		if (own_throttle(ring) == throttle)
			return ring;
	return NULL;
}

void tbv_quirk_set_throttle(struct tbv_ring *ring, u32 ns)
{
	void __iomem *throttle = own_throttle(ring);
	struct tbv_ring *other;

	if (!throttle)
		return;
	mutex_lock(&throttles_lock);
	other = ring_with(throttle);
	ring->old_throttle = other ? other->old_throttle : ioread32(throttle);
	list_add(&ring->throttle_node, &throttled_rings);
	iowrite32(DIV_ROUND_UP(ns, TBV_THROTTLE_UNIT_NS), throttle);
	mutex_unlock(&throttles_lock);
}

void tbv_quirk_restore_throttle(struct tbv_ring *ring)
{
	void __iomem *throttle = own_throttle(ring);

	if (!throttle)
		return;
	mutex_lock(&throttles_lock);
	list_del(&ring->throttle_node);
	if (!ring_with(throttle))
		iowrite32(ring->old_throttle, throttle);
	mutex_unlock(&throttles_lock);
}

/*
 * All kernels; CORE_REGISTERS. Frames that were polled have left the status set.
 * Depending on the controller, that raises a needless interrupt or holds back
 * all later ones. Intel's clear it only as they interrupt, and have the register
 * since USB4.
 */
void tbv_quirk_clear_status(struct tb_ring *hw)
{
	struct pci_dev *pci = standard_controller(hw);
	u32 bit = hw->nhi->hop_count + hw->hop;

	if (pci &&
	    (pci->vendor != PCI_VENDOR_ID_INTEL || pci->class == CLASS_USB4))
		iowrite32(BIT(bit % 32),
			  hw->nhi->iobase + REG_STATUS_CLEAR + bit / 32 * 4);
}

/*
 * All kernels; CORE_REGISTERS. The core masks an RX ring only at its interrupt, so
 * a poller that had given way for a moment would take one on every ring.
 */
void tbv_quirk_mask(struct tbv_ring *ring)
{
	struct tb_ring *hw = ring->ring;
	u32 bit = hw->nhi->hop_count + hw->hop;
	void __iomem *enable =
		hw->nhi->iobase + REG_INTERRUPT_ENABLE + bit / 32 * 4;
	unsigned long flags;

	if (READ_ONCE(ring->needs_rearm) || !standard_controller(hw))
		return;
	spin_lock_irqsave(&hw->nhi->lock, flags);
	iowrite32(ioread32(enable) & ~BIT(bit % 32), enable);
	WRITE_ONCE(ring->needs_rearm, true);
	spin_unlock_irqrestore(&hw->nhi->lock, flags);
}

/*
 * All kernels; CORE_REGISTERS. The write that stops a ring's DMA is posted, and
 * a read pushes it through.
 */
void tbv_quirk_flush_writes(struct tb_ring *hw)
{
	if (standard_controller(hw))
		ioread32(hw->nhi->iobase + REG_THROTTLE);
}

/*
 * Before 7.4; RING_NOTIFY and CORE_DESCRIPTORS. The core writes a register for
 * each frame. Where we write the descriptors, its own lists stay empty, so it
 * finds nothing to do but interrupt, start and stop. Returns whether we may.
 */
bool tbv_quirk_take_descriptors(struct tb_ring *hw,
				struct tbv_descriptors *descriptors)
{
#ifdef HAVE_CORE_DESCRIPTORS
	struct pci_dev *pci = standard_controller(hw);

	if (TBV_CORE_BATCHES || !pci ||
	    (pci->vendor != PCI_VENDOR_ID_INTEL && pci->class != CLASS_USB4))
		return false;
	*descriptors = (struct tbv_descriptors){
		.slots = (struct tbv_descriptor *)hw->descriptors,
		.doorbell = hw->nhi->iobase + 16 * hw->hop +
			    (hw->is_tx ? REG_TX_DOORBELL : REG_RX_DOORBELL),
	};
	return true;
#else
	return false;
#endif
}

/* All kernels; CORE_RINGS. The call that starts a ring returns nothing. */
bool tbv_quirk_was_started(const struct tb_ring *hw)
{
	return hw->running;
}

/*
 * Some builds of 7.3; CORE_REGISTERS. The core resets an AMD host interface when
 * any tunnel on it ends, which stops all rings and tells nobody.
 */
bool tbv_quirk_is_running(struct tb_ring *hw)
{
	u32 offset = hw->is_tx ? REG_TX_OPTIONS : REG_RX_OPTIONS;

	return hw->running &&
	       (!standard_controller(hw) ||
		ioread32(hw->nhi->iobase + offset + 32 * hw->hop) &
			OPTIONS_ENABLED);
}

/* All kernels; CORE_REGISTERS. A ring that shares the one MSI has no number. */
void tbv_quirk_steer(struct tb_ring *hw, struct tbv_affinity *affinity, int cpu)
{
	if (hw->irq > 0)
		tbv_affinity_steer_irq(affinity, hw->irq, cpu);
}

/* All kernels; CORE_DOMAIN. Only the firmware tells the core a peer's UUID. */
bool tbv_quirk_has_firmware_manager(const struct tb_xdomain *xd)
{
	return !xd->needs_uuid;
}

/*
 * All kernels; CORE_DOMAIN. A domain sleeps 15 s after its last device has left,
 * and its controller then follows, unless that is forbidden or held.
 */
bool tbv_quirk_would_sleep(struct tb *domain)
{
#ifdef CONFIG_PM
	return pm_runtime_suspended(&domain->dev) &&
	       domain->dev.parent->power.runtime_auto;
#else
	return false;
#endif
}

/*
 * Up to 7.1; CORE_DOMAIN. The core removes a service with the lock held
 * that a path call needs. So such calls are made on the ordered workqueue where
 * it handles unplugging.
 */
struct workqueue_struct *tbv_quirk_workqueue(const struct tb_xdomain *xd)
{
	return xd->tb->wq;
}

/*
 * All kernels; nothing to compile. Unregistering a protocol handler does not wait
 * for one that is running. Ours never sleeps.
 */
void tbv_quirk_await_handlers(void)
{
	synchronize_rcu_tasks();
}

static int evict_network(struct device *dev, void *data)
{
	struct tb_service *service = tb_to_service(dev);

	if (service && dev->driver && !strcmp(service->key, "network")) {
		dev_info(dev,
			 "unbinding thunderbolt-net, as tbnet=block asks\n");
		device_release_driver(dev);
	}
	return 0;
}

/* All kernels; CORE_DOMAIN. No call takes a ring from another driver. */
void tbv_quirk_evict_network(struct tb_xdomain *xd)
{
	device_for_each_child(&xd->dev, NULL, evict_network);
}

/*
 * The core's notice of a new directory can be lost, and skips a cable that it is
 * still discovering. Before 7.3; PROPERTIES_CHANGED. No call repeats it, but
 * withdrawing nothing makes the core tell every peer again.
 */
void tbv_quirk_remind_peer(struct tb_service *service)
{
#ifdef HAVE_PROPERTIES_CHANGED
	tb_service_properties_changed(service);
#else
	tb_unregister_property_dir("", NULL);
#endif
}

#ifdef HAVE_CORE_DISCOVERY
/*
 * All kernels; CORE_DISCOVERY. The core reads a peer's properties in pieces, and
 * mixes two generations if they change meanwhile. It then gives up on that peer,
 * or keeps the mixture as the newest. No exported call undoes either.
 */
static void forget_generation(struct tb_xdomain *xd)
{
	mutex_lock(&xd->lock);
	xd->remote_property_block_gen = 0;
	mutex_unlock(&xd->lock);
}

/*
 * Returns whether the core had given up. It rests in those two states alone, so
 * one with more states is left as it is, or taken back to the read before them.
 */
static bool leave_error(struct tb_xdomain *xd)
{
	return !work_busy(&xd->state_work.work) &&
	       cmpxchg(&xd->state, STATE_ERROR, STATE_ENUMERATED) ==
		       STATE_ERROR;
}

/* Only on the domain's workqueue, where no unplugging can come in between. */
static void read_again(struct tb_xdomain *xd)
{
	forget_generation(xd);
	queue_delayed_work(xd->tb->wq, &xd->state_work, 0);
}

static int reopen(struct device *dev, void *data)
{
	struct tb_xdomain *xd = tb_to_xdomain(dev);

	if (xd && !xd->is_unplugged) {
		forget_generation(xd);
		leave_error(xd);
	}
	return 0;
}
#endif

/* Each peer's next notice of changed properties is heeded, whatever it brings. */
void tbv_quirk_reopen_discovery(const struct tb_service_driver *driver)
{
#ifdef HAVE_CORE_DISCOVERY
	/* The bus is not exported, and a driver has it once it is registered. */
	if (READ_ONCE(driver->driver.bus))
		bus_for_each_dev(driver->driver.bus, NULL, NULL, reopen);
#endif
}

/*
 * A core that has given up keeps the peer's old services and ignores its notices.
 * It also drops those of our own that were about to leave.
 */
void tbv_quirk_resume_discovery(struct tb_service *service)
{
#ifdef HAVE_CORE_DISCOVERY
	struct tb_xdomain *xd = tb_service_parent(service);

	if (!xd->is_unplugged && leave_error(xd)) {
		read_again(xd);
		tbv_quirk_remind_peer(service);
	}
#endif
}

/* If a read is removing @service, the core reads once more, as a mixture can lack it. */
void tbv_quirk_confirm_removal(struct tb_service *service)
{
#ifdef HAVE_CORE_DISCOVERY
	struct tb_xdomain *xd = tb_service_parent(service);

	if (current_work() == &xd->state_work.work)
		read_again(xd);
#endif
}

static void release_hold(struct work_struct *work)
{
	struct parent_hold *hold = container_of(work, struct parent_hold, work);
	struct device *service = hold->service, *parent = service->parent;

	/* The unbinding that queued this drops the link before it unlocks. */
	device_lock(service);
	device_unlock(service);
	device_link_wait_removal();
	put_device(service);
	put_device(parent);
	kfree(hold);
}

static void queue_release(void *hold)
{
	queue_work(hold_releases, &((struct parent_hold *)hold)->work);
}

/*
 * Before 7.3; DOMAIN_RELEASED. A service's release uses its parent, on which it
 * has no reference. A device link puts that release off, so the parent is held
 * until the link has gone.
 */
static int hold_parent(struct tb_service *service)
{
	struct parent_hold *hold;

	if (TBV_CORE_AWAITS_DOMAIN)
		return 0;
	hold = kmalloc(sizeof(*hold), GFP_KERNEL);
	if (!hold)
		return -ENOMEM;
	INIT_WORK(&hold->work, release_hold);
	hold->service = get_device(&service->dev);
	get_device(service->dev.parent);
	return devm_add_action_or_reset(&service->dev, queue_release, hold);
}

/*
 * All kernels; CORE_DOMAIN. A departing controller disables the paths with no
 * word to its services. A probe calls this to have @service unbound first, while
 * it can still say goodbye.
 */
int tbv_quirk_follow_controller(struct tb_service *service)
{
	struct tb_xdomain *xd = tb_service_parent(service);
	int err = hold_parent(service);
	struct device_link *link;

	if (err)
		return err;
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
 * From 7.3; DOMAIN_RELEASED. A removal waits for its domain's release. Where the
 * core has tried the firmware's connection manager first, the domain that it threw
 * away has signalled that already, and the controller would go before ours.
 */
static void make_removal_wait(struct tb_nhi *nhi)
{
#ifdef HAVE_DOMAIN_RELEASED
	try_wait_for_completion(&nhi->domain_released);
#endif
}

/*
 * From 7.3; DOMAIN_RELEASED. The core removes a domain and leaves its peers on
 * the bus. These orphans keep other drivers' rings running, and the names that a
 * rescan needs. A notifier cannot remove a device, so ours holds the domain, and
 * with it the controller, until a sweep has.
 */
static int bus_changed(struct notifier_block *block, unsigned long event,
		       void *dev)
{
	struct device *orphan;

	if (!TBV_CORE_AWAITS_DOMAIN || event != BUS_NOTIFY_DEL_DEVICE)
		return NOTIFY_DONE;
	orphan = find_orphan(dev);
	if (!orphan)
		return NOTIFY_DONE;
	make_removal_wait(tb_to_xdomain(orphan)->tb->nhi);
	async_schedule_domain(sweep, get_device(dev), &sweeps);
	put_device(orphan);
	return NOTIFY_DONE;
}

static struct notifier_block bus_notifier = {
	.notifier_call = bus_changed,
};

/* The driver's probe must call tbv_quirk_follow_controller(). */
int tbv_quirk_register_driver(struct tb_service_driver *driver)
{
	int err;

	if (!driver_count)
		hold_releases = alloc_ordered_workqueue("tbv_holds", 0);
	if (!hold_releases)
		return -ENOMEM;
	err = tb_register_service_driver(driver);
	if (err) {
		if (!driver_count)
			destroy_workqueue(hold_releases);
		return err;
	}
	/* This fails only on a bus that is not registered. */
	if (!driver_count++)
		bus_register_notifier(driver->driver.bus, &bus_notifier);
	return 0;
}

void tbv_quirk_unregister_driver(struct tb_service_driver *driver)
{
	tb_unregister_service_driver(driver);
	if (!--driver_count) {
		bus_unregister_notifier(driver->driver.bus, &bus_notifier);
		destroy_workqueue(hold_releases);
	}
	async_synchronize_full_domain(&sweeps);
	/* A link holds its service, which the core must free before it unloads. */
	device_link_wait_removal();
}
