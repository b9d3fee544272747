// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tbv doctor --hosts: what all hosts share, and then what differs. */
#include "cmd/doctor/doctor.h"

#include "cmd/cluster/cluster.h"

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

static void compare_hosts(json_object *hosts)
{
	struct list addresses = values_of(hosts, "address");
	const struct shared_fact more[] = {
		{ "mtu", hosts_with(hosts, "kind", "usb4").count ? WARN : FAIL,
		  "give every host the same" },
		{ "kernel", WARN,
		  "that works, but look here first if one is slower" },
		{ "gpus", WARN,
		  "a job uses only as many as the host with the fewest has" },
	};
	bool agree = true;

	for (const struct shared_fact *at = shared_facts; at->key; at++)
		agree &= compare_fact(hosts, at);
	for (size_t i = 0; i < ARRAY_SIZE(more); i++)
		agree &= compare_fact(hosts, &more[i]);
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

static void check_answers(const struct cluster *cluster, json_object *hosts)
{
	json_object *host;

	for_each_item(host, hosts) {
		const char *name = get_text(host, "host");

		if (has_host(&cluster->hosts.missing, name)) {
			finding(FAIL, "members",
				"%s cannot be reached over the cables", name);
			fix("start it and check its cables; " FORGET_ADVICE,
			    NULL);
		}
		if (get_text(host, "error")) {
			finding(FAIL, "ssh", "%s: %s", name,
				get_text(host, "error"));
			fix("see why",
			    format("tbv doctor --peer %s", shell_word(name)));
		}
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

int cluster_doctor(const struct cluster *cluster, const char *const *options,
		   bool quiet, bool json)
{
	json_object *report = new_object(), *hosts = put_array(report, "hosts");
	struct list words = {}, unwell = {};
	enum level least = quiet ? WARN : PASS;
	json_object *host;
	bool ok;

	list_extend(&words, WORDS("doctor", "--json"));
	list_extend(&words, options);
	survey(cluster, words.item, "doctor", hosts);
	sort_findings(report);
	collect_findings(put_array(report, "checks"));
	check_answers(cluster, hosts);
	compare_hosts(hosts);
	for_each_item(host, hosts)
		if (!get_flag(get_value(host, "doctor"), "ok"))
			list_add(&unwell, get_text(host, "host"));
	ok = !unwell.count && !count_level(FAIL);
	put_flag(report, "ok", ok);
	if (json) {
		puts(json_text(report));
		return ok ? EXIT_SUCCESS : EXIT_FINDING;
	}
	print_group(get_value(report, "shared"),
		    "On every host that answers:", least, false);
	print_group(get_value(report, "differing"),
		    "On some hosts:", quiet ? WARN : UNKNOWN, true);
	print_group(get_value(report, "checks"), "Between the hosts:", least,
		    false);
	printf("%zu of %s passed", array_length(hosts) - unwell.count,
	       plural((long long)array_length(hosts), "host"));
	if (unwell.count)
		printf("; not %s", list_join(&unwell, ", "));
	puts(count_level(FAIL) ? "; checks between the hosts failed" : "");
	return ok ? EXIT_SUCCESS : EXIT_FINDING;
}
