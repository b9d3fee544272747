/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which hosts may log in. The caller of each function holds the peers' mutex. */
#ifndef TBV_ENGINE_LOGIN_TRUST_H
#define TBV_ENGINE_LOGIN_TRUST_H

#include "engine/login/hello.h"

#define TBV_MAX_MEMBERS 16U
#define TBV_MAX_SEATS 16U

struct tbv_peers;
struct tbv_leg;

/* Another host. Its key is zero until it has shown one that lasts. */
struct tbv_host {
	u64 guid;
	struct tbv_login_key key;
	char name[TBV_NAME_SIZE + 1];
};

/* Whether a member's neighbours become members too. A member only moves down. */
enum tbv_stage {
	TBV_ARRIVING, /* they do */
	TBV_FORMING, /* they do while its own membership is closed */
	TBV_SETTLED,
	TBV_NAMED, /* settled from the start, as root has admitted it by name */
};

struct tbv_member {
	struct tbv_host host;
	enum tbv_stage stage;
};

/* The UUID of the controller at a cable's far end. */
struct tbv_cable_id {
	u8 bytes[16];
};

/* The host at a leg's far end, while either of us refuses the other. */
struct tbv_refusal {
	struct tbv_host host; /* with a GUID of 0 at other times */
	enum tbv_standing ours;
	enum tbv_standing theirs;
	u32 hellos;
};

/* What the map tells of each host's membership. */
enum tbv_mark {
	TBV_MARK_CLOSED = 1 << 0,
	TBV_MARK_EXPECTING = 1 << 1, /* a host on one of its cables */
	TBV_MARK_NAMING = 1 << 2, /* root has admitted a host there by name */
};

struct tbv_trust {
	struct tbv_login_key key; /* ours */
	bool key_lasts;
	bool closed; /* only members are admitted */
	bool loading; /* nobody logs in until the members and the key are there */
	u32 member_count;
	struct tbv_member members[TBV_MAX_MEMBERS];
	/* The first host to log in on each of these cables becomes a member. */
	u32 seat_count;
	struct tbv_cable_id seats[TBV_MAX_SEATS];
};

/* For the host's administrator. Run every login and the relay's review afterwards. */
void tbv_trust_set_key(struct tbv_peers *peers, const struct tbv_login_key *key,
		       bool lasts);
bool tbv_trust_admit(struct tbv_peers *peers, const struct tbv_host *host,
		     enum tbv_stage stage);
bool tbv_trust_add_seat(struct tbv_peers *peers,
			const struct tbv_cable_id *cable);
bool tbv_trust_end_seat(struct tbv_peers *peers,
			const struct tbv_cable_id *cable);
bool tbv_trust_forget(struct tbv_peers *peers, u64 guid);
void tbv_trust_await_loading(struct tbv_peers *peers);
void tbv_trust_close(struct tbv_peers *peers);
bool tbv_trust_close_on_links(struct tbv_peers *peers);
void tbv_trust_open(struct tbv_peers *peers);

/* For logins. */
struct tbv_host tbv_sender_of(const struct tbv_hello *hello);
enum tbv_standing tbv_trust_judge(struct tbv_leg *leg,
				  const struct tbv_hello *hello);
bool tbv_trust_is_mutual(struct tbv_leg *leg, const struct tbv_hello *hello);
void tbv_trust_enrol(struct tbv_leg *leg, const struct tbv_hello *hello);
void tbv_trust_lose_link(struct tbv_peers *peers, u64 guid);

/* For the relay. */
u8 tbv_trust_marks(struct tbv_peers *peers);
void tbv_trust_introduce(struct tbv_peers *peers, u64 guid, u8 marks,
			 const u64 *neighbours, u32 count);

#endif
