// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What logins and the relay ask of a host, in plain memory. */

#include "relay_host.h"

static u64 random_state;

void relay_host_seed(u64 seed)
{
	random_state = seed;
}

static u64 random_number(void)
{
	return next_random(&random_state);
}

u64 relay_hash(u64 key, const void *data, size_t size)
{
	for (size_t i = 0; i < size / sizeof(u64); i++) {
		key ^= get_unaligned((const u64 *)data + i);
		key = next_random(&key);
	}
	return key;
}

struct tbv_login_key key_of(u64 number)
{
	struct tbv_login_key key;

	for (size_t at = 0; at < sizeof(key); at += sizeof(u64)) {
		u64 word = next_random(&number);

		memcpy(key.bytes + at, &word, sizeof(word));
	}
	return key;
}

static struct relay_host *to_relay_host(struct tbv_relay *relay)
{
	return container_of(relay, struct relay_host, engine);
}

static struct tbv_parcel *alloc_parcel(struct tbv_relay *engine)
{
	struct relay_host *relay = to_relay_host(engine);

	if (relay->shortage_odds && !(random_number() % relay->shortage_odds))
		return NULL;
	relay->parcels++;
	return malloc(sizeof(struct tbv_parcel));
}

static void free_parcel(struct tbv_relay *engine, struct tbv_parcel *parcel)
{
	to_relay_host(engine)->parcels--;
	free(parcel);
}

static void arrived(struct tbv_channel *channel)
{
	to_relay_host(channel->relay_port->relay)->arrived(channel);
}

static void review_soon(struct tbv_relay *engine)
{
	to_relay_host(engine)->review_soon(to_relay_host(engine));
}

static void rail_changed(struct tbv_rail *rail)
{
	review_soon(rail->detour->relay);
}

static const struct tbv_relay_ops relay_ops = {
	.alloc = alloc_parcel,
	.free = free_parcel,
	.arrived = arrived,
	.changed = rail_changed,
	.review_soon = review_soon,
};

static struct relay_host *owner_of(struct tbv_peers *peers)
{
	return container_of(peers, struct relay_host, table);
}

static u64 hash(const struct tbv_secret *key, const void *data, size_t size)
{
	return relay_hash(relay_hash(0, key, sizeof(*key)), data, size);
}

static void introduce(struct tbv_peers *peers, struct tbv_hello *hello)
{
	memcpy(hello->mac, owner_of(peers)->mac, sizeof(hello->mac));
	memcpy(hello->name, owner_of(peers)->name, sizeof(hello->name));
}

static void authenticate(const struct tbv_login_key *key, const void *data,
			 size_t size, struct tbv_login_key *result)
{
	*result = key_of(
		relay_hash(relay_hash(0, key, sizeof(*key)), data, size));
}

/* It needs no secret, since a test signs only as the hosts that it plays. */
static bool agree(struct tbv_peers *peers, const struct tbv_login_key *theirs,
		  struct tbv_login_key *result)
{
	owner_of(peers)->agreements++;
	*result = key_of(relay_hash(0, theirs, sizeof(*theirs)) +
			 relay_hash(0, &peers->trust.key, sizeof(*theirs)));
	return true;
}

static void refused(struct tbv_peers *peers, const struct tbv_refusal *refusal)
{
	check(refusal->ours || refusal->theirs, "a welcome is reported");
	owner_of(peers)->refusals_reported++;
}

void relay_host_review_trust(struct relay_host *relay)
{
	review_soon(&relay->engine);
	if (relay->run_logins)
		relay->run_logins(relay);
}

static void members_changed(struct tbv_peers *peers)
{
	relay_host_review_trust(owner_of(peers));
}

static void cable_gone(struct tbv_peers *peers)
{
	review_soon(&owner_of(peers)->engine);
}

/* Each peer that a test expects has been added. */
static void grow(struct tbv_peers *peers)
{
	tbv_assert_held(&peers->lock);
}

static void peer_changed(struct tbv_peers *peers, struct tbv_peer *peer)
{
	if (peer->state == TBV_PEER_CONNECTING)
		review_soon(&owner_of(peers)->engine);
}

static void lost(struct tbv_peers *peers, struct tbv_peer *peer,
		 enum tbv_parting why, bool was_up)
{
	(void)was_up;
	container_of(peer, struct relay_peer, core)->parting = why;
	host_lose_peer(owner_of(peers)->host, peer->channel);
}

static void nudge(struct tbv_peer *peer)
{
	arrived(peer->channel);
	peer->channel->engine->ops->wake(peer->channel);
}

static const struct tbv_peer_ops peer_ops = {
	.random = random_number,
	.hash = hash,
	.authenticate = authenticate,
	.introduce = introduce,
	.agree = agree,
	.refused = refused,
	.members_changed = members_changed,
	.cable_gone = cable_gone,
	.grow = grow,
	.changed = peer_changed,
	.lost = lost,
	.nudge = nudge,
};

struct tbv_hello_wire signed_by(const struct tbv_login_key *key,
				const struct tbv_leg *leg,
				const struct tbv_hello *hello)
{
	static struct relay_host signer;
	const struct tbv_leg far = { .peers = &signer.table, .way = leg->way };
	const struct tbv_login_key *to = &leg->peers->trust.key;
	struct tbv_handshake handshake = {};
	struct tbv_hello_wire wire;

	tbv_peers_init(&signer.table, &peer_ops, hello->host_id, key);
	tbv_handshake_is_ready(&handshake, &signer.table);
	tbv_handshake_meet(&handshake, &signer.table, to, 0);
	tbv_hello_build(&wire, hello);
	tbv_handshake_sign(&handshake, &far, to, &wire);
	return wire;
}

void relay_host_load_key(struct relay_host *relay)
{
	const struct tbv_login_key key = key_of(relay->table.guid);

	administer(relay, tbv_trust_set_key, &key, true);
}

void relay_host_init(struct relay_host *relay, struct host *host, u64 guid,
		     bool enabled)
{
	const struct tbv_login_key passing_key = key_of(random_number());

	snprintf(relay->name, sizeof(relay->name), "%llx", guid);
	relay->host = host;
	memcpy(relay->mac + 1, &guid, sizeof(relay->mac) - 1);
	tbv_peers_init(&relay->table, &peer_ops, guid, &passing_key);
	tbv_relay_init(&relay->engine, &relay_ops, &relay->table, enabled);
	for (u32 i = 0; i < TBV_MAX_DETOURS; i++)
		relay->engine.detours[i].rail = &relay->rails[i];
}

struct relay_peer *relay_host_add_peer(struct relay_host *relay, u64 guid,
				       struct tbv_channel *channel)
{
	struct relay_peer *peer = &relay->peers[relay->table.count];

	peer->core.guid = guid;
	tbv_relay_add_port(&relay->engine, &peer->port, channel);
	tbv_mutex_lock(&relay->table.lock);
	tbv_peers_add(&relay->table, &peer->core, channel);
	tbv_mutex_unlock(&relay->table.lock);
	return peer;
}

u64 relay_host_review(struct relay_host *relay, u64 now)
{
	struct tbv_peer *peer;
	u64 deadline;

	tbv_mutex_lock(&relay->table.lock);
	tbv_for_each_peer(&relay->table, peer)
		if (tbv_peer_in_use(peer))
			tbv_peer_check(&relay->table, peer, now,
				       relay->timeout_ns);
	tbv_mutex_unlock(&relay->table.lock);
	deadline = tbv_relay_review(&relay->engine, now);
	check(deadline > now, "a review is due when it has just run");
	return min(deadline, now + TBV_CHECK_INTERVAL_NS);
}

void relay_host_drop(struct relay_host *relay, struct relay_peer *peer)
{
	tbv_mutex_lock(&relay->table.lock);
	tbv_peer_drop(&relay->table, &peer->core, TBV_PEER_LEFT_BEHIND);
	tbv_mutex_unlock(&relay->table.lock);
}

void relay_host_stop(struct relay_host *relay)
{
	for (u32 i = 0; i < relay->table.count; i++) {
		relay_host_drop(relay, &relay->peers[i]);
		tbv_flow_stop(relay->peers[i].core.channel,
			      &relay->peers[i].port.flow);
	}
	tbv_relay_stop(&relay->engine);
	check(!relay->parcels, "%u parcels are never freed", relay->parcels);
}

bool receive_detours(struct tbv_channel *channel, u32 budget, u64 now)
{
	struct tbv_link *link = &channel->link;
	struct tbv_frame *frame;
	struct tbv_rail *rail;
	bool more = false;

	tbv_lock(&link->rx.lock);
	tbv_for_each_rail(link, rail) {
		u32 count = 0;

		while (rail->detour && count++ < budget &&
		       (frame = tbv_detour_next(rail->detour)))
			tbv_channel_accept(channel, frame, now);
		more |= count > budget;
	}
	tbv_channel_deliver(channel);
	tbv_unlock(&link->rx.lock);
	return more;
}
