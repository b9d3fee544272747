/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Lets a host in memory relay. Its links are founded as the module's are. */
#ifndef TBV_RELAY_HOST_H
#define TBV_RELAY_HOST_H

#include "memory_host.h"
#include "engine/relay/relay.h"

struct relay_peer {
	struct tbv_channel *channel;
	u64 guid;
	u64 token; /* 0 while there is no link */
	bool was_up;
};

struct relay_host {
	struct tbv_relay engine;
	struct host *host;
	struct relay_peer peers[TBV_MAX_HOSTS];
	u32 peer_count;
	struct relay_member {
		struct tbv_rail rail;
		struct relay_peer *peer;
		u64 token;
	} members[TBV_MAX_DETOURS];

	u32 parcels;
	u32 shortage_odds; /* one allocation in so many fails, unless 0 */
	void (*arrived)(struct tbv_channel *channel);
	void (*review_soon)(struct relay_host *relay);
};

void relay_host_seed(u64 seed);
/* Starts from zeroed memory, but for the two callbacks. */
void relay_host_init(struct relay_host *relay, struct host *host, u64 guid,
		     bool enabled);
struct relay_peer *relay_host_add_peer(struct relay_host *relay, u64 guid,
				       struct tbv_channel *channel);
u64 relay_host_review(struct relay_host *relay, u64 now);
/* Gives the link up, with its rails and QPs. */
void relay_host_drop(struct relay_host *relay, struct relay_peer *peer);
/* Drops every link without a goodbye, and checks that no parcel is left. */
void relay_host_stop(struct relay_host *relay);
/* Hands the link up to @budget frames of each detour. Returns if more wait. */
bool receive_detours(struct tbv_channel *channel, u32 budget, u64 now);

/* Mixes whole words well, and keeps no secret. */
u64 relay_hash(u64 key, const void *data, size_t size);
u64 relay_proof(u64 token, const struct tbv_hello *hello);

#endif
