/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the two ends of a cable or a detour agree on, and how. */
#ifndef TBV_ENGINE_LOGIN_LOGIN_H
#define TBV_ENGINE_LOGIN_LOGIN_H

#include "engine/login/handshake.h"

enum tbv_login_state {
	TBV_LOGIN_WAITING,
	TBV_LOGIN_OTHER_VERSION,
	TBV_LOGIN_SAME_GUID,
	TBV_LOGIN_REFUSED,
	TBV_LOGIN_JOINED,
	TBV_LOGIN_LEFT, /* the peer has said goodbye */
	TBV_LOGIN_UNTRUSTED, /* an end's membership keeps the other out */
};

struct tbv_login;

/**
 * struct tbv_login_ops - the part that differs between a cable and a detour
 * @send: Send a hello, which may be lost.
 * @describe: Add our rails to @hello. Unless @joined, add only how many we want.
 *	It may be NULL.
 * @raise: Bring the rails in line with the peer's last hello, while joined.
 * @quiet: Take the rails out of the link, and let their frames leave. With
 *	@on_purpose, an end has chosen that.
 * @release: Let go of the peer's buffers. It may be NULL.
 * @report: The state has just become one that needs a person. It may be NULL.
 *
 * They are called with no lock held, and may sleep.
 */
struct tbv_login_ops {
	void (*send)(struct tbv_login *login,
		     const struct tbv_hello_wire *hello);
	void (*describe)(struct tbv_login *login, struct tbv_hello *hello,
			 bool joined);
	void (*raise)(struct tbv_login *login);
	void (*quiet)(struct tbv_login *login, bool on_purpose);
	void (*release)(struct tbv_login *login);
	void (*report)(struct tbv_login *login);
};

/* One context at a time runs a login. Others may read single words of it. */
struct tbv_login {
	const struct tbv_login_ops *ops;
	struct tbv_leg leg;
	struct tbv_handshake handshake;
	u32 gbps; /* of a cable, which keeps it up to date */
	enum tbv_login_state state;
	struct tbv_hello ours; /* as last sent */
	struct tbv_hello theirs; /* the last that was fresh */
	u64 nonce;
	u32 first_serial; /* of ours, since the peer's nonce last changed */
	u32 their_versions; /* the lowest in the high half */
	bool asked; /* for a reply, by a hello since the last run */
	enum tbv_admission admission;
	u32 refusals;
	u64 repeat_at;
	u64 repeat_interval;
};

void tbv_login_start(struct tbv_login *login, const struct tbv_login_ops *ops,
		     const struct tbv_leg *leg);
void tbv_login_take(struct tbv_login *login, const struct tbv_hello_wire *wire,
		    u64 now);
u64 tbv_login_run(struct tbv_login *login, u64 now);
void tbv_login_start_over(struct tbv_login *login);
u32 tbv_login_tag(const struct tbv_login *login, u32 rail);
bool tbv_login_leave(struct tbv_login *login, bool for_good);
void tbv_login_say_goodbye(struct tbv_login *login, bool wants_reply);
bool tbv_login_farewell_seen(const struct tbv_login *login,
			     const struct tbv_hello_wire *wire);
void tbv_login_end(struct tbv_login *login);

#endif
