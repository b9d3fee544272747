// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sets a cable's rails up as its login goes on. Each end tells the HopID of each
 * rail that it has rings for, and then which have their paths enabled. Only those
 * are sent on, since sending into a disabled path wedges a router. A new login
 * gives new tags to rings that keep running.
 */

#include "kernel/identity.h"
#include "kernel/link/peer.h"
#include "kernel/params.h"
#include "kernel/tb/cable.h"
#include "kernel/tb/control.h"
#include "kernel/tb/quirks.h"

/* A controller has rings for this many rails on each of its ports. */
#define UNCONTESTED_RAILS 2

static struct tbv_cable *to_cable(struct tbv_login *login)
{
	return container_of(login, struct tbv_cable, login);
}

/*
 * Cables on one controller compete for its rings. If both ends chose, each could
 * keep its last for a different cable, so the one with the lower GUID follows.
 */
static bool awaits_offer(const struct tbv_cable *cable, u32 index)
{
	return index >= UNCONTESTED_RAILS &&
	       !cable->login.theirs.hopids[index] &&
	       tbv_self.guid < cable->login.theirs.host_id;
}

static int raise_rail(struct tbv_cable *cable, u32 index)
{
	struct tbv_cable_rail *rail = &cable->rails[index];
	u16 hopid = cable->login.theirs.hopids[index];
	int err = 0;

	if (awaits_offer(cable, index))
		return 0;
	if (!rail->tunnel.out_hopid)
		err = tbv_cable_rail_open(rail, cable->xd);
	if (err == -EBUSY && tbv_params.tbnet == TBV_TBNET_BLOCK) {
		tbv_quirk_evict_network(cable->xd);
		err = tbv_cable_rail_open(rail, cable->xd);
	}
	if (err || !hopid || rail->in_link)
		return err;

	err = tbv_cable_rail_connect(
		rail, to_napi(cable->login.leg.peer->channel), hopid);
	/* The router or its firmware has no room for another tunnel. */
	if (index && (err == -ENOSPC || err == -EOPNOTSUPP))
		cable->rail_limit = index;
	if (!err && cable->login.theirs.rails_ready & BIT(index))
		WRITE_ONCE(
			rail->in_link,
			tbv_leg_add_rail(&cable->login.leg, &rail->source.rail,
					 tbv_login_tag(&cable->login, index)));
	return err;
}

static void log_shortage(struct tbv_cable *cable, int err)
{
	struct device *dev = &cable->xd->dev;

	if (!err && cable->rails_agreed < tbv_params.rails_min)
		err = -ERANGE;
	if (err == cable->rail_error)
		return;
	cable->rail_error = err;
	if (err == -EBUSY)
		dev_info(
			dev,
			"the controller has no ring or interrupt left for another rail; if thunderbolt-net holds one, set its interface down\n");
	else if (err == -ERANGE)
		dev_warn(dev,
			 "only %u rails are possible, and lanes= asks for %u\n",
			 cable->rails_agreed, tbv_params.rails_min);
	else if (err)
		dev_warn(dev, "could not set up a rail: %pe\n", ERR_PTR(err));
}

static void raise_rails(struct tbv_login *login)
{
	struct tbv_cable *cable = to_cable(login);
	int first_err = 0;

	for (u32 i = 0; i < TBV_CABLE_RAILS; i++) {
		u32 agreed = min_t(u32, cable->rail_limit,
				   cable->login.theirs.rails_wanted);
		int err = i < agreed ? raise_rail(cable, i) : 0;

		if (i >= min(agreed, cable->rail_limit) &&
		    !cable->rails[i].in_link)
			tbv_cable_rail_close(&cable->rails[i]);
		else if (!first_err)
			first_err = err;
	}
	WRITE_ONCE(cable->rails_agreed,
		   min_t(u32, cable->rail_limit,
			 cable->login.theirs.rails_wanted));
	log_shortage(cable, first_err);
}

static void quiet_rails(struct tbv_login *login, bool on_purpose)
{
	struct tbv_cable *cable = to_cable(login);
	struct tbv_cable_rail *rail, *end = cable->rails + TBV_CABLE_RAILS;

	if (on_purpose && !cable->xd->is_unplugged)
		tbv_leg_will_close(&login->leg);
	for (rail = cable->rails; rail < end; rail++)
		if (rail->in_link)
			tbv_leg_remove_rail(&login->leg, &rail->source.rail);
	for (rail = cable->rails; rail < end; rail++) {
		if (rail->in_link)
			tbv_cable_rail_drain(rail);
		WRITE_ONCE(rail->in_link, false);
	}
}

static void release_rails(struct tbv_login *login)
{
	for (u32 i = 0; i < TBV_CABLE_RAILS; i++)
		tbv_cable_rail_close(&to_cable(login)->rails[i]);
}

static void describe_rails(struct tbv_login *login, struct tbv_hello *hello,
			   bool joined)
{
	struct tbv_cable *cable = to_cable(login);

	hello->rails_wanted = cable->rail_limit;
	for (u32 i = 0; joined && i < TBV_CABLE_RAILS; i++) {
		const struct tbv_tunnel *tunnel = &cable->rails[i].tunnel;

		hello->hopids[i] = tunnel->out_hopid;
		if (tunnel->in_hopid &&
		    tunnel->in_hopid == login->theirs.hopids[i])
			hello->rails_ready |= BIT(i);
	}
}

static void send_hello(struct tbv_login *login, const struct tbv_hello *hello)
{
	tbv_control_send(to_cable(login)->xd, hello);
}

static void log_trouble(struct tbv_login *login)
{
	struct device *dev = &to_cable(login)->xd->dev;

	if (login->state == TBV_LOGIN_SAME_GUID)
		dev_warn(
			dev,
			"the host on this cable has our GUID; unless the cable loops back, give one of them node_guid=\n");
	else if (login->state == TBV_LOGIN_OTHER_VERSION)
		dev_warn(
			dev,
			"the host on this cable speaks wire versions %u to %u and we speak %u; install the same release on both\n",
			login->their_versions >> 16,
			login->their_versions & U16_MAX, TBV_WIRE_VERSION);
	else if (login->refusal == TBV_NO_ROOM)
		dev_warn(dev, "refused %s: no memory for another peer\n",
			 login->theirs.name);
	else
		dev_warn(
			dev,
			"refused %s: another cable's host has its GUID or MAC\n",
			login->theirs.name);
}

static const struct tbv_login_ops login_ops = {
	.send = send_hello,
	.describe = describe_rails,
	.raise = raise_rails,
	.quiet = quiet_rails,
	.release = release_rails,
	.report = log_trouble,
};

void tbv_cable_start(struct tbv_cable *cable, struct tb_xdomain *xd)
{
	u32 rings = tbv_quirk_data_rings(xd);

	if (tbv_params.tbnet == TBV_TBNET_ALLOW && rings)
		rings--;
	memset(cable, 0, sizeof(*cable));
	cable->xd = xd;
	cable->rail_limit = min(tbv_params.rails_max, rings);
	tbv_login_start(&cable->login, &login_ops, &tbv_peers, NULL);
}
