// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Asks firewalld, ufw or nftables whether an interface is open. */
#include "model/firewall.h"

#include "util/files.h"
#include "util/process.h"

#include <unistd.h>

#define QUERY_SECONDS 60
#define FIREWALLD_NOT_AUTHORIZED 253

static enum admission zone_admits(const char *zone)
{
	struct list query = {};
	struct outcome rules;

	/* firewalld's own zone for this, and where tbv up --trust puts tbv0. */
	if (same(zone, "trusted"))
		return ADMITS_ALL;
	/* Others than root may be asked for a password. */
	if (geteuid())
		return ADMITS_UNKNOWN;
	list_extend(&query, WORDS("firewall-cmd", "--list-all"));
	if (zone)
		list_add(&query, format("--zone=%s", zone));
	rules = capture(query.item, QUERY_SECONDS);
	if (rules.status)
		return ADMITS_UNKNOWN;
	if (contains(rules.output, "target: ACCEPT") ||
	    contains(rules.output, "1025-65535/tcp"))
		return ADMITS_ALL;
	return ADMITS_NOT;
}

static bool read_firewalld(struct firewall *firewall, const char *interface)
{
	struct outcome zone;
	bool silent;

	if (!find_program("firewall-cmd"))
		return false;
	zone = capture(WORDS("firewall-cmd",
			     format("--get-zone-of-interface=%s", interface)),
		       QUERY_SECONDS);
	silent = zone.status == STATUS_TIMED_OUT ||
		 zone.status == FIREWALLD_NOT_AUTHORIZED;
	if (zone.status && !silent && !same(outcome_reason(&zone), "no zone"))
		return false;
	firewall->kind = FIREWALL_FIREWALLD;
	if (silent)
		return true;
	firewall->zone = zone.status ? NULL : zone.output;
	firewall->admits = zone_admits(firewall->zone);
	firewall->description =
		format("firewalld has %s in the %s zone%s", interface,
		       firewall->zone ?: "default",
		       firewall->admits == ADMITS_UNKNOWN && geteuid() ?
			       ", whose rules only root can read" :
			       "");
	return true;
}

bool ufw_is_on(void)
{
	return same(line_after(file_text("/etc/ufw/ufw.conf"), "ENABLED="),
		    "yes");
}

static bool read_ufw(struct firewall *firewall, const char *interface)
{
	struct outcome status;
	const char *rule;

	if (!ufw_is_on())
		return false;
	firewall->kind = FIREWALL_UFW;
	firewall->description = "ufw is on, and only root can read its rules";
	status = capture(WORDS("ufw", "status", "verbose"), QUERY_SECONDS);
	if (status.status)
		return true;
	rule = line_after(status.output, format("Anywhere on %s ", interface));
	firewall->admits =
		starts_with(rule, "ALLOW IN") ||
				contains(status.output, "allow (incoming)") ?
			ADMITS_ALL :
			ADMITS_NOT;
	firewall->description =
		format("ufw has %s rule that allows %s",
		       firewall->admits == ADMITS_ALL ? "a" : "no", interface);
	return true;
}

struct firewall read_firewall(const char *interface)
{
	struct firewall firewall = {
		.description = "the firewall's rules cannot be read"
	};
	struct outcome chains;

	if (read_firewalld(&firewall, interface) ||
	    read_ufw(&firewall, interface) || geteuid())
		return firewall;
	chains = capture(WORDS("nft", "list", "chains"), QUERY_SECONDS);
	if (chains.status)
		return firewall;
	if (contains(chains.output, "hook input")) {
		firewall.kind = FIREWALL_NFTABLES;
		firewall.description =
			"nftables filters input by rules of its own";
	} else if (!*(file_text("/proc/net/ip_tables_names") ?: "")) {
		firewall.admits = ADMITS_ALL;
		firewall.description = "nothing filters input";
	}
	return firewall;
}
