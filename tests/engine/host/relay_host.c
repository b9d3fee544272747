// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The parcels, peers and tokens of a host in plain memory. */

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
		key ^= ((const u64 *)data)[i];
		key = next_random(&key);
	}
	return key;
}

u64 relay_proof(u64 token, const struct tbv_hello *hello)
{
	const u64 words[] = { hello->host_id, hello->nonce, hello->echo };

	return relay_hash(token, words, sizeof(words)) | 1;
}

static struct relay_host *to_relay_host(struct tbv_relay *relay)
{
	return container_of(relay, struct relay_host, engine);
}

static struct relay_member *member_of(struct tbv_detour *detour)
{
	return container_of(detour->rail, struct relay_member, rail);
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
	to_relay_host(channel->engine->relay)->arrived(channel);
}

static void review_soon(struct tbv_relay *engine)
{
	to_relay_host(engine)->review_soon(to_relay_host(engine));
}

static void changed(struct tbv_rail *rail)
{
	member_of(rail->detour)->peer->was_up |= rail->tx.up;
	review_soon(rail->detour->relay);
}

static struct relay_peer *find_peer(struct tbv_relay *engine, u64 guid)
{
	struct relay_host *relay = to_relay_host(engine);

	for (u32 i = 0; i < relay->peer_count; i++)
		if (relay->peers[i].guid == guid)
			return &relay->peers[i];
	return NULL;
}

static void introduce(struct tbv_relay *relay, u64 guid,
		      struct tbv_hello *hello)
{
	const struct relay_peer *peer = find_peer(relay, guid);

	if (peer && peer->token && hello->echo)
		hello->proof = relay_proof(peer->token, hello);
}

void relay_host_drop(struct relay_host *relay, struct relay_peer *peer)
{
	struct tbv_link *link = &peer->channel->link;

	while (link->rail_count)
		tbv_link_remove_rail(link, link->rails[0]);
	peer->token = 0;
	peer->was_up = false;
	host_lose_peer(relay->host, peer->channel);
}

static bool found_link(struct tbv_relay *relay, struct relay_peer *peer,
		       const struct tbv_hello *hello)
{
	const struct tbv_link *link = &peer->channel->link;
	u64 token = (hello->nonce + hello->echo) | 1;

	if (link->tx.rails_up || (link->rail_count && !peer->was_up))
		return false;
	if (relay->guid > peer->guid &&
	    hello->proof != relay_proof(token, hello))
		return false;
	if (peer->token)
		relay_host_drop(to_relay_host(relay), peer);
	peer->token = token;
	return true;
}

static struct tbv_channel *join(struct tbv_detour *detour,
				const struct tbv_hello *hello)
{
	struct relay_peer *peer = find_peer(detour->relay, hello->host_id);
	struct relay_member *member = member_of(detour);

	check(!member->peer, "a detour joins twice");
	if (!peer)
		return NULL;
	if ((!peer->token || hello->proof != relay_proof(peer->token, hello)) &&
	    !found_link(detour->relay, peer, hello))
		return NULL;
	member->peer = peer;
	member->token = peer->token;
	return peer->channel;
}

static void rails_changed(struct tbv_channel *channel)
{
	arrived(channel);
	channel->engine->ops->wake(channel);
}

static bool attach(struct tbv_detour *detour, u32 tag)
{
	bool added =
		tbv_link_add_rail(&detour->channel->link, detour->rail, tag);

	rails_changed(detour->channel);
	return added;
}

static bool update(struct tbv_detour *detour, const struct tbv_hello *hello)
{
	const struct relay_member *member = member_of(detour);

	check(hello->host_id == member->peer->guid,
	      "a detour has changed its peer");
	return member->token == member->peer->token;
}

static void leave(struct tbv_detour *detour, bool for_good)
{
	struct relay_member *member = member_of(detour);
	struct relay_peer *peer = member->peer;

	tbv_link_remove_rail(&peer->channel->link, detour->rail);
	if (for_good && member->token == peer->token &&
	    !peer->channel->link.rail_count)
		relay_host_drop(to_relay_host(detour->relay), peer);
	member->peer = NULL;
	rails_changed(peer->channel);
}

static const struct tbv_relay_ops ops = {
	.alloc = alloc_parcel,
	.free = free_parcel,
	.arrived = arrived,
	.changed = changed,
	.review_soon = review_soon,
	.random = random_number,
	.hash = relay_hash,
	.introduce = introduce,
	.join = join,
	.attach = attach,
	.update = update,
	.leave = leave,
};

void relay_host_init(struct relay_host *relay, struct host *host, u64 guid,
		     bool enabled)
{
	relay->host = host;
	tbv_relay_init(&relay->engine, &ops, guid, enabled);
	for (u32 i = 0; i < TBV_MAX_DETOURS; i++)
		relay->engine.detours[i].rail = &relay->members[i].rail;
	host->engine.relay = &relay->engine;
}

struct relay_peer *relay_host_add_peer(struct relay_host *relay, u64 guid,
				       struct tbv_channel *channel)
{
	struct relay_peer *peer = &relay->peers[relay->peer_count++];

	*peer = (struct relay_peer){ .channel = channel, .guid = guid };
	return peer;
}

u64 relay_host_review(struct relay_host *relay, u64 now)
{
	u64 deadline;

	for (u32 i = 0; i < relay->peer_count; i++)
		tbv_relay_name_neighbour(relay->peers[i].channel,
					 relay->peers[i].guid);
	deadline = tbv_relay_review(&relay->engine, now);
	check(deadline > now, "a review is due when it has just run");
	return deadline;
}

void relay_host_stop(struct relay_host *relay)
{
	for (u32 i = 0; i < relay->peer_count; i++)
		relay_host_drop(relay, &relay->peers[i]);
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
			tbv_channel_receive(channel, frame, now);
		more |= count > budget;
	}
	tbv_unlock(&link->rx.lock);
	return more;
}
