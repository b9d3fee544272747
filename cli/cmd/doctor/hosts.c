// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tbv doctor --hosts: what all hosts share, and then what differs. */
#include "cmd/doctor/doctor.h"
#include "model/host.h"
#include "model/ports.h"

/* What hosts must have in common, under its key in describe_node(). */
struct shared_fact {
	const char *key;
	enum level level;
	const char *advice;
};

static const struct shared_fact shared_facts[] = {
	{ "link_layer", FAIL,
	  "set the ports alike: mlxconfig -d DEVICE set LINK_TYPE_P1=1 for InfiniBand or 2 for Ethernet, and reboot" },
	{ "kind", FAIL,
	  "choose the same kind of device on each with --device" },
	{ "gid_type", FAIL,
	  "give each port an address, and run tbv doctor on each host" },
	{ "gid_index", WARN,
	  "that works, as tbv env and the launches give each host its own; never set one NCCL_IB_GID_INDEX for all" },
	{ "gbps", WARN, "run tbv doctor on the slower one" },
	{ "libibverbs", WARN,
	  "install the same rdma-core, or run one container image on each" },
	{ "tbv", WARN, "install the same release on each" },
	{ "kernel", WARN, "that works, but look here first if one is slower" },
	{ "gpus", WARN,
	  "a job uses only as many as the host with the fewest has" },
};

static json_object *node_of(json_object *host)
{
	return get_value(get_value(host, "doctor"), "node");
}

static const char *fact(json_object *host, const char *key)
{
	return plain(json_object_get_string(get_value(node_of(host), key)) ?:
			     "unknown");
}

static struct list hosts_with(json_object *hosts, const char *key,
			      const char *value)
{
	struct list names = {};
	json_object *host;

	for_each_item(host, hosts)
		if (node_of(host) && same(fact(host, key), value))
			list_add(&names, get_text(host, "host"));
	return names;
}

static struct list values_of(json_object *hosts, const char *key)
{
	struct list values = {};
	json_object *host;

	for_each_item(host, hosts)
		if (node_of(host))
			list_add_once(&values, fact(host, key));
	return values;
}

static bool compare_fact(json_object *hosts, const struct shared_fact *shared)
{
	struct list values = values_of(hosts, shared->key), groups = {};

	for (size_t i = 0; i < values.count; i++) {
		struct list names =
			hosts_with(hosts, shared->key, values.item[i]);

		list_add(&groups, format("%s on %s", values.item[i],
					 list_join(&names, ", ")));
	}
	if (groups.count < 2)
		return true;
	finding(shared->level, "agreement", "%s is %s", shared->key,
		list_join(&groups, "; "));
	fix(shared->advice, NULL);
	return false;
}

static bool compare_mtus(json_object *hosts)
{
	bool rdma_follows =
		!hosts_with(hosts, "kind", "usb4").count &&
		!hosts_with(hosts, "link_layer", "InfiniBand").count;
	const struct shared_fact mtu = { "mtu", rdma_follows ? FAIL : WARN,
					 "give every host the same" };
	json_object *host, *lowest = NULL;
	const char *name, *command;
	long long highest = 0;

	if (compare_fact(hosts, &mtu))
		return true;
	for_each_item(host, hosts) {
		long long own = get_whole(node_of(host), "mtu");

		if (own > 0 &&
		    (!lowest || own < get_whole(node_of(lowest), "mtu")))
			lowest = host;
		highest = own > highest ? own : highest;
	}
	if (!lowest)
		return false;
	name = get_text(lowest, "host");
	command = format("ip link set dev %s mtu %lld",
			 shell_word(fact(lowest, "interface")), highest);
	fix(format("raise it on %s", name),
	    is_this_host(name) ? as_root(command) :
				 shell_line(WORDS("ssh", "-t", name,
						  format("sudo %s", command))));
	return false;
}

static void compare_hosts(json_object *hosts)
{
	struct list addresses = values_of(hosts, "address");
	bool agree = compare_mtus(hosts);

	for (size_t i = 0; i < ARRAY_SIZE(shared_facts); i++)
		agree &= compare_fact(hosts, &shared_facts[i]);
	for (size_t i = 0; i < addresses.count; i++) {
		struct list names =
			hosts_with(hosts, "address", addresses.item[i]);

		if (names.count < 2 || same(addresses.item[i], "unknown"))
			continue;
		agree = !finding(FAIL, "agreement",
				 "%s all have the address %s",
				 list_join(&names, ", "), addresses.item[i]);
		fix("give each its own", NULL);
	}
	if (agree)
		finding(PASS, "agreement",
			"the hosts that answer have the same MTU, link layer, rate and versions");
}

static json_object *add_node(json_object *hosts, const char *name)
{
	json_object *host = append_object(hosts);

	put_text(host, "host", name);
	return put_object(host, "doctor");
}

void check_peer(const struct device *device, const struct remote *peer)
{
	json_object *hosts = new_array(), *theirs = check_way(device, peer);

	if (!theirs)
		return;
	describe_node(put_object(add_node(hosts, host_name()), "node"), device);
	put_shared(add_node(hosts, peer->host), "node", theirs);
	compare_hosts(hosts);
}

/* The ways start here. With several ports, each may lead to another host. */
static const struct device *own_port(json_object *hosts)
{
	json_object *host;

	for_each_item(host, hosts) {
		struct list ports = get_words(node_of(host), "ports");

		if (is_this_host(get_text(host, "host")) && ports.count == 1)
			return find_device(ports.item[0]);
	}
	return NULL;
}

static void check_answers(const struct cluster *cluster, json_object *hosts)
{
	const struct device *device = own_port(hosts);

	for (size_t i = 0; i < array_length(hosts); i++) {
		json_object *host = json_object_array_get_idx(hosts, i);
		struct remote remote =
			remote_at(cluster, cluster->hosts.names.item[i]);
		const char *name = get_text(host, "host");
		bool is_missing = has_host(&cluster->hosts.missing, name);

		if (is_missing) {
			finding(FAIL, "members",
				"%s cannot be reached over the cables", name);
			advise_on_absence(name);
		}
		if (get_text(host, "error"))
			explain_silence(&remote, get_text(host, "error"));
		else if (device && !is_missing && !is_this_host(name))
			check_way(device, &remote);
	}
}

/* Passes name each host's own addresses and cables, which tells nothing here. */
static const char *identity_of(json_object *check)
{
	const char *status = get_text(check, "status") ?: "";

	return format("%s %s %s", status, get_text(check, "check") ?: "",
		      same(status, "pass")    ? "" :
		      get_text(check, "seen") ?:
						"");
}

static void merge_finding(json_object *merged, json_object *check,
			  const char *host)
{
	json_object *found = get_value(merged, identity_of(check));
	struct list names;

	if (!found) {
		found = put_object(merged, identity_of(check));
		json_object_object_foreach(check, key, value)
			put_shared(found, key, value);
	} else if (!same(get_text(found, "seen"), get_text(check, "seen"))) {
		put_text(found, "seen", "in order");
	}
	names = get_words(found, "hosts");
	list_add_once(&names, host);
	put_words(found, "hosts", names.item);
}

static void sort_findings(json_object *report)
{
	json_object *hosts = get_value(report, "hosts"), *host;
	json_object *shared = put_array(report, "shared");
	json_object *differing = put_array(report, "differing");
	json_object *merged = new_object();
	size_t answers = 0;

	for_each_item(host, hosts) {
		json_object *checks =
			get_value(get_value(host, "doctor"), "checks");

		answers += !!checks;
		for (size_t i = 0; i < array_length(checks); i++)
			if (get_text(json_object_array_get_idx(checks, i),
				     "check"))
				merge_finding(merged,
					      json_object_array_get_idx(checks,
									i),
					      get_text(host, "host"));
	}
	json_object_object_foreach(merged, identity, check) {
		(void)identity;
		append_shared(get_words(check, "hosts").count == answers ?
				      shared :
				      differing,
			      check);
	}
}

static void print_group(json_object *checks, const char *heading,
			enum level least, bool with_hosts)
{
	json_object *check;

	for (enum level level = least; level <= FAIL; level++) {
		for_each_item(check, checks) {
			struct list names = get_words(check, "hosts");
			const char *prefix =
				format("[%s] ", list_join(&names, ","));

			if (finding_level(check) != level)
				continue;
			if (heading)
				puts(paint(BOLD, heading));
			heading = NULL;
			print_finding(check,
				      with_hosts ? paint(CYAN, prefix) : "");
		}
	}
}

int cluster_doctor(const struct cluster *cluster, const struct list *devices,
		   const struct list *ignored, bool quiet, bool json)
{
	json_object *report = new_object(), *hosts = put_array(report, "hosts");
	struct list words = {}, answering = {}, unwell = {};
	enum level least = quiet ? WARN : PASS;
	json_object *host;
	bool ok;

	list_extend(&words, WORDS("doctor", "--json"));
	list_add_items(&words, "--device", devices);
	list_add_items(&words, "--ignore", ignored);
	survey(cluster, words.item, "doctor", hosts);
	sort_findings(report);
	collect_findings(put_array(report, "checks"));
	check_answers(cluster, hosts);
	compare_hosts(hosts);
	for_each_item(host, hosts) {
		if (get_value(host, "doctor"))
			list_add(&answering, get_text(host, "host"));
		if (!get_flag(get_value(host, "doctor"), "ok"))
			list_add(&unwell, get_text(host, "host"));
	}
	ok = !unwell.count && !count_level(FAIL);
	put_flag(report, "ok", ok);
	if (json) {
		puts(json_text(report));
		return ok ? EXIT_SUCCESS : EXIT_FINDING;
	}
	print_group(get_value(report, "shared"),
		    answering.count == array_length(hosts) ?
			    "On every host:" :
			    format("On %s:", list_join(&answering, ", ")),
		    least, false);
	print_group(get_value(report, "differing"),
		    "On some hosts:", quiet ? WARN : UNKNOWN, true);
	print_group(get_value(report, "checks"), "Between the hosts:", least,
		    false);
	printf("%zu of %s passed", array_length(hosts) - unwell.count,
	       plural((long long)array_length(hosts), "host"));
	if (unwell.count)
		printf("; %s did not", list_join(&unwell, ", "));
	puts(count_level(FAIL) ? "; checks between the hosts failed" : "");
	return ok ? EXIT_SUCCESS : EXIT_FINDING;
}
