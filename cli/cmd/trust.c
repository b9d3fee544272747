// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tbv trust: lists, admits and forgets members. */
#include "setup/trust.h"

#include "cmd/commands.h"
#include "model/hosts.h"
#include "model/members.h"
#include "setup/undo.h"
#include "util/files.h"
#include "util/options.h"

#include <unistd.h>

static bool has_fingerprint(const struct identity *host, const char *typed)
{
	return alike(fingerprint(host->key), typed) || alike(host->key, typed);
}

static bool is_called(const struct identity *host, const char *typed)
{
	struct list groups = split(typed, ":");

	return has_fingerprint(host, typed) ||
	       alike(host->guid, list_join(&groups, "")) ||
	       (host->name && same_host(host->name, typed));
}

static void refuse_twins(const char *typed, const struct identity *a,
			 const struct identity *b)
{
	die("'%s' could be %s or %s; give one of those", plain(typed),
	    fingerprint(a->key) ?: a->guid, fingerprint(b->key) ?: b->guid);
}

static const struct identity *find_member(const struct membership *membership,
					  const char *typed)
{
	const struct identity *found = NULL;

	for (size_t i = 0; i < membership->member_count; i++) {
		if (!is_called(&membership->member[i], typed))
			continue;
		if (found)
			refuse_twins(typed, found, &membership->member[i]);
		found = &membership->member[i];
	}
	return found;
}

static const struct refusal *find_waiting(const char *typed)
{
	struct refusals all = read_refusals();
	const struct refusal *found = NULL;

	for (size_t i = 0; i < all.count; i++) {
		if (!all.item[i].ours || !is_called(&all.item[i].host, typed))
			continue;
		if (found)
			refuse_twins(typed, &found->host, &all.item[i].host);
		found = &all.item[i];
	}
	return found;
}

static void admit(const char *typed)
{
	struct membership membership = read_membership();
	const struct refusal *waiting = find_waiting(typed);
	const struct identity *host;

	if (!waiting) {
		host = find_member(&membership, typed);
		if (!host)
			die("no host '%s' is waiting; plug it in and run tbv up there. tbv trust lists those that are",
			    plain(typed));
		printf("%s is a member already.\n", title_of(host));
		return;
	}
	host = &waiting->host;
	if (!same(waiting->standing, "stranger") &&
	    !has_fingerprint(host, typed))
		die("%s; %s: %s", waiting->seen, waiting->advice,
		    waiting->command);
	admit_member(host);
	printf("Admitted %s, %s.\n", title_of(host),
	       fingerprint(host->key) ?:
		       "by its GUID alone until tbv up has run there");
}

static void forget(const char *typed, json_object *state)
{
	struct membership membership = read_membership();
	const struct identity *host = find_member(&membership, typed);

	if (!host)
		die("'%s' is not a member; tbv trust lists them", plain(typed));
	expel_member(host);
	printf("%s is no longer a member.\n", title_of(host));
	if (host->name)
		miss_no_longer(state, host->name);
	save_changes();
}

static void change_trust(const struct list *admitted,
			 const struct list *forgotten)
{
	const char *problem;
	json_object *state;

	if (geteuid())
		die("this needs root; try sudo");
	state = open_changes(false);
	problem = sync_trust();
	if (problem)
		die("%s", problem);
	if (!read_membership().closed)
		die("this host admits any other; sudo tbv up --trust closes its membership");
	for (size_t i = 0; i < forgotten->count; i++)
		forget(forgotten->item[i], state);
	for (size_t i = 0; i < admitted->count; i++)
		admit(admitted->item[i]);
}

static void print_trust(json_object *trust)
{
	printf("This host is %s.\n",
	       get_text(trust, "fingerprint") ?:
		       "without its key; sudo tbv up loads that");
	puts(get_flag(trust, "closed") ?
		     "It admits only its members." :
		     "It admits any host; sudo tbv up --trust closes its membership.");
	print_members(trust);
	print_refusals(trust);
}

int trust_main(int argc, char **argv)
{
	struct list admitted, forgotten = {};
	json_object *trust = new_object();
	bool json = false;
	const struct option_spec options[] = {
		LIST("forget", "HOST,...", &forgotten,
		     "remove these members, and end their links at once"),
		JSON_FLAG(&json),
		{},
	};

	admitted = parse_options(argc, argv, options).own;
	if (json && (admitted.count || forgotten.count))
		misuse("--json is for the list, and takes no host");
	if (!file_exists(TRUST_FOLDER))
		die("%s; run sudo tbv up",
		    module_is_loaded() ?
			    "an older module is loaded, which admits any host; unload it" :
			    "the module is not loaded");
	if (admitted.count || forgotten.count) {
		admitted = list_items(&admitted);
		forgotten = list_items(&forgotten);
		if (!admitted.count && !forgotten.count)
			misuse("a host's name is empty");
		change_trust(&admitted, &forgotten);
		return EXIT_SUCCESS;
	}
	describe_trust(trust);
	if (json)
		puts(json_text(trust));
	else
		print_trust(trust);
	return EXIT_SUCCESS;
}

/* udev runs this when the module has loaded, or has changed its members. */
int sync_trust_main(int argc, char **argv)
{
	const char *problem;

	parse_options(argc, argv, (const struct option_spec[]){ {} });
	if (!system_is_live())
		die("TBV_SYSROOT is set, so tbv changes nothing");
	problem = sync_trust();
	if (problem)
		die("%s", problem);
	return EXIT_SUCCESS;
}
