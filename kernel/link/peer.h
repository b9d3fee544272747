/* SPDX-License-Identifier: GPL-2.0-only */
/* The other hosts, and which cables belong to the link to each. */
#ifndef TBV_KERNEL_LINK_PEER_H
#define TBV_KERNEL_LINK_PEER_H

#include <linux/siphash.h>
#include <linux/workqueue.h>

#include "engine/login/hello.h"
#include "kernel/link/napi.h"

enum tbv_peer_state {
	TBV_PEER_UNUSED,
	TBV_PEER_CONNECTING, /* no rail has been up yet */
	TBV_PEER_UP,
	TBV_PEER_INTERRUPTED, /* no rail is up, and its QPs wait */
};

/*
 * A peer's memory stays until the module goes, and is used again for another
 * host, so the data path needs no reference to it. The peers' mutex guards all
 * from @state on; the data path reads @state and the MACs without it.
 */
struct tbv_peer {
	struct tbv_napi napi;
	struct sk_buff_head ether_queue;
	struct sk_buff *ether_arriving; /* under the link's receive lock */
	struct delayed_work health_work;

	enum tbv_peer_state state;
	u64 mac;
	u64 gid_mac;
	u64 guid;
	char name[TBV_NAME_SIZE + 1];
	siphash_key_t token;
	struct list_head legs;
	u32 users; /* legs that point here, whether joined or not */
	u32 rails_logged;
	bool closing; /* an end is giving rails up on purpose */
	unsigned long since; /* when the state was entered */
};

/* A cable's or a detour's part in a link. The peers' mutex guards it. */
struct tbv_leg {
	struct tbv_peer *peer;
	struct list_head node; /* empty unless it is joined */
	u32 gbps;
};

/* These run with the peers' mutex held, but the last with a link's send lock. */
struct tbv_peer_events {
	int (*added)(struct tbv_peer *peer);
	void (*changed)(void);
	void (*lost)(struct tbv_peer *peer);
	void (*rails_changed)(void);
	const struct tbv_poll_hook *poll_hook;
};

struct tbv_peer_totals {
	u32 peers_up;
	u32 rails_up; /* on cables */
	u32 gbps; /* of the cables to the best-connected peer */
	bool reachable; /* a peer is up, or only interrupted */
};

int tbv_peers_init(struct tbv_engine *engine,
		   const struct tbv_peer_events *events);
void tbv_peers_leave(void);
void tbv_peers_exit(void);
void tbv_peers_lock(void);
void tbv_peers_unlock(void);
void tbv_peers_count(struct tbv_peer_totals *totals);
u64 tbv_peers_counter(enum tbv_counter counter);

struct tbv_peer *tbv_peer_next(u32 *cursor);
struct tbv_channel *tbv_find_channel(struct tbv_engine *engine,
				     const struct tbv_address *address);
struct tbv_channel *tbv_next_channel(struct tbv_engine *engine, u32 *cursor);

u64 tbv_leg_proof(u64 guid, u64 our_nonce, u64 their_nonce);
int tbv_leg_join(struct tbv_leg *leg, const struct tbv_hello *hello);
bool tbv_leg_update(struct tbv_leg *leg, const struct tbv_hello *hello,
		    u32 gbps);
bool tbv_leg_add_rail(struct tbv_leg *leg, struct tbv_rail *rail, u32 tag);
void tbv_leg_remove_rail(struct tbv_leg *leg, struct tbv_rail *rail);
void tbv_leg_will_close(struct tbv_leg *leg);
bool tbv_leg_leave(struct tbv_leg *leg, const char *for_good);
void tbv_leg_release(struct tbv_leg *leg);

static inline struct tbv_peer *to_peer(struct tbv_channel *channel)
{
	return container_of(channel, struct tbv_peer, napi.channel);
}

static inline struct tbv_link *tbv_peer_link(struct tbv_peer *peer)
{
	return &peer->napi.channel.link;
}

#endif
