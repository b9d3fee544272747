/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The other hosts, and which cables and detours belong to the link to each.
 * These calls take the peers' mutex themselves, and may sleep.
 */
#ifndef TBV_ENGINE_LOGIN_PEERS_H
#define TBV_ENGINE_LOGIN_PEERS_H

#include "engine/channel/channel.h"
#include "engine/login/trust.h"

#define TBV_MAX_PEERS 16U
/* A new link is not replaced before its rails have had time to come up. */
#define TBV_CONNECT_GRACE_NS (5 * TBV_SEC)

enum tbv_peer_state {
	TBV_PEER_UNUSED,
	TBV_PEER_CONNECTING, /* no rail has been up yet */
	TBV_PEER_UP,
	TBV_PEER_INTERRUPTED, /* no rail is up, and its QPs wait */
};

/* Why a link is given up. */
enum tbv_parting {
	TBV_NO_PARTING,
	TBV_PEER_SHUT_DOWN,
	TBV_PEER_REPLACED,
	TBV_PEER_STARTED_ANEW,
	TBV_PEER_SILENT,
	TBV_PEER_STUCK,
	TBV_PEER_LEFT_BEHIND,
	TBV_PEER_NO_MEMBER,
	TBV_PEER_REFUSES_US,
};

enum tbv_admission {
	TBV_ADMITTED,
	TBV_AWAITS_LEADER,
	TBV_NOT_PROVEN, /* an impostor, or a proof that is yet to come */
	TBV_NO_ROOM,
	TBV_UNTRUSTED, /* by either end */
};

/* Two nonces, as the key of a hash. */
struct tbv_secret {
	u64 words[2];
};

/* The hosts on a detour from the lower GUID on, then zeros. A cable has none. */
struct tbv_way {
	__le64 hosts[TBV_MAX_HOSTS];
};

/*
 * A peer's memory stays as long as the table, and is used again for another
 * host, so the data path needs no reference to it. That reads @state and the
 * MACs with no lock.
 */
struct tbv_peer {
	struct tbv_channel *channel;
	enum tbv_peer_state state;
	u64 mac;
	u64 gid_mac;
	u64 guid;
	char name[TBV_NAME_SIZE + 1];
	struct tbv_login_key key; /* zero unless it lasts */
	struct tbv_secret token;
	struct list_head legs;
	u32 users; /* legs that point here, whether joined or not */
	bool closing; /* an end is giving rails up on purpose */
	u64 since; /* when it was founded or interrupted */
};

/* A cable's or a detour's part in a link. */
struct tbv_leg {
	struct tbv_peers *peers;
	struct list_head entry; /* among all legs, joined or not */
	struct tbv_way way;
	struct tbv_cable_id cable;
	struct tbv_refusal refusal;
	struct tbv_peer *peer;
	struct list_head node; /* empty unless it is joined */
	u32 gbps;
};

/**
 * struct tbv_peer_ops - what logins ask of the host
 * @random: A number that nobody can guess.
 * @hash: A keyed hash, whose result does not give the key away.
 * @authenticate: A MAC that can also derive a key, and so is a longer @hash.
 * @introduce: Fill in our MACs and name.
 * @agree: Diffie-Hellman of our secret key and @theirs. Returns false if anyone
 *	could know the result.
 * @refused: A refusal has lasted, and needs a person.
 * @members_changed: Have the membership saved, run every login and review the relay.
 * @cable_gone: Review the relay.
 * @grow: Call tbv_peers_add() for one more peer, if there is memory.
 * @changed: The peer has a new state.
 * @lost: The link was given up and has no rails. Fail its QPs, and then call
 *	tbv_channel_reset(). If @was_up, programs may have used it.
 * @nudge: Its set of rails has changed. Run its receiver and its sender.
 *
 * Those from @agree on run under the peers' mutex, and @nudge with softirqs off.
 */
struct tbv_peer_ops {
	u64 (*random)(void);
	u64 (*hash)(const struct tbv_secret *key, const void *data,
		    size_t size);
	void (*authenticate)(const struct tbv_login_key *key, const void *data,
			     size_t size, struct tbv_login_key *result);
	void (*introduce)(struct tbv_peers *peers, struct tbv_hello *hello);
	bool (*agree)(struct tbv_peers *peers,
		      const struct tbv_login_key *theirs,
		      struct tbv_login_key *result);
	void (*refused)(struct tbv_peers *peers,
			const struct tbv_refusal *refusal);
	void (*members_changed)(struct tbv_peers *peers);
	void (*cable_gone)(struct tbv_peers *peers);
	void (*grow)(struct tbv_peers *peers);
	void (*changed)(struct tbv_peers *peers, struct tbv_peer *peer);
	void (*lost)(struct tbv_peers *peers, struct tbv_peer *peer,
		     enum tbv_parting why, bool was_up);
	void (*nudge)(struct tbv_peer *peer);
};

struct tbv_peers {
	const struct tbv_peer_ops *ops;
	u64 guid; /* ours */
	/* Guards the rest, each peer and each leg. No path call is made under it. */
	tbv_mutex_t lock;
	u32 count;
	struct tbv_peer *table[TBV_MAX_PEERS];
	u32 best_gbps; /* of the cables to the best-connected peer */
	struct list_head legs;
	struct tbv_trust trust;
};

/* peers.c. The table and each peer start from zeroed memory. */
void tbv_peers_init(struct tbv_peers *peers, const struct tbv_peer_ops *ops,
		    u64 guid, const struct tbv_login_key *passing_key);
void tbv_peers_drop_all(struct tbv_peers *peers);
void tbv_leg_start(struct tbv_leg *leg);
void tbv_leg_end(struct tbv_leg *leg);
bool tbv_leg_update(struct tbv_leg *leg, const struct tbv_hello *hello,
		    u32 gbps);
bool tbv_leg_add_rail(struct tbv_leg *leg, struct tbv_rail *rail, u32 tag);
void tbv_leg_remove_rail(struct tbv_leg *leg, struct tbv_rail *rail);
void tbv_leg_will_close(struct tbv_leg *leg);
void tbv_leg_leave(struct tbv_leg *leg, enum tbv_parting why);
void tbv_leg_release(struct tbv_leg *leg);

/* peers.c, for a caller that holds the mutex. */
void tbv_peers_add(struct tbv_peers *peers, struct tbv_peer *peer,
		   struct tbv_channel *channel);
void tbv_peer_found(struct tbv_peers *peers, struct tbv_peer *peer,
		    const struct tbv_hello *hello,
		    const struct tbv_secret *token, u64 now);
void tbv_peer_check(struct tbv_peers *peers, struct tbv_peer *peer, u64 now,
		    u64 timeout_ns);
void tbv_peer_drop(struct tbv_peers *peers, struct tbv_peer *peer,
		   enum tbv_parting why);
bool tbv_claims_others_mac(struct tbv_peers *peers,
			   const struct tbv_hello *hello);

/* admit.c */
u64 tbv_proof(const struct tbv_leg *leg, const struct tbv_secret *token,
	      const struct tbv_hello *hello);
void tbv_leg_answer(struct tbv_leg *leg, const struct tbv_hello *to,
		    struct tbv_hello *hello);
bool tbv_leg_is_shown_token(struct tbv_leg *leg, const struct tbv_hello *hello);
enum tbv_admission tbv_leg_join(struct tbv_leg *leg,
				const struct tbv_hello *hello, u64 now);

static inline bool tbv_is_cable(const struct tbv_leg *leg)
{
	return !leg->way.hosts[0];
}

static inline bool tbv_peer_in_use(const struct tbv_peer *peer)
{
	return READ_ONCE(peer->state) != TBV_PEER_UNUSED;
}

/* Walks all peers, the unused too, from *@cursor = 0. Needs no lock. */
static inline struct tbv_peer *tbv_peers_next(struct tbv_peers *peers,
					      u32 *cursor)
{
	if (*cursor >= TBV_MAX_PEERS)
		return NULL;
	/* Pairs with the release in tbv_peers_add(). */
	return smp_load_acquire(&peers->table[(*cursor)++]);
}

#define tbv_for_each_peer(peers, peer) \
	for (u32 peer##_cursor = 0;    \
	     ((peer) = tbv_peers_next(peers, &peer##_cursor));)

#endif
