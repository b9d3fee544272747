// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Logs in on a cable or a detour. Each end repeats its state until the other has
 * acted on it:
 *
 *  1. Its nonce and its key. Only a message that echoes our nonce and is signed
 *     is acted on; any other is merely answered, so neither a replay nor another
 *     cable's host can steer.
 *  2. Its proof of the link's token, which joins the leg to the link.
 *  3. On a cable, its rails.
 *
 * A new nonce starts this over, with new tags. It must also echo a serial of
 * ours that no earlier login of the peer's has seen.
 */

#include <tbv_trace.h>

#include "engine/login/login.h"

#define REPEAT_MIN_NS (125 * TBV_MSEC)
/* Also how often a settled login looks for free rings and changed names. */
#define REPEAT_MAX_NS (2 * TBV_SEC)
/* An honest leg is refused only while its proof is on the way. */
#define REFUSALS_TO_REPORT 8

static void set_state(struct tbv_login *login, enum tbv_login_state state)
{
	WRITE_ONCE(login->state, state);
	tbv_trace(login, login);
}

static void report(struct tbv_login *login, enum tbv_login_state state)
{
	if (login->state == state)
		return;
	set_state(login, state);
	if (login->ops->report)
		login->ops->report(login);
}

static void renew_nonce(struct tbv_login *login)
{
	login->nonce = login->leg.peers->ops->random() | 1;
	login->repeat_interval = REPEAT_MIN_NS;
}

/* @leg gives the peers, and either a way or a cable. */
void tbv_login_start(struct tbv_login *login, const struct tbv_login_ops *ops,
		     const struct tbv_leg *leg)
{
	memset(login, 0, sizeof(*login));
	login->ops = ops;
	login->leg = *leg;
	tbv_leg_start(&login->leg);
	renew_nonce(login);
}

static void send_hello(struct tbv_login *login, const struct tbv_hello *to,
		       const struct tbv_hello *hello)
{
	struct tbv_hello_wire wire;

	tbv_hello_build(&wire, hello);
	tbv_handshake_sign(&login->handshake, &login->leg, &to->key, &wire);
	login->ops->send(login, &wire);
}

/* Afterwards no frame of ours is on its way. */
static void leave(struct tbv_login *login, enum tbv_parting why,
		  bool on_purpose)
{
	if (login->state != TBV_LOGIN_JOINED)
		return;
	tbv_leg_leave(&login->leg, why);
	login->ops->quiet(login, on_purpose);
	set_state(login, TBV_LOGIN_WAITING);
}

/* The link has gone at one end, and its token and tags go with it. */
void tbv_login_start_over(struct tbv_login *login)
{
	leave(login, TBV_NO_PARTING, false);
	renew_nonce(login);
}

static void release(struct tbv_login *login)
{
	if (login->ops->release)
		login->ops->release(login);
	tbv_leg_release(&login->leg);
}

/* For a login that is not joined. */
void tbv_login_end(struct tbv_login *login)
{
	release(login);
	tbv_leg_end(&login->leg);
	memzero_explicit(&login->handshake, sizeof(login->handshake));
}

static void join(struct tbv_login *login, u64 now)
{
	struct tbv_leg *leg = &login->leg;

	if (login->theirs.host_id == leg->peers->guid) {
		report(login, TBV_LOGIN_SAME_GUID);
		return;
	}
	if (leg->peer && leg->peer->guid != login->theirs.host_id)
		release(login);

	login->admission = tbv_leg_join(leg, &login->theirs, now);
	if (login->admission == TBV_ADMITTED) {
		login->refusals = 0;
		set_state(login, TBV_LOGIN_JOINED);
	} else if (login->admission == TBV_UNTRUSTED) {
		set_state(login, TBV_LOGIN_UNTRUSTED);
	} else if (login->admission != TBV_AWAITS_LEADER &&
		   ++login->refusals >= REFUSALS_TO_REPORT) {
		report(login, TBV_LOGIN_REFUSED);
	}
}

static bool is_replay(const struct tbv_login *login,
		      const struct tbv_hello *hello)
{
	if (hello->nonce == login->theirs.nonce)
		return tbv_before(hello->serial, login->theirs.serial);
	return tbv_before(hello->serial_seen, login->first_serial);
}

/* The peer may have given the link up, or founded another, before it joined here. */
static bool proof_has_lapsed(struct tbv_login *login,
			     const struct tbv_hello *hello)
{
	return login->state == TBV_LOGIN_JOINED &&
	       hello->proof != login->theirs.proof &&
	       tbv_leg_is_shown_token(&login->leg, &login->theirs);
}

static void take_fresh(struct tbv_login *login, const struct tbv_hello *hello,
		       u64 now)
{
	bool restarted = hello->nonce != login->theirs.nonce;
	bool leaving = hello->flags & TBV_HELLO_LEAVING;
	enum tbv_parting why = TBV_NO_PARTING;

	/* Our echo changes, and the serial with it. */
	if (restarted)
		login->first_serial = login->ours.serial + 1;
	if (hello->host_id != login->theirs.host_id)
		why = TBV_PEER_REPLACED;
	else if (hello->flags & TBV_HELLO_FOR_GOOD)
		why = TBV_PEER_SHUT_DOWN;
	else if (hello->standing != TBV_WELCOME)
		why = TBV_PEER_REFUSES_US;
	if (restarted || why || leaving)
		leave(login, why, leaving);
	if (proof_has_lapsed(login, hello)) {
		tbv_login_start_over(login);
		return;
	}

	login->theirs = *hello;
	tbv_handshake_keep(&login->handshake, &hello->key);
	if (leaving)
		set_state(login, TBV_LOGIN_LEFT);
	else if (login->state != TBV_LOGIN_JOINED)
		join(login, now);
}

/* Our state for the sender of @to, who learns of rails only once joined. */
static void describe(struct tbv_login *login, const struct tbv_hello *to,
		     struct tbv_hello *hello)
{
	struct tbv_peers *peers = login->leg.peers;

	memset(hello, 0, sizeof(*hello));
	hello->host_id = peers->guid;
	hello->nonce = login->nonce;
	hello->echo = to->nonce;
	hello->key = login->handshake.ours;
	hello->key_lasts = login->handshake.ours_lasts;
	if (to->nonce)
		tbv_leg_answer(&login->leg, to, hello);
	peers->ops->introduce(peers, hello);
	if (login->ops->describe)
		login->ops->describe(login, hello,
				     login->state == TBV_LOGIN_JOINED &&
					     to == &login->theirs);
}

static void answer_caller(struct tbv_login *login, const struct tbv_hello *to)
{
	struct tbv_hello hello;

	describe(login, to, &hello);
	hello.flags = TBV_HELLO_WANTS_REPLY;
	hello.serial = login->ours.serial;
	/* One that knows our nonce would take this to mean that we have acted. */
	if (to->echo != login->nonce)
		hello.serial_seen = to->serial;
	send_hello(login, to, &hello);
}

static bool stays_joined(struct tbv_login *login)
{
	if (login->state != TBV_LOGIN_JOINED)
		return false;
	if (tbv_leg_update(&login->leg, &login->theirs, login->gbps))
		return true;
	tbv_login_start_over(login);
	return false;
}

static bool is_authentic(const struct tbv_login *login,
			 const struct tbv_hello_wire *wire)
{
	return le64_to_cpu(wire->echo) == login->nonce &&
	       tbv_handshake_verify(&login->handshake, &login->leg, wire);
}

/* Acts on what tbv_hello_accept() has kept. Call tbv_login_run() afterwards. */
void tbv_login_take(struct tbv_login *login, const struct tbv_hello_wire *wire,
		    u64 now)
{
	struct tbv_handshake *handshake = &login->handshake;
	struct tbv_peers *peers = login->leg.peers;
	bool joined = stays_joined(login);
	struct tbv_hello hello;

	if (tbv_hello_parse(&hello, wire, sizeof(*wire)) != TBV_HELLO_GOOD) {
		if (joined)
			return;
		WRITE_ONCE(login->their_versions,
			   (u32)hello.version_min << 16 | hello.version_max);
		report(login, TBV_LOGIN_OTHER_VERSION);
		return;
	}
	if (!tbv_handshake_is_ready(handshake, peers) ||
	    !tbv_handshake_meet(handshake, peers, &hello.key, now))
		return;
	if (is_authentic(login, wire) && !is_replay(login, &hello))
		take_fresh(login, &hello, now);
	if (!(hello.flags & TBV_HELLO_WANTS_REPLY))
		return;
	if (hello.nonce == login->theirs.nonce &&
	    tbv_same_key(&hello.key, &login->theirs.key))
		login->asked = true;
	else
		answer_caller(login, &hello);
}

/* Returns whether there is news. */
static bool refresh(struct tbv_login *login)
{
	struct tbv_hello *ours = &login->ours;
	struct tbv_hello latest;

	describe(login, &login->theirs, &latest);
	latest.flags = ours->flags;
	latest.serial = ours->serial;
	latest.serial_seen = ours->serial_seen;
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): both were zeroed */
	if (!memcmp(&latest, ours, sizeof(latest)))
		return false;
	memcpy(ours, &latest, sizeof(latest));
	ours->serial++;
	return true;
}

static bool is_settled(const struct tbv_login *login)
{
	return login->state == TBV_LOGIN_LEFT ||
	       (login->state == TBV_LOGIN_JOINED &&
		login->theirs.serial_seen == login->ours.serial);
}

/* Only news and the timer ask for a reply, or two refusals would never end. */
static void speak(struct tbv_login *login, u64 now)
{
	bool news = refresh(login) && login->state != TBV_LOGIN_LEFT;
	bool asking = news || (!is_settled(login) && now >= login->repeat_at);

	if (asking) {
		login->repeat_interval =
			news ? REPEAT_MIN_NS :
			       min(login->repeat_interval * 3 / 2,
				   REPEAT_MAX_NS);
		login->repeat_at = now + login->repeat_interval;
	} else if (!login->asked) {
		return;
	}
	login->asked = false;
	login->ours.flags = asking ? TBV_HELLO_WANTS_REPLY : 0;
	login->ours.serial_seen = login->theirs.serial;
	send_hello(login, &login->theirs, &login->ours);
}

/* Returns when to run again at the latest. */
u64 tbv_login_run(struct tbv_login *login, u64 now)
{
	if (stays_joined(login))
		login->ops->raise(login);
	if (tbv_handshake_is_ready(&login->handshake, login->leg.peers)) {
		speak(login, now);
		if (!is_settled(login))
			return login->repeat_at;
	}
	/* Rounded, so that all settled logins share one wake-up. */
	return (now / REPEAT_MAX_NS + 1) * REPEAT_MAX_NS;
}

/* For a joined login. Both ends find the same, and never one that they have used. */
u32 tbv_login_tag(const struct tbv_login *login, u32 rail)
{
	const struct tbv_secret key = { {
		min(login->nonce, login->theirs.nonce),
		max(login->nonce, login->theirs.nonce),
	} };
	__le64 number = cpu_to_le64(rail);

	return login->leg.peers->ops->hash(&key, &number, sizeof(number));
}

/* Falls quiet. Returns whether the peer may be sending, and so needs a goodbye. */
bool tbv_login_leave(struct tbv_login *login, bool for_good)
{
	bool joined = login->state == TBV_LOGIN_JOINED;

	leave(login, for_good ? TBV_PEER_LEFT_BEHIND : TBV_NO_PARTING, true);
	refresh(login);
	login->ours.serial++;
	login->ours.flags = TBV_HELLO_LEAVING |
			    (for_good ? TBV_HELLO_FOR_GOOD : 0);
	return joined;
}

void tbv_login_say_goodbye(struct tbv_login *login, bool wants_reply)
{
	if (wants_reply)
		login->ours.flags |= TBV_HELLO_WANTS_REPLY;
	send_hello(login, &login->theirs, &login->ours);
}

/* Whether @wire shows that the peer has fallen quiet too. */
bool tbv_login_farewell_seen(const struct tbv_login *login,
			     const struct tbv_hello_wire *wire)
{
	return is_authentic(login, wire) &&
	       (le32_to_cpu(wire->serial_seen) == login->ours.serial ||
		wire->flags & TBV_HELLO_LEAVING);
}
