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
	char name[TBV_NAME_SIZE + 1];
	struct relay_peer peers[TBV_MAX_HOSTS];
	struct tbv_rail rails[TBV_MAX_DETOURS];

	u32 parcels;
	u32 shortage_odds; /* one allocation in so many fails, unless 0 */
	u64 timeout_ns; /* as qp_timeout_ms */
	u32 agreements;
	u32 refusals_reported;
	void (*arrived)(struct tbv_channel *channel);
	void (*review_soon)(struct relay_host *relay);
	void (*run_logins)(struct relay_host *relay); /* may be NULL */
};

void relay_host_seed(u64 seed);
/* Starts from zeroed memory, but for the callbacks. It has a passing key. */
void relay_host_init(struct relay_host *relay, struct host *host, u64 guid,
		     bool enabled);
/* Gives it the key that lasts, which is key_of() its GUID. */
void relay_host_load_key(struct relay_host *relay);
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
struct tbv_login_key key_of(u64 number);
/* Signs @hello for the host that has @leg, as the holder of @key would. */
struct tbv_hello_wire signed_by(const struct tbv_login_key *key,
				const struct tbv_leg *leg,
				const struct tbv_hello *hello);

/* Runs a call of engine/login/trust.h, as the host's administrator does. */
#define administer(relay, call, ...)                    \
	do {                                            \
		tbv_mutex_lock(&(relay)->table.lock);   \
		call(&(relay)->table, ##__VA_ARGS__);   \
		relay_host_review_trust(relay);         \
		tbv_mutex_unlock(&(relay)->table.lock); \
	} while (0)
void relay_host_review_trust(struct relay_host *relay);

#endif
