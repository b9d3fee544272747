// SPDX-License-Identifier: GPL-2.0-only
/*
 * tbv0 floods a packet whose MAC it has forgotten. RDMA cannot, as it has to know
 * its peer, and nothing else would ask while the neighbour's entry is valid. So we
 * flood a question. The host that has the MAC answers from it, and tbv0 learns
 * from that as from any packet.
 */

#include <linux/etherdevice.h>

#include "kernel/link/netdev.h"
#include "kernel/link/search.h"

#define SEARCH_TIMEOUT HZ
#define REPEAT_INTERVAL (HZ / 10)
/* It tells these packets from others of the same, experimental type. */
#define QUESTION "tbv-who?"
#define ANSWER "tbv-here"

struct search_packet {
	struct ethhdr header;
	char kind[sizeof(QUESTION)];
} __packed;

static DECLARE_WAIT_QUEUE_HEAD(answers);
/* Hints, with no lock: the last MAC that a datagram has missed, and when. */
static u64 wanted_mac;
static u64 wanted_at;

static struct sk_buff *make_packet(const u8 *to, const u8 *from,
				   const char *kind)
{
	struct sk_buff *skb =
		alloc_skb(sizeof(struct search_packet), GFP_ATOMIC);
	struct search_packet *packet;

	if (!skb)
		return NULL;
	packet = skb_put(skb, sizeof(*packet));
	memcpy(packet->header.h_dest, to, ETH_ALEN);
	memcpy(packet->header.h_source, from, ETH_ALEN);
	packet->header.h_proto = htons(ETH_P_802_EX1);
	memcpy(packet->kind, kind, sizeof(packet->kind));
	return skb;
}

static void ask(u64 mac)
{
	u8 to[ETH_ALEN];
	struct sk_buff *skb;

	u64_to_ether_addr(mac, to);
	skb = make_packet(to, tbv_netdev->dev_addr, QUESTION);
	if (!skb)
		return;
	local_bh_disable();
	tbv_netdev_flood(skb);
	local_bh_enable();
}

static void ask_for_wanted(struct work_struct *work)
{
	ask(READ_ONCE(wanted_mac));
}

static DECLARE_WORK(ask_work, ask_for_wanted);

/* For a caller that holds the engine's locks. Of many at once, one is asked for. */
void tbv_search_start(u64 mac)
{
	u64 now = get_jiffies_64();

	/* A stream of datagrams to a host that has gone must not become a flood. */
	if (mac == READ_ONCE(wanted_mac) &&
	    now - READ_ONCE(wanted_at) < REPEAT_INTERVAL)
		return;
	WRITE_ONCE(wanted_at, now);
	WRITE_ONCE(wanted_mac, mac);
	queue_work(system_dfl_wq, &ask_work);
}

/* Returns once tbv_find_channel() knows @address, or nobody has claimed it. */
void tbv_search_await(const struct tbv_address *address)
{
	u64 mac = ether_addr_to_u64(address->mac);

	if (!tbv_address_is_unknown(address) || !netif_carrier_ok(tbv_netdev))
		return;
	ask(mac);
	wait_event_killable_timeout(answers, !tbv_address_is_unknown(address),
				    SEARCH_TIMEOUT);
}

static int has_mac(struct net_device *netdev, struct netdev_nested_priv *mac)
{
	return netdev->addr_len == ETH_ALEN &&
	       ether_addr_equal_unaligned(netdev->dev_addr, mac->data);
}

/* Only tbv0 and the interfaces above it give the device its addresses. */
static bool is_ours(u8 *mac)
{
	struct netdev_nested_priv wanted = { .data = mac };
	bool found;

	rcu_read_lock();
	found = has_mac(tbv_netdev, &wanted) ||
		netdev_walk_all_upper_dev_rcu(tbv_netdev, has_mac, &wanted);
	rcu_read_unlock();
	return found;
}

/* Returns whether the packet was ours. tbv0 has learned its source. */
bool tbv_search_receive(struct tbv_kpeer *peer, const struct sk_buff *skb)
{
	struct search_packet *packet = (void *)skb_mac_header(skb);
	struct ethhdr *header = &packet->header;

	if (likely(skb->protocol != htons(ETH_P_802_EX1)) ||
	    skb_headlen(skb) != sizeof(packet->kind))
		return false;
	if (!memcmp(packet->kind, ANSWER, sizeof(packet->kind))) {
		tbv_netdev_keep_mac(ether_addr_to_u64(header->h_source));
		wake_up_all(&answers);
		return true;
	}
	if (memcmp(packet->kind, QUESTION, sizeof(packet->kind)))
		return false;
	if (is_ours(header->h_dest))
		tbv_netdev_send(peer, make_packet(header->h_source,
						  header->h_dest, ANSWER));
	return true;
}

/* No QP is left. */
void tbv_search_exit(void)
{
	cancel_work_sync(&ask_work);
}
