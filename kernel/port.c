// SPDX-License-Identifier: GPL-2.0-only
/* What the port reports: its state, speed, addresses and counters. */

#include <rdma/ib_mad.h>

#include "device.h"
#include "identity.h"
#include "peer.h"

#define GID_TABLE_SIZE 32

bool tbv_port_is_active(void)
{
	struct net_device *netdev = tbv_gid_netdev();
	bool up = netdev && netif_running(netdev) && netif_carrier_ok(netdev);
	struct tbv_peer_totals totals;

	dev_put(netdev);
	tbv_peers_count(&totals);
	return up && totals.reachable;
}

/* The fastest that InfiniBand's codes can say without exaggerating. */
static void describe_speed(struct ib_port_attr *attr)
{
	static const struct {
		u16 gbps;
		u8 width;
		u16 speed;
	} rates[] = {
		{ 0, IB_WIDTH_1X, IB_SPEED_SDR },
		{ 10, IB_WIDTH_1X, IB_SPEED_QDR },
		{ 20, IB_WIDTH_2X, IB_SPEED_QDR },
		{ 30, IB_WIDTH_12X, IB_SPEED_SDR },
		{ 40, IB_WIDTH_4X, IB_SPEED_QDR },
		{ 50, IB_WIDTH_2X, IB_SPEED_EDR },
		{ 60, IB_WIDTH_12X, IB_SPEED_DDR },
		{ 80, IB_WIDTH_8X, IB_SPEED_QDR },
		{ 100, IB_WIDTH_4X, IB_SPEED_EDR },
		{ 120, IB_WIDTH_12X, IB_SPEED_QDR },
		{ 200, IB_WIDTH_8X, IB_SPEED_EDR },
	};
	struct tbv_peer_totals totals;
	u32 i = ARRAY_SIZE(rates) - 1;

	tbv_peers_count(&totals);
	while (rates[i].gbps > totals.gbps)
		i--;
	attr->active_width = rates[i].width;
	attr->active_speed = rates[i].speed;
}

static int query_port(struct ib_device *ibdev, u32 port,
		      struct ib_port_attr *attr)
{
	bool active = tbv_port_is_active();

	attr->state = active ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = active ? IB_PORT_PHYS_STATE_LINK_UP :
				    IB_PORT_PHYS_STATE_POLLING;
	/* It limits datagrams, and never sizes a frame. */
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = IB_MTU_4096;
	attr->gid_tbl_len = GID_TABLE_SIZE;
	attr->ip_gids = true;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->max_msg_sz = TBV_MAX_MESSAGE;
	attr->pkey_tbl_len = 1;
	attr->max_vl_num = 1;
	describe_speed(attr);
	return 0;
}

static int get_port_immutable(struct ib_device *ibdev, u32 port,
			      struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	immutable->gid_tbl_len = GID_TABLE_SIZE;
	immutable->pkey_tbl_len = 1;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return index ? -EINVAL : 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *ibdev, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

/*
 * Never ib_device_set_netdev(): rdma_rxe would find us by netdev and driver ID,
 * and take our device for its own.
 */
static struct net_device *get_netdev(struct ib_device *ibdev, u32 port)
{
	return tbv_gid_netdev();
}

#define DESCRIBE(id, text) { .name = #text },
static const struct rdma_stat_desc counters[] = { TBV_COUNTERS(DESCRIBE) };

static struct rdma_hw_stats *alloc_stats(struct ib_device *ibdev, u32 port)
{
	return rdma_alloc_hw_stats_struct(counters, TBV_COUNTER_COUNT, 0);
}

static int get_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats,
		     u32 port, int index)
{
	for (u32 i = 0; i < TBV_COUNTER_COUNT; i++)
		stats->value[i] = tbv_peers_counter(i);
	return TBV_COUNTER_COUNT;
}

const struct ib_device_ops tbv_port_ops = {
	.alloc_hw_port_stats = alloc_stats,
	.get_hw_stats = get_stats,
	.get_link_layer = get_link_layer,
	.get_netdev = get_netdev,
	.get_port_immutable = get_port_immutable,
	.query_pkey = query_pkey,
	.query_port = query_port,
};
