// SPDX-License-Identifier: GPL-2.0-only
/* The life of a link: founding it, joining it, watching it and giving it up. */

#include <linux/etherdevice.h>
#include <linux/vmalloc.h>

#include "kernel/identity.h"
#include "kernel/link/loopback.h"
#include "kernel/params.h"
#include "kernel/link/peer.h"

#define HEALTH_INTERVAL nsecs_to_jiffies(TBV_CHECK_INTERVAL_NS)
/* A new link is not replaced before its rails have had time to come up. */
#define CONNECT_GRACE (5 * HZ)
/* In place of a number of rails: detours come and go with others' cables. */
#define ONLY_DETOURS U32_MAX

/* Guards the peers and their legs. No path call is made under it. */
static DEFINE_MUTEX(peers_lock);
static struct tbv_peer *peers[TBV_MAX_PEERS];
static struct tbv_napi *loopback;
static const struct tbv_peer_events *events;
static u32 best_gbps;

void tbv_peers_lock(void)
{
	mutex_lock(&peers_lock);
}

void tbv_peers_unlock(void)
{
	mutex_unlock(&peers_lock);
}

/* Walks all peers, the unused too, from *@cursor = 0. Needs no lock. */
struct tbv_peer *tbv_peer_next(u32 *cursor)
{
	if (*cursor >= TBV_MAX_PEERS)
		return NULL;
	/* Pairs with the release in create_peer(). */
	return smp_load_acquire(&peers[(*cursor)++]);
}

static bool in_use(const struct tbv_peer *peer)
{
	return READ_ONCE(peer->state) != TBV_PEER_UNUSED;
}

static u32 rails_up(struct tbv_peer *peer)
{
	return READ_ONCE(tbv_peer_link(peer)->tx.rails_up);
}

struct tbv_channel *tbv_find_channel(struct tbv_engine *engine,
				     const struct tbv_address *address)
{
	u64 mac = ether_addr_to_u64(address->mac);
	struct tbv_peer *peer;
	u32 cursor = 0;

	if (address->local)
		return &loopback->channel;
	while ((peer = tbv_peer_next(&cursor)))
		if (mac && in_use(peer) && READ_ONCE(peer->gid_mac) == mac)
			return &peer->napi.channel;
	return NULL;
}

struct tbv_channel *tbv_next_channel(struct tbv_engine *engine, u32 *cursor)
{
	struct tbv_peer *peer;

	if (*cursor == U32_MAX)
		return NULL;
	while ((peer = tbv_peer_next(cursor)))
		if (in_use(peer))
			return &peer->napi.channel;
	*cursor = U32_MAX;
	return &loopback->channel;
}

void tbv_peers_count(struct tbv_peer_totals *totals)
{
	struct tbv_peer *peer;
	u32 cursor = 0;

	*totals = (struct tbv_peer_totals){ .gbps = READ_ONCE(best_gbps) };
	while ((peer = tbv_peer_next(&cursor))) {
		enum tbv_peer_state state = READ_ONCE(peer->state);

		totals->reachable |= state >= TBV_PEER_UP;
		if (state == TBV_PEER_UP) {
			totals->peers_up++;
			totals->rails_up +=
				READ_ONCE(tbv_peer_link(peer)->tx.cabled_up);
		}
	}
}

u64 tbv_peers_counter(enum tbv_counter counter)
{
	struct tbv_peer *peer;
	u32 cursor = 0;
	u64 sum = 0;

	while ((peer = tbv_peer_next(&cursor)))
		sum += READ_ONCE(tbv_peer_link(peer)->counters[counter]);
	return sum;
}

static void measure_speed(void)
{
	struct tbv_leg *leg;
	struct tbv_peer *peer;
	u32 cursor = 0, best = 0;

	lockdep_assert_held(&peers_lock);
	while ((peer = tbv_peer_next(&cursor))) {
		u32 gbps = 0;

		list_for_each_entry(leg, &peer->legs, node)
			gbps += leg->gbps;
		best = max(best, gbps);
	}
	WRITE_ONCE(best_gbps, best);
}

static void set_state(struct tbv_peer *peer, enum tbv_peer_state state)
{
	lockdep_assert_held(&peers_lock);
	WRITE_ONCE(peer->state, state);
	peer->since = jiffies;
	events->changed();
}

/* Its cables notice that they are no longer joined, and log in again. */
static void drop_link(struct tbv_peer *peer, const char *why)
{
	struct tbv_link *link = tbv_peer_link(peer);

	if (peer->state >= TBV_PEER_UP)
		pr_info_ratelimited(
			"%s %s; its QPs have failed, and new ones will work once it is back\n",
			peer->name, why);
	while (!list_empty(&peer->legs))
		list_del_init(peer->legs.next);
	measure_speed();
	set_state(peer, TBV_PEER_UNUSED);
	peer->rails_logged = 0;

	local_bh_disable();
	while (link->rail_count)
		tbv_link_remove_rail(link, link->rails[0]);
	local_bh_enable();
	/* What was just addressed to this peer must not reach the slot's next. */
	synchronize_net();
	events->lost(peer);
	local_bh_disable();
	tbv_channel_reset(&peer->napi.channel);
	local_bh_enable();
}

static void log_rails(struct tbv_peer *peer, u32 rails)
{
	if (rails == ONLY_DETOURS)
		pr_info_ratelimited("%s is reached through other hosts\n",
				    peer->name);
	else if (rails > peer->rails_logged ||
		 (rails && peer->rails_logged == ONLY_DETOURS))
		pr_info_ratelimited("%s is up, with %u rail%s\n", peer->name,
				    rails, rails == 1 ? "" : "s");
	else if (peer->closing)
		pr_info_ratelimited(
			"%s has %u rails left, as a host sleeps or unloads its driver\n",
			peer->name, rails);
	else if (rails)
		pr_warn_ratelimited(
			"%s lost a rail and goes on with %u; if no cable was pulled, replug them one at a time\n",
			peer->name, rails);
	else
		pr_warn_ratelimited(
			"%s cannot be reached and its QPs wait (qp_timeout_ms=%u); check the cables\n",
			peer->name, tbv_params.qp_timeout_ms);
	peer->rails_logged = rails;
}

static bool is_stuck(struct tbv_peer *peer, u32 timeout_ms)
{
	bool stuck;

	local_bh_disable();
	stuck = tbv_channel_is_stuck(&peer->napi.channel, ktime_get_ns(),
				     timeout_ms * TBV_MSEC);
	local_bh_enable();
	return stuck;
}

static void review(struct tbv_peer *peer)
{
	u32 timeout_ms = READ_ONCE(tbv_params.qp_timeout_ms);
	const struct tbv_link_tx *tx = &tbv_peer_link(peer)->tx;
	u32 rails = READ_ONCE(tx->cabled_up);

	if (!rails && READ_ONCE(tx->detours_up))
		rails = ONLY_DETOURS;
	if (rails != peer->rails_logged)
		log_rails(peer, rails);
	if (rails && peer->state != TBV_PEER_UP)
		set_state(peer, TBV_PEER_UP);
	else if (!rails && peer->state == TBV_PEER_UP)
		set_state(peer, TBV_PEER_INTERRUPTED);

	if (is_stuck(peer, timeout_ms)) {
		drop_link(
			peer,
			"answers, but no data gets through (check the cables)");
		return;
	}
	/* A cable that is waiting for rings has not gone silent. */
	if (rails ||
	    (peer->state == TBV_PEER_CONNECTING && !list_empty(&peer->legs)))
		return;
	if (timeout_ms &&
	    time_after(jiffies, peer->since + msecs_to_jiffies(timeout_ms)))
		drop_link(peer, "stayed silent");
}

static void check_health(struct work_struct *work)
{
	struct tbv_peer *peer =
		container_of(work, struct tbv_peer, health_work.work);

	mutex_lock(&peers_lock);
	if (in_use(peer)) {
		tbv_napi_rescue(&peer->napi);
		review(peer);
		queue_delayed_work(system_long_wq, &peer->health_work,
				   HEALTH_INTERVAL);
	}
	mutex_unlock(&peers_lock);
}

static void rails_changed(struct tbv_napi *napi)
{
	struct tbv_peer *peer = to_peer(&napi->channel);

	mod_delayed_work(system_long_wq, &peer->health_work, 0);
	events->rails_changed();
}

static void destroy_peer(struct tbv_peer *peer)
{
	cancel_delayed_work_sync(&peer->health_work);
	tbv_napi_destroy(&peer->napi);
	skb_queue_purge(&peer->ether_queue);
	vfree(peer);
}

static struct tbv_peer *create_peer(u32 index)
{
	struct tbv_peer *peer = vzalloc(sizeof(*peer));

	if (!peer || tbv_napi_init(&peer->napi, index, loopback->channel.engine,
				   events->poll_hook)) {
		vfree(peer);
		return NULL;
	}
	peer->napi.rails_changed = rails_changed;
	skb_queue_head_init(&peer->ether_queue);
	INIT_LIST_HEAD(&peer->legs);
	INIT_DELAYED_WORK(&peer->health_work, check_health);
	if (events->added(peer)) {
		destroy_peer(peer);
		return NULL;
	}
	/* Pairs with the acquire in tbv_peer_next(). */
	smp_store_release(&peers[index], peer);
	return peer;
}

static struct tbv_peer *find_peer(u64 guid)
{
	struct tbv_peer *peer;
	u32 cursor = 0;

	lockdep_assert_held(&peers_lock);
	while ((peer = tbv_peer_next(&cursor)))
		if (peer->guid == guid)
			return peer;
	return NULL;
}

static struct tbv_peer *spare_peer(void)
{
	for (u32 i = 0; i < TBV_MAX_PEERS; i++) {
		if (!peers[i])
			return create_peer(i);
		if (!in_use(peers[i]) && !peers[i]->users)
			return peers[i];
	}
	return NULL;
}

/* Shows the token without giving it away. It holds for one cable and sender. */
static u64 prove(const siphash_key_t *token, u64 sender, u64 sender_nonce,
		 u64 receiver_nonce)
{
	return siphash_3u64(sender, sender_nonce, receiver_nonce, token) | 1;
}

static bool shows(const struct tbv_hello *hello, const siphash_key_t *token)
{
	return hello->proof ==
	       prove(token, hello->host_id, hello->nonce, hello->echo);
}

u64 tbv_leg_proof(u64 guid, u64 our_nonce, u64 their_nonce)
{
	struct tbv_peer *peer;
	u64 proof = 0;

	mutex_lock(&peers_lock);
	peer = find_peer(guid);
	if (peer && in_use(peer))
		proof = prove(&peer->token, tbv_self.guid, our_nonce,
			      their_nonce);
	mutex_unlock(&peers_lock);
	return proof;
}

static bool mac_is_taken(const u8 *bytes, u64 claimant)
{
	u64 mac = ether_addr_to_u64(bytes);
	struct tbv_peer *peer;
	u32 cursor = 0;

	while (mac && (peer = tbv_peer_next(&cursor)))
		if (in_use(peer) && peer->guid != claimant &&
		    (peer->mac == mac || peer->gid_mac == mac))
			return true;
	return false;
}

static bool claims_others_mac(const struct tbv_hello *hello)
{
	return mac_is_taken(hello->mac, hello->host_id) ||
	       mac_is_taken(hello->gid_mac, hello->host_id);
}

static void take_names(struct tbv_peer *peer, const struct tbv_hello *hello)
{
	strscpy(peer->name, hello->name, sizeof(peer->name));
	WRITE_ONCE(peer->mac, ether_addr_to_u64(hello->mac));
	WRITE_ONCE(peer->gid_mac, ether_addr_to_u64(hello->gid_mac));
}

static bool is_live(struct tbv_peer *peer)
{
	if (list_empty(&peer->legs))
		return false;
	return rails_up(peer) ||
	       (peer->state == TBV_PEER_CONNECTING &&
		time_before(jiffies, peer->since + CONNECT_GRACE));
}

/*
 * A link's token is the pair of nonces of the cable that founded it. The host
 * with the lower GUID picks that cable, and the other follows its proof.
 */
static struct tbv_peer *found_link(struct tbv_peer *peer,
				   const struct tbv_hello *hello)
{
	bool leads = tbv_self.guid < hello->host_id;
	const siphash_key_t token = { {
		leads ? hello->echo : hello->nonce,
		leads ? hello->nonce : hello->echo,
	} };

	if (peer && is_live(peer))
		return ERR_PTR(-EACCES);
	if (!leads && !shows(hello, &token))
		return ERR_PTR(-EAGAIN);
	if (peer && in_use(peer))
		drop_link(peer, "has started anew");
	if (!peer)
		peer = spare_peer();
	if (!peer)
		return ERR_PTR(-ENOMEM);

	peer->guid = hello->host_id;
	peer->token = token;
	take_names(peer, hello);
	set_state(peer, TBV_PEER_CONNECTING);
	queue_delayed_work(system_long_wq, &peer->health_work, HEALTH_INTERVAL);
	return peer;
}

/*
 * @hello has just arrived and echoes our nonce. A leg that points to a peer
 * joins no other. -EACCES refuses an impostor, or a proof that is yet to come.
 */
int tbv_leg_join(struct tbv_leg *leg, const struct tbv_hello *hello)
{
	struct tbv_peer *peer;

	mutex_lock(&peers_lock);
	peer = find_peer(hello->host_id);
	if (claims_others_mac(hello))
		peer = ERR_PTR(-EACCES);
	else if (!peer || !in_use(peer) || !shows(hello, &peer->token))
		peer = found_link(peer, hello);
	if (!IS_ERR(peer)) {
		peer->users += !leg->peer;
		peer->closing = false;
		WRITE_ONCE(leg->peer, peer);
		list_add_tail(&leg->node, &peer->legs);
	}
	mutex_unlock(&peers_lock);
	return PTR_ERR_OR_ZERO(peer);
}

/* Returns whether it is still joined. */
bool tbv_leg_update(struct tbv_leg *leg, const struct tbv_hello *hello,
		    u32 gbps)
{
	bool joined;

	mutex_lock(&peers_lock);
	joined = !list_empty(&leg->node);
	if (joined) {
		leg->gbps = gbps;
		measure_speed();
		if (!claims_others_mac(hello))
			take_names(leg->peer, hello);
	}
	mutex_unlock(&peers_lock);
	return joined;
}

bool tbv_leg_add_rail(struct tbv_leg *leg, struct tbv_rail *rail, u32 tag)
{
	struct tbv_peer *peer = leg->peer;
	bool added;

	mutex_lock(&peers_lock);
	local_bh_disable();
	added = !list_empty(&leg->node) &&
		tbv_link_add_rail(tbv_peer_link(peer), rail, tag);
	/* Frames may have come, and masked the interrupt, before now. */
	tbv_napi_interrupt(&peer->napi);
	local_bh_enable();
	mutex_unlock(&peers_lock);
	return added;
}

void tbv_leg_remove_rail(struct tbv_leg *leg, struct tbv_rail *rail)
{
	mutex_lock(&peers_lock);
	local_bh_disable();
	tbv_link_remove_rail(tbv_peer_link(leg->peer), rail);
	tbv_napi_wake(&leg->peer->napi.channel);
	local_bh_enable();
	mutex_unlock(&peers_lock);
}

/* Until a leg joins again, lost rails are not blamed on the cables. */
void tbv_leg_will_close(struct tbv_leg *leg)
{
	mutex_lock(&peers_lock);
	if (!list_empty(&leg->node))
		leg->peer->closing = true;
	mutex_unlock(&peers_lock);
}

/*
 * Returns whether it was the link's last cable. The link then waits for one to
 * come back, unless @for_good says why none will.
 */
bool tbv_leg_leave(struct tbv_leg *leg, const char *for_good)
{
	bool last = false;

	mutex_lock(&peers_lock);
	if (!list_empty(&leg->node)) {
		list_del_init(&leg->node);
		measure_speed();
		last = list_empty(&leg->peer->legs);
	}
	if (last && for_good)
		drop_link(leg->peer, for_good);
	mutex_unlock(&peers_lock);
	return last;
}

/* The cable has left, and no longer maps the peer's buffers. */
void tbv_leg_release(struct tbv_leg *leg)
{
	mutex_lock(&peers_lock);
	if (leg->peer)
		leg->peer->users--;
	WRITE_ONCE(leg->peer, NULL);
	mutex_unlock(&peers_lock);
}

int tbv_peers_init(struct tbv_engine *engine,
		   const struct tbv_peer_events *handlers)
{
	events = handlers;
	loopback = tbv_loopback_create(engine, events->poll_hook);
	return loopback ? 0 : -ENOMEM;
}

/* With the cables gone, this is the last that the event handlers hear. */
void tbv_peers_leave(void)
{
	struct tbv_peer *peer;
	u32 cursor = 0;

	mutex_lock(&peers_lock);
	while ((peer = tbv_peer_next(&cursor)))
		if (in_use(peer))
			drop_link(peer, "is left behind");
	mutex_unlock(&peers_lock);
}

/* Cables and QPs are gone, and tbv0 sends no more. */
void tbv_peers_exit(void)
{
	for (u32 i = 0; i < TBV_MAX_PEERS && peers[i]; i++)
		destroy_peer(peers[i]);
	tbv_loopback_destroy(loopback);
}
