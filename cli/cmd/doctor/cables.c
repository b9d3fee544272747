// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* USB4 cables, their rails, and the hosts at their far ends. */
#include "cmd/doctor/doctor.h"
#include "model/controller.h"
#include "model/host.h"
#include "model/state.h"
#include "model/topology.h"
#include "util/files.h"

#define FULL_LANE_GBPS 20

static const char *title(const struct cable *cable)
{
	return format("cable %s to %s", cable->id, cable->host);
}

/* NULL if tbv retrain would refuse it. */
static const char *retrain_command(const struct cable *cable)
{
	const struct controller *controller = controller_of(cable);

	if (!controller || rebind_obstacle(controller) ||
	    (is_hung(cable) && !rebind_cures_hang(controller)))
		return NULL;
	return as_root(format("tbv retrain %s", shell_word(cable->id)));
}

/* Offers @command, if there is one, before what takes a hand. */
static void fix_by_reset(const char *command, const char *otherwise)
{
	if (!command)
		fix(otherwise, NULL);
	else if (in_container())
		fix(format("run tbv retrain on the host; failing that, %s",
			   otherwise),
		    NULL);
	else
		fix(format("reset the link with the command; failing that, %s",
			   otherwise),
		    command);
}

static const char *missing_cable_command(const struct fabric *fabric)
{
	struct controllers all = list_controllers();

	for (size_t i = 0; i < all.count; i++)
		if (is_empty(&all.item[i], fabric) &&
		    !rebind_obstacle(&all.item[i]))
			return as_root("tbv retrain");
	return NULL;
}

static void check_cable_count(const struct fabric *fabric)
{
	long long before = get_whole(read_state(NULL), "cables");

	if (!has_thunderbolt()) {
		finding(FAIL, "cables",
			"there is no USB4 or Thunderbolt controller");
		fix("enable it in the firmware's set-up, and load its driver",
		    as_root("modprobe thunderbolt"));
	} else if (!fabric->cable_count && before <= 0) {
		finding(FAIL, "cables", "no cable leads to another host");
		fix("plug a USB4 or Thunderbolt cable into a USB4 port of each host; a charging cable will not do",
		    NULL);
	} else if ((long long)fabric->cable_count < before) {
		finding(FAIL, "cables",
			"%s plugged in, and there were %lld at the last tbv up",
			plural(fabric->cable_count, "cable"), before);
		fix_by_reset(
			missing_cable_command(fabric),
			"plug it in again; or run tbv up again to accept this");
	} else {
		finding(PASS, "cables", "%s plugged in",
			plural(fabric->cable_count, "cable"));
	}
}

/* Some boxes train low at every boot, and a model loses little by it. */
static void check_speed(const struct cable *cable)
{
	if (cable_gbps(cable) < 0) {
		finding(UNKNOWN, "cable-speed",
			"the speed of %s cannot be read", title(cable));
		return;
	}
	if (!finding(is_slow(cable) ? WARN : PASS, "cable-speed",
		     "%s runs at %d x %g Gb/s%s", title(cable), cable->lanes,
		     cable->lane_gbps, is_slow(cable) ? ", " HALF_SPEED : ""))
		return;
	fix_by_reset(
		retrain_command(cable),
		cable->lane_gbps < FULL_LANE_GBPS ?
			"pull both ends for ten seconds, as links often train low at boot; if it stays, use a short cable certified for 40 Gb/s" :
			"replug it or try another port; Maple Ridge controllers never bond two lanes");
}

/* Each end hears what the other has missed, so both judge both directions. */
static void check_losses(const struct cable *cable)
{
	struct losses losses = cable_losses(cable);
	bool heavy = losses.lost * 100 >= losses.frames;

	if (losses.lost < 0)
		finding(UNKNOWN, "cable-loss",
			"the losses of %s cannot be read", title(cable));
	else if (finding(!is_lossy(&losses) ? PASS :
			 heavy		    ? FAIL :
					      WARN,
			 "cable-loss", "%s: %s", title(cable),
			 losses_text(&losses)))
		fix("replug it, which also starts the count anew; if the losses return, change that cable. A few in a million are normal",
		    NULL);
}

void advise_on_absence(const char *member)
{
	fix(format("unless it is refused, start it and check its cables; " FORGET_ADVICE
		   "%s",
		   shell_word(member)),
	    NULL);
}

static void check_members(void)
{
	struct list missing = missing_now();

	for (size_t i = 0; i < missing.count; i++) {
		finding(WARN, "members",
			"%s is a member, and cannot be reached now",
			missing.item[i]);
		advise_on_absence(missing.item[i]);
	}
}

static bool check_far_driver(const struct cable *cable)
{
	const char *check = "peer-driver", *name = title(cable);

	if (cable->offers_hellas && !cable->offers_ours) {
		finding(FAIL, check,
			"%s: that host runs Hellas's driver, whose wire format is another",
			name);
		fix(format("on %s, install this driver in its place and run tbv up",
			   cable->host),
		    NULL);
	} else if (cable->offers_apple && !cable->offers_ours) {
		finding(FAIL, check, "%s: that host serves only Macs", name);
		fix(format("on %s, load the module with profile=mixed",
			   cable->host),
		    NULL);
	} else if (!cable->offers_ours) {
		finding(FAIL, check, "%s: that host has not loaded the driver",
			name);
		fix(format("run this on %s", cable->host), "sudo tbv up");
	} else if (!cable->state && module_serves_only_apple()) {
		finding(FAIL, check, "%s: profile=mac_compat serves only Macs",
			name);
		fix("serve both", profile_command());
	} else if (same(cable->state, "other_version")) {
		finding(FAIL, check,
			"%s: that host speaks only wire versions %s", name,
			cable->peer_versions ?: "unknown");
		fix("install the same release on both hosts", NULL);
	} else if (same(cable->state, "same_guid")) {
		finding(FAIL, check, "%s: both ends have the same GUID", name);
		fix("if the cable joins two hosts, load the module on one with node_guid= and 16 hex digits of your choice",
		    NULL);
	} else if (!same(cable->state, "joined") &&
		   !same(cable->state, "untrusted")) {
		finding(FAIL, check, "%s: the login has not succeeded (%s)",
			name, cable->state ?: "the driver is not bound");
		fix_by_reset(retrain_command(cable),
			     "replug the cable, and read dmesg on both hosts");
	} else {
		finding(PASS, check, "%s: both hosts run this driver", name);
	}
	return same(cable->state, "joined");
}

static void check_rails(const struct cable *cable)
{
	const char *seen = format("%s has %d of %s up", title(cable),
				  cable->rails_up,
				  plural(cable->rails_wanted, "rail"));
	const char *use = cable->tbnet ? interface_use(cable->tbnet) : NULL;

	if (cable->rails_up < 0 || cable->rails_wanted < 0) {
		finding(UNKNOWN, "rails", "the rails of %s cannot be read",
			title(cable));
	} else if (cable->rails_up >= cable->rails_wanted && cable->rails_up) {
		finding(PASS, "rails", "%s", seen);
	} else if (is_hung(cable)) {
		finding(FAIL, "rails",
			"%s: this host's controller is hung, and frames never leave it",
			seen);
		fix_by_reset(retrain_command(cable),
			     "reboot this host; a replug does not help");
	} else if (cable->tbnet && has_rail_in(cable, "needs_reset")) {
		const char *set = as_root(
			format("ip link set dev %s", shell_word(cable->tbnet)));

		finding(cable->rails_up ? WARN : FAIL, "rails",
			"%s: one waits for a reset of the controller, which cannot come while %s is up",
			seen, cable->tbnet);
		fix("set that interface down and up again",
		    format("%s down && %s up", set, set));
	} else if (use) {
		finding(cable->rails_up ? WARN : FAIL, "rails",
			"%s: thunderbolt-net holds one for %s, and %s", seen,
			cable->tbnet, use);
		fix("move that traffic to " USB4_INTERFACE
		    ", then free the rail",
		    as_root(format("ip link set dev %s down",
				   shell_word(cable->tbnet))));
	} else if (cable->tbnet) {
		finding(FAIL, "rails",
			"%s: thunderbolt-net holds one for %s, which nothing uses",
			seen, cable->tbnet);
		fix("free it", as_root("tbv up"));
	} else {
		finding(cable->rails_up ? WARN : FAIL, "rails", "%s", seen);
		fix_by_reset(
			cable->rails_up ? NULL : retrain_command(cable),
			format("run tbv doctor on %s, where thunderbolt-net may hold one, or whose controller may be hung; otherwise a controller or a dock has room for no more",
			       cable->host));
	}
}

static void check_tbnet(const struct cable *cable)
{
	long long mtu = file_number("/sys/class/net/%s/mtu", cable->tbnet);
	long long carrier =
		file_number("/sys/class/net/%s/carrier", cable->tbnet);

	if (finding(level_of(mtu, carrier == 1 && mtu >= JUMBO_MTU, WARN),
		    "thunderbolt-ip", "%s has %s and MTU %lld", cable->tbnet,
		    carrier == 1 ? "a carrier" : "no carrier", mtu))
		fix("on both hosts",
		    as_root(format("ip link set dev %s mtu %d up",
				   shell_word(cable->tbnet), JUMBO_MTU)));
}

/* A line works, and may be meant, so it only warns. */
static void check_ring(const struct topology *topology)
{
	const struct mapped_host *mapped = topology->host;

	if (topology->shape == SHAPE_NONE || topology->shape == SHAPE_MESH)
		return;
	if (topology->shape == SHAPE_RING) {
		finding(PASS, "ring", "the ring of %zu hosts is closed",
			topology->count);
	} else if (topology->shape == SHAPE_LINE) {
		const char *first = mapped[0].name,
			   *last = mapped[topology->count - 1].name;

		finding(WARN, "ring",
			"the ring of %zu hosts is open between %s and %s",
			topology->count, first, last);
		fix(format("join %s and %s, or start the host between them; until then, one more lost cable splits the cluster",
			   first, last),
		    NULL);
	}
	for (size_t i = 0; i < topology->count; i++) {
		if (mapped[i].relays)
			continue;
		finding(WARN, "relay",
			"%s does not relay, or this host does not, so hosts behind it may be out of reach",
			mapped[i].name);
		fix("load the module without relay=0", NULL);
	}
}

void check_cables(const struct exam *exam, json_object *report)
{
	struct fabric fabric = read_fabric();
	struct topology topology = read_topology(&fabric);

	describe_topology(report, &topology);
	check_cable_count(&fabric);
	check_ring(&topology);
	check_members();
	check_trust();
	for (size_t i = 0; i < fabric.cable_count; i++) {
		const struct cable *cable = &fabric.cable[i];

		check_speed(cable);
		if (cable->is_apple) {
			check_apple(cable);
			continue;
		}
		if (check_far_driver(cable)) {
			check_rails(cable);
			check_losses(cable);
		}
		if (cable->tbnet && interface_use(cable->tbnet) &&
		    !same(cable->tbnet, exam->device->interface))
			check_tbnet(cable);
	}
	for (size_t i = 0; i < fabric.peer_count; i++) {
		const struct peer *peer = &fabric.peer[i];

		if (finding(same(peer->state, "up") ? PASS : FAIL, "peer",
			    "%s is %s", peer->name, peer->state))
			fix("see that its cables are plugged in and that it is running",
			    NULL);
	}
}
