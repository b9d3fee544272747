// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each end repeats its state until the other has acted on it:
 *
 *  1. Its nonce. Only a message that echoes ours is acted on; any other is
 *     merely answered, so neither a replay nor another cable's host can steer.
 *  2. Its proof of the link's token, which joins the cable to the link.
 *  3. The HopID of each lane that it has rings for.
 *  4. Which lanes have their paths enabled. Only those are sent on, since
 *     sending into a disabled path wedges a router.
 *
 * A new nonce starts this over, with new tags, on rings that keep running. It
 * must also echo a serial of ours that no earlier login of the peer's has seen.
 */

#include <linux/utsname.h>

#include "kernel/identity.h"
#include "kernel/link/netdev.h"
#include "kernel/tb/cable.h"
#include "kernel/tb/quirks.h"
#include "kernel/params.h"

#define REPEAT_MIN (HZ / 8)
/* Also how often a settled cable looks for free rings and changed names. */
#define REPEAT_MAX (2 * HZ)
/* An honest cable is refused only while its proof is on the way. */
#define REFUSALS_TO_LOG 8
/* A controller has rings for this many lanes on each of its ports. */
#define UNCONTESTED_LANES 2

static void set_state(struct tbv_login *login, enum tbv_login_state state)
{
	WRITE_ONCE(login->state, state);
}

static void renew_nonce(struct tbv_login *login)
{
	login->nonce = get_random_u64() | 1;
	login->repeat_interval = REPEAT_MIN;
}

void tbv_login_start(struct tbv_login *login, struct tb_xdomain *xd)
{
	u32 rings = tbv_quirk_data_rings(xd);

	if (tbv_params.tbnet == TBV_TBNET_ALLOW && rings)
		rings--;
	memset(login, 0, sizeof(*login));
	login->xd = xd;
	login->lane_limit = min(tbv_params.rails_max, rings);
	INIT_LIST_HEAD(&login->leg.node);
	renew_nonce(login);
}

/* Afterwards nothing of ours is on the cable. Returns if it was the last. */
static bool leave(struct tbv_login *login, const char *for_good)
{
	bool last = tbv_leg_leave(&login->leg, for_good);
	struct tbv_cable_rail *lane, *end = login->lanes + TBV_CABLE_RAILS;

	for (lane = login->lanes; lane < end; lane++)
		if (lane->in_link)
			tbv_leg_remove_rail(&login->leg, &lane->source.rail);
	for (lane = login->lanes; lane < end; lane++) {
		if (lane->in_link)
			tbv_cable_rail_drain(lane);
		WRITE_ONCE(lane->in_link, false);
	}
	set_state(login, TBV_LOGIN_WAITING);
	return last;
}

void tbv_login_end(struct tbv_login *login)
{
	for (u32 i = 0; i < TBV_CABLE_RAILS; i++)
		tbv_cable_rail_close(&login->lanes[i]);
	tbv_leg_release(&login->leg);
}

static void join(struct tbv_login *login)
{
	struct device *dev = &login->xd->dev;
	int err;

	if (login->theirs.host_id == tbv_self.guid) {
		if (login->state != TBV_LOGIN_SAME_GUID)
			dev_warn(
				dev,
				"the host on this cable has our GUID; unless the cable loops back, give one of them node_guid=\n");
		set_state(login, TBV_LOGIN_SAME_GUID);
		return;
	}
	/* The lanes have another host's buffers mapped. */
	if (login->leg.peer && login->leg.peer->guid != login->theirs.host_id)
		tbv_login_end(login);

	err = tbv_leg_join(&login->leg, &login->theirs);
	if (!err) {
		login->refusals = 0;
		set_state(login, TBV_LOGIN_JOINED);
	} else if (err != -EAGAIN && ++login->refusals >= REFUSALS_TO_LOG) {
		if (login->refusals == REFUSALS_TO_LOG)
			dev_warn(
				dev, "refused %s: %s\n", login->theirs.name,
				err == -EACCES ?
					"another cable's host has its GUID or MAC" :
					"no memory for another peer");
		set_state(login, TBV_LOGIN_REFUSED);
	}
}

static void take_fresh(struct tbv_login *login, const struct tbv_hello *hello)
{
	bool restarted = hello->nonce != login->theirs.nonce;
	const char *for_good = NULL;

	if (restarted ? tbv_before(hello->serial_seen, login->first_serial) :
			tbv_before(hello->serial, login->theirs.serial))
		return;
	/* Our echo changes, and the serial with it. */
	if (restarted)
		login->first_serial = login->ours.serial + 1;
	if (hello->host_id != login->theirs.host_id)
		for_good = "was replaced by another host";
	else if (hello->flags & TBV_HELLO_FOR_GOOD)
		for_good = "has shut its driver down";
	if (hello->flags & TBV_HELLO_LEAVING)
		tbv_leg_will_close(&login->leg);
	if (login->state == TBV_LOGIN_JOINED &&
	    (restarted || for_good || hello->flags & TBV_HELLO_LEAVING))
		leave(login, for_good);

	login->theirs = *hello;
	if (hello->flags & TBV_HELLO_LEAVING)
		set_state(login, TBV_LOGIN_LEFT);
	else if (login->state != TBV_LOGIN_JOINED)
		join(login);
}

static void take_other_version(struct tbv_login *login,
			       const struct tbv_hello *hello)
{
	if (login->state == TBV_LOGIN_JOINED)
		return;
	if (login->state != TBV_LOGIN_OTHER_VERSION)
		dev_warn(
			&login->xd->dev,
			"the host on this cable speaks wire versions %u to %u and we speak %u; install the same release on both\n",
			hello->version_min, hello->version_max,
			TBV_WIRE_VERSION);
	WRITE_ONCE(login->their_versions,
		   (u32)hello->version_min << 16 | hello->version_max);
	set_state(login, TBV_LOGIN_OTHER_VERSION);
}

/* Both ends find the same, and never one that they have used. */
static u32 lane_tag(const struct tbv_login *login, u32 index)
{
	const siphash_key_t key = { { min(login->nonce, login->theirs.nonce),
				      max(login->nonce,
					  login->theirs.nonce) } };

	return siphash_1u32(index, &key);
}

/*
 * Cables on one controller compete for its rings. If both ends chose, each could
 * keep its last for a different cable, so the one with the lower GUID follows.
 */
static bool awaits_offer(const struct tbv_login *login, u32 index)
{
	return index >= UNCONTESTED_LANES && !login->theirs.hopids[index] &&
	       tbv_self.guid < login->theirs.host_id;
}

static int raise_lane(struct tbv_login *login, u32 index)
{
	struct tbv_cable_rail *lane = &login->lanes[index];
	u16 hopid = login->theirs.hopids[index];
	int err = 0;

	if (awaits_offer(login, index))
		return 0;
	if (!lane->tunnel.out_hopid)
		err = tbv_cable_rail_open(lane, login->xd);
	if (err == -EBUSY && tbv_params.tbnet == TBV_TBNET_BLOCK) {
		tbv_quirk_evict_network(login->xd);
		err = tbv_cable_rail_open(lane, login->xd);
	}
	if (err || !hopid || lane->in_link)
		return err;

	err = tbv_cable_rail_connect(lane, &login->leg.peer->napi, hopid);
	/* The router or its firmware has no room for another tunnel. */
	if (index && (err == -ENOSPC || err == -EOPNOTSUPP))
		login->lane_limit = index;
	if (!err && login->theirs.rails_ready & BIT(index))
		WRITE_ONCE(lane->in_link,
			   tbv_leg_add_rail(&login->leg, &lane->source.rail,
					    lane_tag(login, index)));
	return err;
}

static void log_shortage(struct tbv_login *login, int err)
{
	struct device *dev = &login->xd->dev;

	if (!err && login->rails_agreed < tbv_params.rails_min)
		err = -ERANGE;
	if (err == login->lane_error)
		return;
	login->lane_error = err;
	if (err == -EBUSY)
		dev_info(
			dev,
			"the controller has no ring or interrupt left for another rail; if thunderbolt-net holds one, set its interface down\n");
	else if (err == -ERANGE)
		dev_warn(dev,
			 "only %u rails are possible, and lanes= asks for %u\n",
			 login->rails_agreed, tbv_params.rails_min);
	else if (err)
		dev_warn(dev, "could not set up a rail: %pe\n", ERR_PTR(err));
}

static void adjust_lanes(struct tbv_login *login)
{
	int first_err = 0;

	for (u32 i = 0; i < TBV_CABLE_RAILS; i++) {
		u32 agreed = min_t(u32, login->lane_limit,
				   login->theirs.rails_wanted);
		int err = i < agreed ? raise_lane(login, i) : 0;

		if (i >= min(agreed, login->lane_limit) &&
		    !login->lanes[i].in_link)
			tbv_cable_rail_close(&login->lanes[i]);
		else if (!first_err)
			first_err = err;
	}
	WRITE_ONCE(login->rails_agreed,
		   min_t(u32, login->lane_limit, login->theirs.rails_wanted));
	log_shortage(login, first_err);
}

/* Our state for the sender of @to, who learns of lanes only once joined. */
static void describe(struct tbv_login *login, const struct tbv_hello *to,
		     struct tbv_hello *hello)
{
	bool joined = login->state == TBV_LOGIN_JOINED && to == &login->theirs;

	memset(hello, 0, sizeof(*hello));
	hello->rails_wanted = login->lane_limit;
	hello->host_id = tbv_self.guid;
	hello->nonce = login->nonce;
	hello->echo = to->nonce;
	if (to->nonce)
		hello->proof =
			tbv_leg_proof(to->host_id, login->nonce, to->nonce);
	for (u32 i = 0; joined && i < TBV_CABLE_RAILS; i++) {
		const struct tbv_tunnel *tunnel = &login->lanes[i].tunnel;

		hello->hopids[i] = tunnel->out_hopid;
		if (tunnel->in_hopid && tunnel->in_hopid == to->hopids[i])
			hello->rails_ready |= BIT(i);
	}
	tbv_own_macs(hello->mac, hello->gid_mac);
	strscpy(hello->name, init_utsname()->nodename, sizeof(hello->name));
}

static void answer_stranger(struct tbv_login *login, const struct tbv_hello *to)
{
	struct tbv_hello hello;

	describe(login, to, &hello);
	hello.flags = TBV_HELLO_WANTS_REPLY;
	hello.serial = login->ours.serial;
	/* One that knows our nonce would take this to mean that we have acted. */
	if (to->echo != login->nonce)
		hello.serial_seen = to->serial;
	tbv_control_send(login->xd, &hello);
}

/* Returns whether there is news. */
static bool refresh(struct tbv_login *login)
{
	struct tbv_hello *ours = &login->ours;
	struct tbv_hello now;

	describe(login, &login->theirs, &now);
	now.flags = ours->flags;
	now.serial = ours->serial;
	now.serial_seen = ours->serial_seen;
	if (!memcmp(&now, ours, sizeof(now)))
		return false;
	memcpy(ours, &now, sizeof(now));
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
static void speak(struct tbv_login *login, bool asked)
{
	bool news = refresh(login) && login->state != TBV_LOGIN_LEFT;
	bool asking = news || (!is_settled(login) &&
			       time_after_eq(jiffies, login->repeat_at));

	if (asking) {
		login->repeat_interval =
			news ? REPEAT_MIN :
			       min_t(unsigned long,
				     login->repeat_interval * 3 / 2,
				     REPEAT_MAX);
		login->repeat_at = jiffies + login->repeat_interval;
	} else if (!asked) {
		return;
	}
	login->ours.flags = asking ? TBV_HELLO_WANTS_REPLY : 0;
	login->ours.serial_seen = login->theirs.serial;
	tbv_control_send(login->xd, &login->ours);
}

static bool stays_joined(struct tbv_login *login)
{
	if (login->state != TBV_LOGIN_JOINED)
		return false;
	if (tbv_leg_update(&login->leg, &login->theirs,
			   tbv_cable_gbps(login->xd)))
		return true;
	/* The link was given up, and its token and tags go with it. */
	leave(login, NULL);
	renew_nonce(login);
	return false;
}

/* Acts on @hello, if there is one. Returns when to run again at the latest. */
unsigned long tbv_login_run(struct tbv_login *login,
			    const struct tbv_hello *hello,
			    enum tbv_hello_check check)
{
	bool asked = false;

	stays_joined(login);
	if (hello && check == TBV_HELLO_OTHER_VERSION) {
		take_other_version(login, hello);
	} else if (hello) {
		asked = hello->flags & TBV_HELLO_WANTS_REPLY;
		if (hello->echo == login->nonce)
			take_fresh(login, hello);
		if (asked && hello->nonce != login->theirs.nonce) {
			answer_stranger(login, hello);
			asked = false;
		}
	}
	if (stays_joined(login))
		adjust_lanes(login);
	speak(login, asked);
	if (is_settled(login))
		return REPEAT_MAX;
	return max_t(long, login->repeat_at - jiffies, 1);
}

/* Falls quiet. Returns whether the peer has to be told, with @login->ours. */
bool tbv_login_leave(struct tbv_login *login, bool for_good)
{
	bool may_be_sending = login->state == TBV_LOGIN_JOINED;
	bool last;

	if (!login->xd->is_unplugged)
		tbv_leg_will_close(&login->leg);
	last = leave(login, for_good ? "is left behind" : NULL);
	refresh(login);
	login->ours.serial++;
	login->ours.flags = TBV_HELLO_WANTS_REPLY | TBV_HELLO_LEAVING;
	if (last && for_good)
		login->ours.flags |= TBV_HELLO_FOR_GOOD;
	return may_be_sending;
}

/* Whether @hello shows that the peer has fallen quiet too. */
bool tbv_login_farewell_seen(const struct tbv_login *login,
			     const struct tbv_hello *hello)
{
	return hello->echo == login->nonce &&
	       (hello->serial_seen == login->ours.serial ||
		hello->flags & TBV_HELLO_LEAVING);
}
