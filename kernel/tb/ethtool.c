// SPDX-License-Identifier: GPL-2.0-only
/* What ethtool shows of tbv0: the cables' speed, and each one's counters. */

#include <linux/ethtool.h>

#include "kernel/link/netdev.h"
#include "kernel/tb/cable.h"

#define MAX_PORTS 32
#define STAT(type, name, field) { #name, offsetof(type, field) },

static const struct {
	const char *name;
	size_t offset;
} stats[] = { TBV_RAIL_COUNTS(STAT, struct tbv_rail) };

/* A port keeps its place once it has had a cable, so that the list only grows. */
static struct {
	char name[12];
	const struct tbv_cable *cable; /* or NULL */
} ports[MAX_PORTS];
static u32 port_count;
/* Guards the two above. */
static DEFINE_MUTEX(ports_lock);
/* As ethtool was last told, under the RTNL. */
static u32 ports_told;

static void set_cable(const char *name, const struct tbv_cable *cable)
{
	u32 port = 0;

	mutex_lock(&ports_lock);
	while (port < port_count &&
	       strncmp(ports[port].name, name, sizeof(ports->name) - 1))
		port++;
	if (port < MAX_PORTS) {
		strscpy(ports[port].name, name, sizeof(ports->name));
		ports[port].cable = cable;
		port_count = max(port_count, port + 1);
	}
	mutex_unlock(&ports_lock);
}

void tbv_cable_stats_add(const struct tbv_cable *cable)
{
	set_cable(dev_name(&cable->xd->dev), cable);
}

void tbv_cable_stats_remove(const struct tbv_cable *cable)
{
	set_cable(dev_name(&cable->xd->dev), NULL);
}

static int count(struct net_device *netdev, int set)
{
	if (set != ETH_SS_STATS)
		return -EOPNOTSUPP;
	mutex_lock(&ports_lock);
	ports_told = port_count;
	mutex_unlock(&ports_lock);
	return ports_told * ARRAY_SIZE(stats);
}

static void get_names(struct net_device *netdev, u32 set, u8 *names)
{
	mutex_lock(&ports_lock);
	for (u32 port = 0; port < ports_told; port++)
		for (u32 i = 0; i < ARRAY_SIZE(stats); i++)
			ethtool_sprintf(&names, "cable_%s_%s", ports[port].name,
					stats[i].name);
	mutex_unlock(&ports_lock);
}

static u64 sum_of_rails(const struct tbv_cable *cable, size_t offset)
{
	u64 sum = 0;

	for (u32 i = 0; cable && i < TBV_CABLE_RAILS; i++)
		sum += tbv_cable_rail_count(&cable->rails[i], offset);
	return sum;
}

static void get_values(struct net_device *netdev, struct ethtool_stats *request,
		       u64 *values)
{
	mutex_lock(&ports_lock);
	for (u32 port = 0; port < ports_told; port++)
		for (u32 i = 0; i < ARRAY_SIZE(stats); i++)
			*values++ = sum_of_rails(ports[port].cable,
						 stats[i].offset);
	mutex_unlock(&ports_lock);
}

static int get_link_ksettings(struct net_device *netdev,
			      struct ethtool_link_ksettings *settings)
{
	struct tbv_peer_totals totals;

	tbv_peers_count(&totals);
	settings->base.speed = totals.gbps ? totals.gbps * 1000 : SPEED_UNKNOWN;
	settings->base.duplex = DUPLEX_FULL;
	settings->base.port = PORT_OTHER;
	return 0;
}

static void get_drvinfo(struct net_device *netdev, struct ethtool_drvinfo *info)
{
	strscpy(info->driver, KBUILD_MODNAME, sizeof(info->driver));
}

const struct ethtool_ops tbv_ethtool_ops = {
	.get_drvinfo = get_drvinfo,
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = get_link_ksettings,
	.get_sset_count = count,
	.get_strings = get_names,
	.get_ethtool_stats = get_values,
};
