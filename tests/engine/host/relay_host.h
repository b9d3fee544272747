/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Lets a host in memory log in and relay, with the engine's own rules. */
#ifndef TBV_RELAY_HOST_H
#define TBV_RELAY_HOST_H

#include "engine/relay/relay.h"
#include "memory_host.h"

struct relay_peer {
	struct tbv_peer core;
	struct tbv_relay_port port;
	enum tbv_parting parting; /* why its link was last given up */
};

struct relay_host {
	struct tbv_relay engine;
	struct tbv_peers table;
	struct host *host;
	u8 mac[6];
	struct relay_peer peers[TBV_MAX_HOSTS];
	struct tbv_rail rails[TBV_MAX_DETOURS];

	u32 parcels;
	u32 shortage_odds; /* one allocation in so many fails, unless 0 */
	u64 timeout_ns; /* as qp_timeout_ms */
	void (*arrived)(struct tbv_channel *channel);
	void (*review_soon)(struct relay_host *relay);
};

void relay_host_seed(u64 seed);
/* Starts from zeroed memory, but for the two callbacks. */
void relay_host_init(struct relay_host *relay, struct host *host, u64 guid,
		     bool enabled);
/* Sets @channel aside for the host with @guid. It has no link yet. */
struct relay_peer *relay_host_add_peer(struct relay_host *relay, u64 guid,
				       struct tbv_channel *channel);
/* Checks each link's health, and reviews the relay. Returns when to do so again. */
u64 relay_host_review(struct relay_host *relay, u64 now);
/* Gives the link up, with its rails and QPs. */
void relay_host_drop(struct relay_host *relay, struct relay_peer *peer);
/* Drops every link without a goodbye, and checks that no parcel is left. */
void relay_host_stop(struct relay_host *relay);
/* Hands the link up to @budget frames of each detour. Returns if more wait. */
bool receive_detours(struct tbv_channel *channel, u32 budget, u64 now);

/* Mixes whole words well, and keeps no secret. */
u64 relay_hash(u64 key, const void *data, size_t size);

#endif
