// SPDX-License-Identifier: GPL-2.0-only
/* Gives the engine's peers their memory and their timer, and logs their life. */

#include <linux/utsname.h>
#include <linux/vmalloc.h>

#include "kernel/identity.h"
#include "kernel/link/crypto.h"
#include "kernel/link/loopback.h"
#include "kernel/link/netdev.h"
#include "kernel/link/peer.h"
#include "kernel/link/detours.h"
#include "kernel/link/search.h"
#include "kernel/params.h"

#define HEALTH_INTERVAL nsecs_to_jiffies(TBV_CHECK_INTERVAL_NS)
/* In place of a number of rails: detours come and go with others' cables. */
#define ONLY_DETOURS U32_MAX

struct tbv_peers tbv_peers;

static struct tbv_napi *loopback;
static const struct tbv_peer_events *events;

/* A peer's place in the table, or another of the places that a MAC can have. */
static u32 place_of(const struct tbv_address *address)
{
	u64 mac = ether_addr_to_u64(address->mac);
	struct tbv_peer *peer;

	if (address->local)
		return TBV_FDB_HERE;
	tbv_for_each_peer(&tbv_peers, peer)
		if (mac && tbv_peer_in_use(peer) &&
		    READ_ONCE(peer->gid_mac) == mac)
			return to_napi(peer->channel)->index;
	return tbv_params.roce_netdev[0] ? TBV_FDB_UNKNOWN :
					   tbv_netdev_keep_mac(mac);
}

static bool can_be_searched(const struct tbv_address *address)
{
	return !tbv_params.roce_netdev[0] && is_valid_ether_addr(address->mac);
}

/* Whether asking the peers for its MAC could help. */
bool tbv_address_is_unknown(const struct tbv_address *address)
{
	return can_be_searched(address) && place_of(address) == TBV_FDB_UNKNOWN;
}

struct tbv_channel *tbv_find_channel(struct tbv_engine *engine,
				     const struct tbv_address *address)
{
	u32 place = place_of(address);
	struct tbv_peer *peer;

	if (place == TBV_FDB_HERE)
		return &loopback->channel;
	if (place == TBV_FDB_UNKNOWN) {
		if (can_be_searched(address))
			tbv_search_start(ether_addr_to_u64(address->mac));
		return NULL;
	}
	peer = tbv_peers_next(&tbv_peers, &place);
	return peer && tbv_peer_in_use(peer) ? peer->channel : NULL;
}

struct tbv_channel *tbv_next_channel(struct tbv_engine *engine, u32 *cursor)
{
	struct tbv_peer *peer;

	if (*cursor == U32_MAX)
		return NULL;
	while ((peer = tbv_peers_next(&tbv_peers, cursor)))
		if (tbv_peer_in_use(peer))
			return peer->channel;
	*cursor = U32_MAX;
	return &loopback->channel;
}

void tbv_peers_count(struct tbv_peer_totals *totals)
{
	struct tbv_peer *peer;

	*totals = (struct tbv_peer_totals){};
	totals->gbps = READ_ONCE(tbv_peers.best_gbps);
	tbv_for_each_peer(&tbv_peers, peer) {
		enum tbv_peer_state state = READ_ONCE(peer->state);

		totals->jobs += READ_ONCE(to_napi(peer->channel)->cores.in_use);
		totals->reachable |= state >= TBV_PEER_UP;
		if (state == TBV_PEER_UP) {
			totals->peers_up++;
			totals->rails_up +=
				READ_ONCE(peer->channel->link.tx.cabled_up);
		}
	}
}

u64 tbv_peers_counter(enum tbv_counter counter)
{
	struct tbv_peer *peer;
	u64 sum = 0;

	tbv_for_each_peer(&tbv_peers, peer)
		sum += READ_ONCE(peer->channel->link.counters[counter]);
	return sum;
}

static void log_rails(struct tbv_kpeer *peer, u32 rails)
{
	const char *name = peer->core.name;

	if (rails == ONLY_DETOURS)
		pr_info_ratelimited("%s is reached through other hosts\n",
				    name);
	else if (rails > peer->rails_logged ||
		 (rails && peer->rails_logged == ONLY_DETOURS))
		pr_info_ratelimited("%s is up, with %u rail%s\n", name, rails,
				    rails == 1 ? "" : "s");
	else if (peer->core.closing)
		pr_info_ratelimited(
			"%s has %u rail%s left, as a host sleeps, unloads its driver or adds a rail\n",
			name, rails, rails == 1 ? "" : "s");
	else if (rails)
		pr_warn_ratelimited(
			"%s lost a rail and goes on with %u; unless it returns, or a cable was pulled, run tbv doctor\n",
			name, rails);
	else
		pr_warn_ratelimited(
			"%s cannot be reached and its QPs wait (qp_timeout_ms=%u); check the cables\n",
			name, tbv_params.qp_timeout_ms);
	peer->rails_logged = rails;
}

static void check_health(struct work_struct *work)
{
	struct tbv_kpeer *peer =
		container_of(work, struct tbv_kpeer, health_work.work);
	const struct tbv_link_tx *tx = &peer->napi.channel.link.tx;
	u32 rails;

	mutex_lock(&tbv_peers.lock);
	if (tbv_peer_in_use(&peer->core)) {
		local_bh_disable();
		tbv_napi_rescue(&peer->napi);
		local_bh_enable();
		rails = READ_ONCE(tx->cabled_up);
		if (!rails && READ_ONCE(tx->detours_up))
			rails = ONLY_DETOURS;
		if (rails != peer->rails_logged)
			log_rails(peer, rails);
		tbv_peer_check(&tbv_peers, &peer->core, ktime_get_ns(),
			       READ_ONCE(tbv_params.qp_timeout_ms) * TBV_MSEC);
		queue_delayed_work(system_dfl_wq, &peer->health_work,
				   HEALTH_INTERVAL);
	}
	mutex_unlock(&tbv_peers.lock);
}

static void rails_changed(struct tbv_napi *napi)
{
	mod_delayed_work(system_dfl_wq, &to_kpeer(&napi->channel)->health_work,
			 0);
	tbv_detours_review();
}

static void destroy_peer(struct tbv_kpeer *peer)
{
	cancel_delayed_work_sync(&peer->health_work);
	tbv_napi_destroy(&peer->napi);
	skb_queue_purge(&peer->ether_queue);
	vfree(peer);
}

static void grow(struct tbv_peers *peers)
{
	struct tbv_kpeer *peer = vzalloc(sizeof(*peer));

	if (!peer ||
	    tbv_napi_init(&peer->napi, peers->count, loopback->channel.engine,
			  events->poll_hook)) {
		vfree(peer);
		return;
	}
	peer->napi.rails_changed = rails_changed;
	skb_queue_head_init(&peer->ether_queue);
	INIT_DELAYED_WORK(&peer->health_work, check_health);
	tbv_detours_add_peer(peer);
	if (events->added(peer))
		destroy_peer(peer);
	else
		tbv_peers_add(peers, &peer->core, &peer->napi.channel);
}

static void changed(struct tbv_peers *peers, struct tbv_peer *peer)
{
	if (peer->state == TBV_PEER_CONNECTING)
		queue_delayed_work(system_dfl_wq,
				   &to_kpeer(peer->channel)->health_work,
				   HEALTH_INTERVAL);
	tbv_netdev_update_carrier();
	events->changed();
}

static void lost(struct tbv_peers *peers, struct tbv_peer *peer,
		 enum tbv_parting why, bool was_up)
{
	static const char *const reasons[] = {
		[TBV_PEER_SHUT_DOWN] = "has shut its driver down",
		[TBV_PEER_REPLACED] = "was replaced by another host",
		[TBV_PEER_STARTED_ANEW] = "has started anew",
		[TBV_PEER_SILENT] = "stayed silent",
		[TBV_PEER_STUCK] =
			"answers, but no data gets through (check the cables)",
		[TBV_PEER_LEFT_BEHIND] = "is left behind",
		[TBV_PEER_NO_MEMBER] = "is not a member",
		[TBV_PEER_REFUSES_US] = "no longer trusts this host",
	};

	if (was_up)
		pr_info_ratelimited(
			"%s %s; its QPs have failed, and new ones will work once it is back\n",
			peer->name, reasons[why]);
	to_kpeer(peer->channel)->rails_logged = 0;
	/* What was just addressed to this peer must not reach the slot's next. */
	synchronize_net();
	events->lost(peer->channel);
	tbv_netdev_forget(to_kpeer(peer->channel));
	local_bh_disable();
	tbv_channel_reset(peer->channel);
	local_bh_enable();
}

static void nudge(struct tbv_peer *peer)
{
	/* Frames may have come, and masked the interrupt, before now. */
	tbv_napi_interrupt(to_napi(peer->channel));
	tbv_napi_wake(peer->channel);
}

static void introduce(struct tbv_peers *peers, struct tbv_hello *hello)
{
	tbv_own_macs(hello->mac, hello->gid_mac);
	strscpy_pad(hello->name, init_utsname()->nodename, sizeof(hello->name));
}

static void refused(struct tbv_peers *peers, const struct tbv_refusal *refusal)
{
	events->refused(refusal);
}

static void members_changed(struct tbv_peers *peers)
{
	events->members_changed();
}

static void cable_gone(struct tbv_peers *peers)
{
	tbv_detours_review();
}

static const struct tbv_peer_ops ops = {
	.random = get_random_u64,
	.hash = tbv_hash,
	.authenticate = tbv_authenticate,
	.introduce = introduce,
	.agree = tbv_agree,
	.refused = refused,
	.members_changed = members_changed,
	.cable_gone = cable_gone,
	.grow = grow,
	.changed = changed,
	.lost = lost,
	.nudge = nudge,
};

int tbv_links_init(struct tbv_engine *engine,
		   const struct tbv_peer_events *handlers)
{
	struct tbv_login_key key;
	int err = tbv_secret_make(&key);

	if (err)
		return err;
	events = handlers;
	tbv_peers_init(&tbv_peers, &ops, tbv_self.guid, &key);
	loopback = tbv_loopback_create(engine, events->poll_hook);
	return loopback ? 0 : -ENOMEM;
}

/* Cables and QPs are gone, and tbv0 sends no more. */
void tbv_links_exit(void)
{
	struct tbv_peer *peer;

	tbv_for_each_peer(&tbv_peers, peer)
		destroy_peer(to_kpeer(peer->channel));
	tbv_loopback_destroy(loopback);
	tbv_secret_wipe();
}
