// SPDX-License-Identifier: GPL-2.0-only
/* Starts and stops the parts, and connects the events that pass between them. */

#include <linux/module.h>
#include <linux/platform_device.h>
#include <rdma/ib_marshall.h>

#include "kernel/apple/service.h"
#include "kernel/identity.h"
#include "kernel/link/netdev.h"
#include "kernel/link/detours.h"
#include "kernel/link/search.h"
#include "kernel/membership.h"
#include "kernel/params.h"
#include "kernel/sysfs.h"
#include "kernel/tb/cable.h"
#include "kernel/tb/network.h"
#include "kernel/tb/service.h"
#include "kernel/verbs/device.h"
#include "kernel/verbs/doorbell.h"
#include "kernel/verbs/tally.h"
#include "kernel/verbs/verbs.h"

/*
 * Naming a symbol of ib_uverbs has that module load before us and stay, which
 * device.c relies on. With a soft dependency it could go, and "modprobe -r"
 * would fail whenever another module uses it.
 */
static const void *const needs_uverbs __used = ib_copy_qp_attr_to_user;

/* The parent of all our devices, which must not depend on any one controller. */
static struct platform_device *platform;

/* The loopback channel has no Ethernet: nothing ever starts that flow. */
static const struct tbv_ops ops = {
	.find_qp = tbv_find_qp,
	.find_region = tbv_find_region,
	.find_channel = tbv_find_channel,
	.next_channel = tbv_next_channel,
	.next_mcast_qp = tbv_next_mcast_qp,
	.take_send = tbv_take_send,
	.retire_send = tbv_retire_send,
	.take_receive = tbv_take_receive,
	.complete = tbv_cq_complete,
	.event = tbv_qp_event,
	.start_timer = tbv_qp_start_timer,
	.defer = tbv_qp_defer,
	.tally = tbv_tally_add,
	.wake = tbv_napi_wake,
	.ether_length = tbv_netdev_length,
	.ether_read = tbv_netdev_read,
	.ether_write = tbv_netdev_write,
};

static struct tbv_engine engine = { .ops = &ops };

static const struct tbv_peer_events peer_events = {
	.added = tbv_sysfs_add_peer,
	.changed = tbv_devices_review,
	.lost = tbv_qps_lose_peer,
	.refused = tbv_membership_log_refusal,
	.members_changed = tbv_membership_announce,
	.poll_hook = &tbv_doorbell_hook,
};

static int __init tbv_init(void)
{
	int err = tbv_params_check() ?: tbv_keys_init();

	if (err)
		return err;
	tbv_identity_init();
	tbv_qps_init(&engine);
	err = tbv_tallies_init();
	if (err)
		goto exit_keys;
	platform = platform_device_register_simple(
		KBUILD_MODNAME, PLATFORM_DEVID_NONE, NULL, 0);
	err = PTR_ERR_OR_ZERO(platform);
	if (err)
		goto exit_tallies;
	err = tbv_netdev_alloc(&platform->dev, &tbv_ethtool_ops);
	if (err)
		goto unregister_platform;
	err = tbv_links_init(&engine, &peer_events);
	if (err)
		goto free_netdev;
	err = register_netdev(tbv_netdev);
	if (err)
		goto exit_links;
	err = tbv_detours_init();
	if (err)
		goto unregister_netdev;
	err = tbv_devices_init(&platform->dev);
	if (err)
		goto exit_detours;
	err = tbv_usb4_rdma_add();
	if (err)
		goto exit_devices;
	err = tbv_sysfs_init(&platform->dev);
	if (err)
		goto remove_device;
	err = tbv_membership_init(&platform->dev);
	if (err)
		goto exit_sysfs;
	err = tbv_network_init();
	if (err)
		goto exit_membership;
	err = tbv_apple_init();
	if (err)
		goto exit_network;
	err = tbv_cables_init();
	if (err)
		goto exit_apple;
	tbv_membership_announce();
	return 0;

exit_apple:
	/* Cables may have been bound for a moment, and have left links behind. */
	tbv_detours_stop();
	tbv_apple_exit();
exit_network:
	tbv_network_exit();
exit_membership:
	tbv_membership_exit();
exit_sysfs:
	tbv_sysfs_exit();
remove_device:
	tbv_usb4_rdma_remove();
	tbv_search_exit();
	tbv_peers_drop_all(&tbv_peers);
exit_devices:
	tbv_devices_exit();
exit_detours:
	tbv_detours_exit();
unregister_netdev:
	unregister_netdev(tbv_netdev);
exit_links:
	tbv_links_exit();
free_netdev:
	tbv_netdev_free();
unregister_platform:
	platform_device_unregister(platform);
exit_tallies:
	tbv_tallies_exit();
exit_keys:
	tbv_qps_exit();
	tbv_keys_exit();
	return err;
}

static void __exit tbv_exit(void)
{
	tbv_membership_exit();
	tbv_detours_stop();
	tbv_cables_exit();
	tbv_apple_exit();
	tbv_network_exit();
	tbv_sysfs_exit();
	tbv_usb4_rdma_remove();
	tbv_search_exit();
	/* It changes the carrier, which an unregistered netdev must not do. */
	tbv_peers_drop_all(&tbv_peers);
	tbv_devices_exit();
	tbv_detours_exit();
	unregister_netdev(tbv_netdev);
	tbv_links_exit();
	tbv_netdev_free();
	platform_device_unregister(platform);
	tbv_tallies_exit();
	tbv_qps_exit();
	tbv_keys_exit();
}

module_init(tbv_init);
module_exit(tbv_exit);

MODULE_DESCRIPTION("RDMA over USB4 and Thunderbolt cables");
MODULE_LICENSE("GPL");
MODULE_VERSION(TBV_VERSION);
