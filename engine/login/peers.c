// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The life of a link: founding it, its legs, its health and giving it up. */

#include <tbv_trace.h>

#include "engine/login/peers.h"

void tbv_peers_init(struct tbv_peers *peers, const struct tbv_peer_ops *ops,
		    u64 guid, const struct tbv_login_key *passing_key)
{
	peers->ops = ops;
	peers->guid = guid;
	peers->trust.key = *passing_key;
	INIT_LIST_HEAD(&peers->legs);
	tbv_mutex_init(&peers->lock);
}

void tbv_peers_add(struct tbv_peers *peers, struct tbv_peer *peer,
		   struct tbv_channel *channel)
{
	tbv_assert_held(&peers->lock);
	peer->channel = channel;
	INIT_LIST_HEAD(&peer->legs);
	/* Pairs with the acquire in tbv_peers_next(). */
	smp_store_release(&peers->table[peers->count++], peer);
}

static void measure_speed(struct tbv_peers *peers)
{
	struct tbv_peer *peer;
	struct tbv_leg *leg;
	u32 best = 0;

	tbv_assert_held(&peers->lock);
	tbv_for_each_peer(peers, peer) {
		u32 gbps = 0;

		list_for_each_entry(leg, &peer->legs, node)
			gbps += leg->gbps;
		best = max(best, gbps);
	}
	WRITE_ONCE(peers->best_gbps, best);
}

static void set_state(struct tbv_peers *peers, struct tbv_peer *peer,
		      enum tbv_peer_state state)
{
	tbv_assert_held(&peers->lock);
	WRITE_ONCE(peer->state, state);
	tbv_trace(link, peer);
	peers->ops->changed(peers, peer);
}

static void take_names(struct tbv_peer *peer, const struct tbv_hello *hello)
{
	memcpy(peer->name, hello->name, sizeof(peer->name));
	peer->key = tbv_sender_of(hello).key;
	WRITE_ONCE(peer->mac, ether_addr_to_u64(hello->mac));
	WRITE_ONCE(peer->gid_mac, ether_addr_to_u64(hello->gid_mac));
}

/* Starts a link to the sender of @hello, on a peer that is unused. */
void tbv_peer_found(struct tbv_peers *peers, struct tbv_peer *peer,
		    const struct tbv_hello *hello,
		    const struct tbv_secret *token, u64 now)
{
	peer->guid = hello->host_id;
	peer->token = *token;
	peer->since = now;
	take_names(peer, hello);
	set_state(peers, peer, TBV_PEER_CONNECTING);
}

/* Its legs notice that they are no longer joined, and log in again. */
void tbv_peer_drop(struct tbv_peers *peers, struct tbv_peer *peer,
		   enum tbv_parting why)
{
	struct tbv_link *link = &peer->channel->link;
	bool was_up = peer->state >= TBV_PEER_UP;

	while (!list_empty(&peer->legs))
		list_del_init(peer->legs.next);
	measure_speed(peers);
	set_state(peers, peer, TBV_PEER_UNUSED);
	if (was_up)
		tbv_trust_lose_link(peers, peer->guid);

	local_bh_disable();
	while (link->rail_count)
		tbv_link_remove_rail(link, link->rails[0]);
	local_bh_enable();
	peers->ops->lost(peers, peer, why, was_up);
}

/* With the legs gone, this is the last that the host hears. */
void tbv_peers_drop_all(struct tbv_peers *peers)
{
	struct tbv_peer *peer;

	tbv_mutex_lock(&peers->lock);
	tbv_for_each_peer(peers, peer)
		if (tbv_peer_in_use(peer))
			tbv_peer_drop(peers, peer, TBV_PEER_LEFT_BEHIND);
	tbv_mutex_unlock(&peers->lock);
}

/*
 * For a peer in use: call it when a rail has gone up or down, and every
 * %TBV_CHECK_INTERVAL_NS. With a @timeout_ns of 0, no link is given up here.
 */
void tbv_peer_check(struct tbv_peers *peers, struct tbv_peer *peer, u64 now,
		    u64 timeout_ns)
{
	bool up = READ_ONCE(peer->channel->link.tx.rails_up);
	bool stuck, awaits_rings;

	if (up && peer->state != TBV_PEER_UP) {
		set_state(peers, peer, TBV_PEER_UP);
	} else if (!up && peer->state == TBV_PEER_UP) {
		peer->since = now;
		set_state(peers, peer, TBV_PEER_INTERRUPTED);
	}

	local_bh_disable();
	stuck = tbv_channel_is_stuck(peer->channel, now, timeout_ns);
	local_bh_enable();
	awaits_rings = peer->state == TBV_PEER_CONNECTING &&
		       !list_empty(&peer->legs);
	if (stuck)
		tbv_peer_drop(peers, peer, TBV_PEER_STUCK);
	else if (!up && !awaits_rings && timeout_ns &&
		 now > peer->since + timeout_ns)
		tbv_peer_drop(peers, peer, TBV_PEER_SILENT);
}

static bool has_mac(const struct tbv_peer *peer, const u8 *bytes)
{
	u64 mac = ether_addr_to_u64(bytes);

	return mac && (peer->mac == mac || peer->gid_mac == mac);
}

bool tbv_claims_others_mac(struct tbv_peers *peers,
			   const struct tbv_hello *hello)
{
	struct tbv_peer *peer;

	tbv_assert_held(&peers->lock);
	tbv_for_each_peer(peers, peer)
		if (tbv_peer_in_use(peer) && peer->guid != hello->host_id &&
		    (has_mac(peer, hello->mac) ||
		     has_mac(peer, hello->gid_mac)))
			return true;
	return false;
}

/* For a leg that has its peers, and its way or its cable. */
void tbv_leg_start(struct tbv_leg *leg)
{
	INIT_LIST_HEAD(&leg->node);
	tbv_mutex_lock(&leg->peers->lock);
	list_add_tail(&leg->entry, &leg->peers->legs);
	tbv_mutex_unlock(&leg->peers->lock);
}

/* For one that has been released. */
void tbv_leg_end(struct tbv_leg *leg)
{
	struct tbv_peers *peers = leg->peers;

	tbv_mutex_lock(&peers->lock);
	list_del_init(&leg->entry);
	if (tbv_is_cable(leg))
		peers->ops->cable_gone(peers);
	tbv_mutex_unlock(&peers->lock);
}

/* Takes the names in @hello. Returns whether the leg may stay joined. */
bool tbv_leg_update(struct tbv_leg *leg, const struct tbv_hello *hello,
		    u32 gbps)
{
	struct tbv_peers *peers = leg->peers;
	bool joined;

	tbv_mutex_lock(&peers->lock);
	joined = !list_empty(&leg->node) &&
		 tbv_trust_judge(leg, hello) == TBV_WELCOME;
	if (joined) {
		leg->gbps = gbps;
		measure_speed(peers);
		if (!tbv_claims_others_mac(peers, hello)) {
			take_names(leg->peer, hello);
			tbv_trust_enrol(leg, hello);
		}
	}
	tbv_mutex_unlock(&peers->lock);
	return joined;
}

bool tbv_leg_add_rail(struct tbv_leg *leg, struct tbv_rail *rail, u32 tag)
{
	struct tbv_peers *peers = leg->peers;
	bool added;

	tbv_mutex_lock(&peers->lock);
	local_bh_disable();
	added = !list_empty(&leg->node) &&
		tbv_link_add_rail(&leg->peer->channel->link, rail, tag);
	peers->ops->nudge(leg->peer);
	local_bh_enable();
	tbv_mutex_unlock(&peers->lock);
	return added;
}

void tbv_leg_remove_rail(struct tbv_leg *leg, struct tbv_rail *rail)
{
	struct tbv_peers *peers = leg->peers;

	tbv_mutex_lock(&peers->lock);
	local_bh_disable();
	tbv_link_remove_rail(&leg->peer->channel->link, rail);
	peers->ops->nudge(leg->peer);
	local_bh_enable();
	tbv_mutex_unlock(&peers->lock);
}

/* Until a leg joins again, lost rails are not blamed on the cables. */
void tbv_leg_will_close(struct tbv_leg *leg)
{
	tbv_mutex_lock(&leg->peers->lock);
	leg->peer->closing = true;
	tbv_mutex_unlock(&leg->peers->lock);
}

/* A link that has lost its last leg waits for another, unless @why none will come. */
void tbv_leg_leave(struct tbv_leg *leg, enum tbv_parting why)
{
	struct tbv_peers *peers = leg->peers;

	tbv_mutex_lock(&peers->lock);
	if (!list_empty(&leg->node)) {
		list_del_init(&leg->node);
		measure_speed(peers);
		if (why && list_empty(&leg->peer->legs))
			tbv_peer_drop(peers, leg->peer, why);
	}
	tbv_mutex_unlock(&peers->lock);
}

/* The leg has left, and no longer uses the peer's buffers. */
void tbv_leg_release(struct tbv_leg *leg)
{
	tbv_mutex_lock(&leg->peers->lock);
	if (leg->peer)
		leg->peer->users--;
	WRITE_ONCE(leg->peer, NULL);
	tbv_mutex_unlock(&leg->peers->lock);
}
