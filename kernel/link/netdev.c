// SPDX-License-Identifier: GPL-2.0-only
/*
 * Carries the packets of tbv0. A link neither damages nor limits a packet, so
 * large segments cross it whole and without a checksum. A virtio header in front
 * of each says what is left to do, should the receiver forward it.
 */

#include <linux/etherdevice.h>
#include <linux/sizes.h>
#include <linux/virtio_net.h>
#include <net/busy_poll.h>

#include "kernel/identity.h"
#include "kernel/link/netdev.h"
#include "kernel/link/search.h"
#include "kernel/params.h"

#define DEFAULT_MTU 9000
#define MAX_MTU 65520
/*
 * A queued packet counts against its socket's send buffer, which makes the sender
 * wait. This is for what has no socket, and for more sockets than a host should have.
 */
#define QUEUE_LIMIT SZ_16M
#define PREFIX_SIZE ((u32)sizeof(struct virtio_net_hdr))
/* A longer packet has its headers in the linear part and the rest in pages. */
#define LINEAR_LIMIT 2048
#define LINEAR_HEADERS 256
#define OFFLOADS (NETIF_F_SG | NETIF_F_HW_CSUM | NETIF_F_ALL_TSO)

struct net_device *tbv_netdev;

static struct tbv_fdb fdb;

/* Guards adding to its NAPI instances, which older kernels do not. */
static DEFINE_MUTEX(napi_lock);

static struct virtio_net_hdr *prefix_of(struct sk_buff *skb)
{
	return (struct virtio_net_hdr *)skb->cb;
}

u32 tbv_netdev_length(struct tbv_channel *channel)
{
	struct sk_buff_head *queue = &to_kpeer(channel)->ether_queue;
	struct sk_buff *skb;

	spin_lock(&queue->lock);
	skb = skb_peek(queue);
	spin_unlock(&queue->lock);
	return skb ? PREFIX_SIZE + skb->len : 0;
}

static struct sk_buff *dequeue(struct tbv_kpeer *peer)
{
	struct sk_buff *skb = skb_dequeue(&peer->ether_queue);

	if (skb)
		atomic_sub(skb->truesize, &peer->ether_memory);
	return skb;
}

/* Packets leave the queue only under the link's send lock. */
void tbv_netdev_read(struct tbv_channel *channel, u32 offset, void *to,
		     u32 length)
{
	struct sk_buff_head *queue = &to_kpeer(channel)->ether_queue;
	struct sk_buff *skb = skb_peek(queue);
	u32 skip = offset ? 0 : PREFIX_SIZE;

	lockdep_assert_held(&channel->link.tx.lock);
	memcpy(to, prefix_of(skb), skip);
	skb_copy_bits(skb, offset + skip - PREFIX_SIZE, to + skip,
		      length - skip);
	if (offset + length == PREFIX_SIZE + skb->len)
		consume_skb(dequeue(to_kpeer(channel)));
}

/* Without a packet or a peer, it counts a drop. */
int tbv_netdev_send(struct tbv_kpeer *peer, struct sk_buff *skb)
{
	struct net_device *netdev = tbv_netdev;

	if (!skb || !peer || atomic_read(&peer->ether_memory) >= QUEUE_LIMIT) {
		dev_core_stats_tx_dropped_inc(netdev);
		kfree_skb(skb);
		return NET_XMIT_DROP;
	}
	dev_sw_netstats_tx_add(netdev, 1, skb->len);
	atomic_add(skb->truesize, &peer->ether_memory);
	skb_queue_tail(&peer->ether_queue, skb);
	tbv_ether_kick(&peer->napi.channel);
	tbv_napi_send(&peer->napi.channel);
	return NET_XMIT_SUCCESS;
}

static struct tbv_kpeer *next_peer_up(u32 *cursor)
{
	struct tbv_peer *peer;

	while ((peer = tbv_peers_next(&tbv_peers, cursor)))
		if (READ_ONCE(peer->channel->link.tx.rails_up))
			return to_kpeer(peer->channel);
	return NULL;
}

/* What a host has named in its hello is its own, whoever else sends from it. */
static u32 find_named_mac(u64 mac)
{
	struct tbv_peer *peer;

	if (mac == ether_addr_to_u64(tbv_netdev->dev_addr))
		return TBV_FDB_HERE;
	tbv_for_each_peer(&tbv_peers, peer)
		if (tbv_peer_in_use(peer) && READ_ONCE(peer->mac) == mac)
			return to_napi(peer->channel)->index;
	return TBV_FDB_UNKNOWN;
}

static u32 find_mac(u64 mac)
{
	u32 place = find_named_mac(mac);

	return place == TBV_FDB_UNKNOWN ? tbv_fdb_find(&fdb, mac) : place;
}

/* Finds it for RDMA, so that other MACs do not push it out afterwards. */
u32 tbv_netdev_keep_mac(u64 mac)
{
	u32 place = find_named_mac(mac);

	return place == TBV_FDB_UNKNOWN ? tbv_fdb_keep(&fdb, mac) : place;
}

void tbv_netdev_flood(struct sk_buff *skb)
{
	struct tbv_kpeer *peer;
	u32 cursor = 0;

	while ((peer = next_peer_up(&cursor)))
		tbv_netdev_send(peer, skb_clone(skb, GFP_ATOMIC));
	consume_skb(skb);
}

/* The peer at @place, if it has a rail. */
static struct tbv_kpeer *peer_up_at(u32 place)
{
	u32 cursor = place;
	struct tbv_kpeer *peer = next_peer_up(&cursor);

	return cursor == place + 1 ? peer : NULL;
}

static netdev_tx_t start_xmit(struct sk_buff *skb, struct net_device *netdev)
{
	u32 place;

	if (!pskb_may_pull(skb, ETH_HLEN) ||
	    PREFIX_SIZE + skb->len > TBV_MAX_ETHERNET ||
	    virtio_net_hdr_from_skb(skb, prefix_of(skb), true, false, 0))
		return (netdev_tx_t)tbv_netdev_send(NULL, skb);
	skb_tx_timestamp(skb);

	place = find_mac(ether_addr_to_u64(skb->data));
	if (place != TBV_FDB_UNKNOWN)
		return (netdev_tx_t)tbv_netdev_send(peer_up_at(place), skb);
	tbv_netdev_flood(skb);
	return NETDEV_TX_OK;
}

static int add_own_mac(struct net_device *netdev, const u8 *mac)
{
	tbv_fdb_learn(&fdb, ether_addr_to_u64(mac), TBV_FDB_HERE, 0);
	return 0;
}

static int remove_own_mac(struct net_device *netdev, const u8 *mac)
{
	tbv_fdb_forget(&fdb, ether_addr_to_u64(mac));
	return 0;
}

/* Nothing is filtered. RDMA between two macvlans here must find its way, though. */
static void set_rx_mode(struct net_device *netdev)
{
	__dev_uc_sync(netdev, add_own_mac, remove_own_mac);
}

static struct sk_buff *alloc_packet(u32 length)
{
	u32 linear = length <= LINEAR_LIMIT ? length : LINEAR_HEADERS;
	struct sk_buff *skb;
	int err;

	skb = alloc_skb_with_frags(NET_SKB_PAD + NET_IP_ALIGN + linear,
				   length - linear, PAGE_ALLOC_COSTLY_ORDER,
				   &err, GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return NULL;
	skb_reserve(skb, NET_SKB_PAD + NET_IP_ALIGN);
	skb_put(skb, linear);
	skb->data_len = length - linear;
	skb->len = length;
	skb->dev = tbv_netdev;
	return skb;
}

static void deliver(struct sk_buff *skb, struct tbv_kpeer *peer)
{
	struct virtio_net_hdr prefix = *prefix_of(skb);
	struct net_device *netdev = skb->dev;

	memset(skb->cb, 0, sizeof(skb->cb));
	if (virtio_net_hdr_to_skb(skb, &prefix, true)) {
		dev_core_stats_rx_dropped_inc(netdev);
		kfree_skb(skb);
		return;
	}
	dev_sw_netstats_rx_add(netdev, skb->len);
	skb->protocol = eth_type_trans(skb, netdev);
	tbv_fdb_learn(&fdb, ether_addr_to_u64(eth_hdr(skb)->h_source),
		      peer->napi.index, get_jiffies_64());
	skb_mark_napi_id(skb, &peer->napi.receiver);
	if (tbv_search_receive(peer, skb))
		consume_skb(skb);
	else
		netif_rx(skb);
}

void tbv_netdev_write(struct tbv_channel *channel, u32 total, u32 offset,
		      const void *from, u32 length)
{
	struct sk_buff **arriving = &to_kpeer(channel)->ether_arriving;
	u32 skip = offset ? 0 : PREFIX_SIZE;

	lockdep_assert_held(&channel->link.rx.lock);
	if (!offset) {
		kfree_skb(*arriving);
		*arriving = NULL;
		if (length >= PREFIX_SIZE + ETH_HLEN &&
		    netif_running(tbv_netdev))
			*arriving = alloc_packet(total - PREFIX_SIZE);
		if (!*arriving)
			dev_core_stats_rx_dropped_inc(tbv_netdev);
	}
	if (!*arriving)
		return;

	memcpy(prefix_of(*arriving), from, skip);
	skb_store_bits(*arriving, offset + skip - PREFIX_SIZE, from + skip,
		       length - skip);
	if (offset + length == total) {
		deliver(*arriving, to_kpeer(channel));
		*arriving = NULL;
	}
}

/* The peer has no rails, so neither of its contexts is at a packet. */
void tbv_netdev_forget(struct tbv_kpeer *peer)
{
	struct sk_buff *skb;

	tbv_fdb_forget_place(&fdb, peer->napi.index);
	while ((skb = dequeue(peer)))
		kfree_skb(skb);
	kfree_skb(peer->ether_arriving);
	peer->ether_arriving = NULL;
}

/* The carrier holds through an outage, and with it routes and neighbours. */
void tbv_netdev_update_carrier(void)
{
	struct tbv_peer_totals totals;

	tbv_peers_count(&totals);
	if (totals.reachable)
		netif_carrier_on(tbv_netdev);
	else
		netif_carrier_off(tbv_netdev);
}

static const struct net_device_ops netdev_ops = {
	.ndo_start_xmit = start_xmit,
	.ndo_get_stats64 = dev_get_tstats64,
	.ndo_set_rx_mode = set_rx_mode,
	.ndo_set_mac_address = eth_mac_addr,
	.ndo_validate_addr = eth_validate_addr,
};

int __init tbv_netdev_alloc(struct device *parent,
			    const struct ethtool_ops *ethtool_ops)
{
	struct net_device *netdev;

	netdev = alloc_netdev(0, "tbv0", NET_NAME_PREDICTABLE, ether_setup);
	if (!netdev)
		return -ENOMEM;
	netdev->tstats = netdev_alloc_pcpu_stats(struct pcpu_sw_netstats);
	if (!netdev->tstats) {
		free_netdev(netdev);
		return -ENOMEM;
	}
	SET_NETDEV_DEV(netdev, parent);
	netdev->netdev_ops = &netdev_ops;
	netdev->ethtool_ops = ethtool_ops;
	netdev->hw_features = OFFLOADS;
	netdev->features = OFFLOADS | NETIF_F_HIGHDMA;
	/* Each peer has its own queue and lock, so that none holds up another. */
	tbv_netdev_set_lockless(netdev);
	netdev->priv_flags |= IFF_NO_QUEUE | IFF_DISABLE_NETPOLL |
			      IFF_UNICAST_FLT;
	netdev->priv_flags &= ~IFF_TX_SKB_SHARING;
	netdev->mtu = DEFAULT_MTU;
	netdev->max_mtu = MAX_MTU;
	eth_hw_addr_set(netdev, tbv_self.mac);
	netif_carrier_off(netdev);
	fdb.key = get_random_u64();
	tbv_netdev = netdev;
	return 0;
}

void tbv_netdev_free(void)
{
	free_percpu(tbv_netdev->tstats);
	free_netdev(tbv_netdev);
}

/* The interface that supplies the GIDs, with a reference, or NULL. */
struct net_device *tbv_gid_netdev(void)
{
	if (tbv_params.roce_netdev[0])
		return dev_get_by_name(&init_net, tbv_params.roce_netdev);
	dev_hold(tbv_netdev);
	return tbv_netdev;
}

/* Drops the reference, and returns whether the interface was there and up. */
bool tbv_netdev_check_up_and_put(struct net_device *netdev)
{
	bool up = netdev && netif_running(netdev) && netif_carrier_ok(netdev);

	dev_put(netdev);
	return up;
}

/* @gid_mac is zero while there is no such interface. */
void tbv_own_macs(u8 *mac, u8 *gid_mac)
{
	struct net_device *netdev = tbv_gid_netdev();

	memcpy(mac, tbv_netdev->dev_addr, ETH_ALEN);
	eth_zero_addr(gid_mac);
	if (netdev && netdev->addr_len == ETH_ALEN)
		memcpy(gid_mac, netdev->dev_addr, ETH_ALEN);
	dev_put(netdev);
}

/* It is enabled too. */
void tbv_netdev_add_napi(struct napi_struct *instance,
			 int (*poll)(struct napi_struct *, int))
{
	mutex_lock(&napi_lock);
	netif_napi_add(tbv_netdev, instance, poll);
	mutex_unlock(&napi_lock);
	napi_enable(instance);
}
