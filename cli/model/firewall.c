// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Asks firewalld, ufw or nftables whether an interface is open. */
#include "model/firewall.h"

#include "model/fabric.h"
#include "util/files.h"
#include "util/process.h"

#include <unistd.h>

#define QUERY_SECONDS 60
#define FIREWALLD_NOT_AUTHORIZED 253

/* Gives whether @sources, which are subnets or single addresses, take in the link's hosts. */
static enum admission sources_admit(const struct list *sources,
				    const char *interface)
{
	const struct address *own = own_address(interface_address(interface));
	struct list peers, admitted = {};
	struct address source, peer;
	bool some = false;

	if (!own)
		return ADMITS_NOT;
	peers = peer_addresses(own);
	for (size_t i = 0; i < sources->count; i++) {
		if (!parse_address(sources->item[i], &source))
			continue;
		if (subnet_holds(&source, own))
			return ADMITS_ALL;
		some |= subnets_overlap(&source, own);
		for (size_t j = 0; j < peers.count; j++)
			if (parse_address(peers.item[j], &peer) &&
			    subnet_holds(&source, &peer))
				list_add_once(&admitted, peers.item[j]);
	}
	if (peers.count)
		return admitted.count == peers.count ? ADMITS_ALL : ADMITS_NOT;
	return some ? ADMITS_UNKNOWN : ADMITS_NOT;
}

/* Those of the rich rules that name no port or service. */
static struct list accepted_sources(const char *rules)
{
	struct list lines = split(rules, "\n"), sources = {};

	for (size_t i = 0; i < lines.count; i++) {
		struct list words =
			split(after(lines.item[i], " source address="), "\" ");

		if (words.count == 2 && same(words.item[1], "accept"))
			list_add(&sources, words.item[0]);
	}
	return sources;
}

static enum admission zone_admits(const char *zone, const char *interface)
{
	struct list query = {}, sources;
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
	sources = accepted_sources(rules.output);
	return sources_admit(&sources, interface);
}

/* A packet's source picks its zone before its interface does. */
static const char *zone_of_sources(const char *interface)
{
	struct outcome zones = capture(
		WORDS("firewall-cmd", "--get-active-zones"), QUERY_SECONDS);
	struct list lines = split(zones.output, "\n");
	const char *zone = NULL;

	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.item[i];
		struct list sources = split(after(line, "  sources:"), " ");

		if (*line != ' ')
			zone = format("%.*s", (int)strcspn(line, " "), line);
		if (sources.count &&
		    sources_admit(&sources, interface) == ADMITS_ALL)
			return zone;
	}
	return NULL;
}

static bool read_firewalld(struct firewall *firewall, const char *interface)
{
	const char *by_source;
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
	by_source = zone_of_sources(interface);
	firewall->admits = zone_admits(by_source ?: firewall->zone, interface);
	firewall->description =
		format("firewalld has %s%s in the %s zone%s",
		       by_source ? "the hosts on " : "", interface,
		       by_source	      ?:
			       firewall->zone ?:
						"default",
		       firewall->admits == ADMITS_UNKNOWN && geteuid() ?
			       ", whose rules only root can read" :
			       "");
	return true;
}

static bool ufw_is_on(void)
{
	return same(line_after(file_text("/etc/ufw/ufw.conf"), "ENABLED="),
		    "yes");
}

/* For a rule's "ADDRESS [PORTS] [on INTERFACE]". With ports, it is not enough for a job. */
static bool is_for_all_ports(const char *to, const char *interface)
{
	const char *ours = interface_address(interface);
	struct list words = split(to, " ");
	struct address subnet, own;

	if (words.count != 1 &&
	    (words.count != 3 || !same(words.item[1], "on") ||
	     !same(words.item[2], interface)))
		return false;
	return same(words.item[0], "Anywhere") ||
	       (ours && parse_address(ours, &own) &&
		parse_address(words.item[0], &subnet) &&
		subnet_holds(&subnet, &own));
}

/* Each rule is "TO ACTION IN FROM # COMMENT", and the first that fits a packet counts. */
static enum admission ufw_admits(const char *status, const char *interface)
{
	struct list lines = split(status, "\n"), allowed = {};

	for (size_t i = 0; i < lines.count; i++) {
		char *rule = format("%.*s", (int)strcspn(lines.item[i], "#"),
				    lines.item[i]);
		char *direction = strstr(rule, " IN "), *action;
		struct list from;

		if (!direction)
			continue;
		*direction = '\0';
		from = split(direction + strlen(" IN "), " ");
		action = strrchr(rule, ' ');
		if (!action || from.count != 1)
			continue;
		*action++ = '\0';
		if (!is_for_all_ports(rule, interface))
			continue;
		if (same(action, "ALLOW") && same(from.item[0], "Anywhere"))
			return ADMITS_ALL;
		if (same(action, "ALLOW"))
			list_add(&allowed, from.item[0]);
		else if (same(from.item[0], "Anywhere") ||
			 sources_admit(&from, interface) == ADMITS_ALL)
			return sources_admit(&allowed, interface);
	}
	return contains(status, "allow (incoming)") ?
		       ADMITS_ALL :
		       sources_admit(&allowed, interface);
}

static bool read_ufw(struct firewall *firewall, const char *interface)
{
	struct outcome status;

	if (!ufw_is_on())
		return false;
	firewall->kind = FIREWALL_UFW;
	firewall->description = "ufw is on, and only root can read its rules";
	status = capture(WORDS("ufw", "status", "verbose"), QUERY_SECONDS);
	if (status.status)
		return true;
	firewall->admits = ufw_admits(status.output, interface);
	firewall->description = format(
		"ufw has %s rule that allows %s%s",
		firewall->admits == ADMITS_NOT ? "no" : "a",
		firewall->admits == ADMITS_UNKNOWN ? "some hosts on " : "",
		interface);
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
