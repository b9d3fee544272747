// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes the settings of NetworkManager, systemd-networkd or udev. */
#include "setup/manager.h"

#include "model/device.h"
#include "setup/undo.h"
#include "util/files.h"
#include "util/process.h"

#define QUERY_SECONDS 30
#define DISCOVERY_SECONDS 20
#define NM_STATE_UNMANAGED 10
#define NM_PROFILE "NetworkManager/system-connections/tbv.nmconnection"
#define NETWORKD_PROFILE "systemd/network/05-tbv.network"
#define NM_RELOAD WORDS("nmcli", "general", "reload", "conf")
#define NETWORKD_RELOAD WORDS("networkctl", "reload")

enum manager running_manager(void)
{
	if (find_program("nmcli") &&
	    same(capture(WORDS("nmcli", "-g", "RUNNING", "general"),
			 QUERY_SECONDS)
			 .output,
		 "running"))
		return MANAGER_NETWORKMANAGER;
	if (file_exists("/run/systemd/netif/state") &&
	    find_program("networkctl"))
		return MANAGER_NETWORKD;
	return MANAGER_NONE;
}

/* Both managers read /run as they read /etc, and a reboot empties it. */
static void write_setting(bool persist, const char *path, const char *text,
			  const char *const *reload)
{
	const char *passing = format("/run/%s", path);
	bool replaces = persist && file_exists("%s", passing);

	if (replaces)
		change(WORDS("rm", passing), NULL, NULL);
	if (change_file(persist ? format("/etc/%s", path) : passing, text,
			reload) ||
	    replaces)
		change(reload, NULL, NULL);
}

void manager_leave_alone(enum manager manager, const struct list *interfaces,
			 bool all_of_them, bool persist)
{
	/* Without the first, a replug takes the address, and with it the GID. */
	const char *text =
		"[device-tbv]\nmatch-device=interface-name:" USB4_INTERFACE
		"\nignore-carrier=yes\n";
	const char *match = all_of_them ? "driver:thunderbolt-net" : NULL;

	if (!all_of_them && interfaces->count)
		match = format("interface-name:%s",
			       list_join(interfaces, ",interface-name:"));
	if (manager == MANAGER_NETWORKMANAGER) {
		if (match)
			text = format("%s\n[keyfile]\nunmanaged-devices+=%s\n",
				      text, match);
		write_setting(persist, "NetworkManager/conf.d/90-tbv.conf",
			      text, NM_RELOAD);
	} else if (manager == MANAGER_NETWORKD && match) {
		match = all_of_them ?
				"Driver=thunderbolt-net" :
				format("Name=%s", list_join(interfaces, " "));
		write_setting(
			persist, "systemd/network/05-tbv-thunderbolt.network",
			format("[Match]\n%s\n\n[Link]\nUnmanaged=yes\n", match),
			NETWORKD_RELOAD);
	}
}

/* It takes a new interface on only after udev has seen it. */
static bool networkmanager_manages(void)
{
	double deadline = now() + DISCOVERY_SECONDS;

	do {
		struct outcome state =
			capture(WORDS("nmcli", "-g", "GENERAL.STATE", "device",
				      "show", USB4_INTERFACE),
				QUERY_SECONDS);

		if (!state.status && atoi(state.output) > NM_STATE_UNMANAGED)
			return true;
		pause_for(0.2);
	} while (now() < deadline);
	return false;
}

static bool configure_networkmanager(const struct network_wish *wish)
{
	const char *manual = format("method=manual\naddress1=%s/%d",
				    wish->address.text, wish->address.prefix);
	bool ipv4 = wish->address.family == AF_INET;

	if (!wish->dry_run && !networkmanager_manages())
		return false;
	write_setting(
		wish->persist, NM_PROFILE,
		format("[connection]\nid=tbv\nuuid=7b1c5d0e-6a54-4c0b-9d2f-74627630f001\n"
		       "type=ethernet\ninterface-name=" USB4_INTERFACE "\n"
		       "autoconnect-priority=100\n%s\n[ethernet]\nmtu=%d\n\n"
		       "[ipv4]\n%s\n\n[ipv6]\n%s\naddr-gen-mode=eui64\n",
		       wish->trust ? "zone=trusted\n" : "", wish->mtu,
		       ipv4 ? manual : "method=disabled",
		       ipv4 ? "method=link-local" : manual),
		WORDS("nmcli", "connection", "reload"));
	/* Activating takes the address away for a moment, which running jobs notice. */
	if (own_address(wish->address.text) &&
	    same(capture(WORDS("nmcli", "-g", "GENERAL.CONNECTION", "device",
			       "show", USB4_INTERFACE),
			 QUERY_SECONDS)
			 .output,
		 "tbv") &&
	    !try_change(WORDS("nmcli", "device", "reapply", USB4_INTERFACE)))
		return true;
	change(WORDS("nmcli", "connection", "up", "tbv"), NULL, NULL);
	return true;
}

static void configure_networkd(const struct network_wish *wish)
{
	write_setting(
		wish->persist, NETWORKD_PROFILE,
		format("[Match]\nName=" USB4_INTERFACE "\n\n"
		       "[Link]\nMTUBytes=%d\nRequiredForOnline=no\n\n"
		       "[Network]\nAddress=%s/%d\nConfigureWithoutCarrier=yes\n"
		       "IgnoreCarrierLoss=yes\nIPv6AcceptRA=no\n",
		       wish->mtu, wish->address.text, wish->address.prefix),
		NETWORKD_RELOAD);
}

bool manager_configure(enum manager manager, const struct network_wish *wish)
{
	if (manager == MANAGER_NETWORKMANAGER)
		return configure_networkmanager(wish);
	if (manager == MANAGER_NETWORKD)
		configure_networkd(wish);
	return manager == MANAGER_NETWORKD;
}

void configure_by_udev(const struct network_wish *wish)
{
	const char *ip = find_program("ip");

	if (!ip || shell_word(ip) != ip || *ip != '/')
		die("udev needs ip at a plain, absolute path, and it is %s",
		    ip ?: "not installed");
	change_file(
		"/etc/udev/rules.d/90-tbv.rules",
		format("ACTION==\"add\", SUBSYSTEM==\"net\", KERNEL==\"" USB4_INTERFACE
		       "\", RUN+=\"%s link set dev " USB4_INTERFACE
		       " mtu %d up\", RUN+=\"%s address replace %s/%d dev " USB4_INTERFACE
		       "\"\n",
		       ip, wish->mtu, ip, wish->address.text,
		       wish->address.prefix),
		NULL);
	if (!file_exists("/run/udev"))
		notice("udev does not run here; unless it does at boot, have your start-up scripts run tbv up");
}

int prefix_in_settings(const char *address)
{
	const char *const *path = WORDS("/run/" NM_PROFILE, "/etc/" NM_PROFILE,
					"/run/" NETWORKD_PROFILE,
					"/etc/" NETWORKD_PROFILE);

	for (; *path; path++) {
		const char *prefix =
			after(file_text("%s", *path), format("=%s/", address));

		if (prefix)
			return atoi(prefix);
	}
	return -1;
}
