// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes the FRR configuration of one switch. */
#include "cmd/plan/frr.h"

/* Private numbers. Spines share one, which keeps paths from going up twice (RFC 7938). */
#define SPINE_AS 65000
#define FIRST_LEAF_AS 65101

struct list switch_names(const struct clos *clos)
{
	struct list names = {};

	for (long i = 1; i <= clos->leaves; i++)
		list_add(&names, format("leaf%ld", i));
	for (long i = 1; i <= clos->spines; i++)
		list_add(&names, format("spine%ld", i));
	return names;
}

static void add_bgp(struct list *lines, long as, const char *id,
		    long first_port, long ports, const char *subnet)
{
	list_extend(lines, WORDS(format("router bgp %ld", as),
				 format(" bgp router-id %s", id),
				 " bgp bestpath as-path multipath-relax",
				 " neighbor fabric peer-group",
				 " neighbor fabric remote-as external"));
	for (long port = first_port; port < first_port + ports; port++)
		list_add(lines,
			 format(" neighbor swp%ld interface peer-group fabric",
				port));
	list_extend(lines, WORDS(" address-family ipv4 unicast",
				 format("  network %s/32", id)));
	if (subnet)
		list_add(lines, format("  network %s", subnet));
	list_extend(lines, WORDS("  maximum-paths 64", " exit-address-family",
				 "exit", ""));
}

static void add_interface(struct list *lines, const char *name,
			  const char *address)
{
	list_extend(lines,
		    WORDS(format("interface %s", name),
			  format(" ip address %s", address), "exit", "!"));
}

const char *frr_config(const struct clos *clos, long index)
{
	bool leaf = index < clos->leaves;
	long number = 1 + (leaf ? index : index - clos->leaves);
	const char *id = format("10.0.%d.%ld", leaf ? 1 : 0, number);
	struct list lines = {};

	/* These defaults exchange routes without a policy, and shorten the timers. */
	list_extend(&lines, WORDS("frr defaults datacenter",
				  format("hostname %s%ld",
					 leaf ? "leaf" : "spine", number),
				  "!"));
	add_interface(&lines, "lo", format("%s/32", id));
	if (leaf) {
		list_add(
			&lines,
			format("! Bridge the nodes' ports, swp1 to swp%ld, as vlan10.",
			       clos->nodes_per_leaf));
		add_interface(&lines, "vlan10",
			      format("10.1.%ld.254/24", number));
		add_bgp(&lines, FIRST_LEAF_AS + index, id,
			clos->nodes_per_leaf + 1, clos->spines * clos->links,
			format("10.1.%ld.0/24", number));
	} else {
		add_bgp(&lines, SPINE_AS, id, 1, clos->leaves * clos->links,
			NULL);
	}
	return list_join(&lines, "\n");
}
