// SPDX-License-Identifier: GPL-2.0-only
/* Makes a GUID and a MAC that are this host's alone, and survive a reboot. */

#include <linux/dmi.h>
#include <linux/etherdevice.h>
#include <linux/siphash.h>

#include "kernel/compat/compat.h"
#include "kernel/identity.h"
#include "kernel/params.h"

/* What many small boards report in place of a UUID of their own. */
#define PLACEHOLDER_UUID "03000200-0400-0500-0006-000700080009"

struct tbv_identity tbv_self;

static u64 mix(u64 sum, const void *data, size_t size)
{
	const siphash_key_t key = { { sum, 0x7462762d67756964 } };

	return siphash(data, size, &key);
}

static u64 from_firmware(void)
{
	const char *uuid = dmi_get_system_info(DMI_PRODUCT_UUID);
	const char *serial = dmi_get_system_info(DMI_BOARD_SERIAL) ?: "";

	if (!uuid || !strcasecmp(uuid, PLACEHOLDER_UUID))
		return 0;
	return mix(mix(0, uuid, strlen(uuid)), serial, strlen(serial));
}

static u64 from_network_card(void)
{
	struct net_device *netdev;
	u64 lowest = U64_MAX;

	rcu_read_lock();
	for_each_netdev_rcu(&init_net, netdev)
		if (netdev->dev.parent && netdev->addr_len == ETH_ALEN &&
		    is_valid_ether_addr(netdev->perm_addr) &&
		    !is_local_ether_addr(netdev->perm_addr))
			lowest = min(lowest,
				     ether_addr_to_u64(netdev->perm_addr));
	rcu_read_unlock();
	return lowest == U64_MAX ? 0 : mix(0, &lowest, sizeof(lowest));
}

void tbv_identity_init(void)
{
	u64 guid = tbv_params.node_guid;

	if (!guid) {
		guid = from_firmware() ?: from_network_card();
		if (!guid) {
			pr_warn("nothing identifies this host, so its GUID and MAC change with each load; set node_guid=\n");
			guid = get_random_u64();
		}
		/* A locally administered, individual EUI-64. */
		guid = (guid & ~BIT_ULL(56)) | BIT_ULL(57);
	}
	tbv_self.guid = guid;
	u64_to_ether_addr(mix(0, &guid, sizeof(guid)), tbv_self.mac);
	tbv_self.mac[0] = (tbv_self.mac[0] & ~1) | 2;
}
