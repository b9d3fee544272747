// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The steps of tbv up, down and trust on several hosts. A host that fails drops
 * out and the others go on. Every step can be taken again, so a second run finishes.
 */
#include "cmd/admin/admin.h"
#include "model/trust.h"
#include "util/options.h"

#include <unistd.h>

/* The answers become the agents' nodes. */
static void ask_standing(struct crew *crew, const char *key,
			 const struct list *words)
{
	json_object *order = new_order("standing");
	struct agent *agent;

	if (key)
		put_words(order, key, words->item);
	crew_ask_rest(crew, order);
	for_each_remaining(agent, crew) {
		const char *release = get_text(agent->answer, "release");

		agent->node = agent->answer;
		if (!same(release, TBV_VERSION))
			agent->failure = format(
				"it has tbv %s, and this host has " TBV_VERSION
				"; install the same on both",
				release ?: "of another release");
	}
}

static struct crew call_hosts(const struct cluster *cluster,
			      const struct list *sought)
{
	struct crew crew = new_crew(cluster);

	if (crew.count > MAX_TRUSTED)
		misuse("a cluster has at most %d members", MAX_TRUSTED);
	if (getenv("SUDO_USER") && !geteuid())
		notice("under sudo this uses root's SSH; without it, it uses yours, and calls sudo by itself");
	crew_start(&crew);
	ask_standing(&crew, "sought", sought);
	return crew;
}

static void run_on_rest(struct crew *crew, const char *const *words)
{
	struct agent *agent;

	for_each_remaining(agent, crew)
		send_command(agent, words);
	crew_collect(crew);
}

/* A step that ends a link would cut its own SSH. Gives whether all have another way. */
static bool leave_cables(struct crew *crew)
{
	struct agent *agent;
	bool all = true;

	for_each_remaining(agent, crew) {
		const char *cable = get_text(agent->node, "called_on_cable");
		const char *other = get_text(agent->node, "other_address");
		struct address checked;

		if (!cable)
			continue;
		if (other && parse_address(other, &checked)) {
			close_session(&agent->session, NULL);
			agent->remote.address = checked.text;
			agent->remote.takes_address = true;
			agent->remote.known_as = agent->remote.known_as ?:
							 read_host(cable);
			start_agent(agent);
			crew_send(agent, new_order("standing"));
			crew_collect(crew);
		}
		if (!agent->remote.takes_address || agent->failure) {
			agent->failure =
				"SSH reaches it only over the cables, which this would cut; run the command there, without --hosts";
			all = false;
		}
	}
	return all;
}

/* Hosts speak one wire version, so all reload or none. Gives why none does, or NULL. */
static const char *obstacle_to_reload(struct crew *crew)
{
	struct agent *agent;

	for_each_remaining(agent, crew) {
		struct list users = get_words(agent->node, "users");

		if (users.count)
			return format("%s uses the old one on %s; stop that",
				      list_join(&users, " and "),
				      agent->remote.host);
	}
	return leave_cables(crew) ?
		       NULL :
		       "a host has no other way in; reload it there";
}

/* Gives why a new module stays unloaded, or NULL. */
static const char *load_everywhere(struct crew *crew)
{
	const char *obstacle = NULL;
	struct agent *agent;
	bool stale = false;

	for_each_remaining(agent, crew)
		stale |= get_flag(agent->node, "is_stale");
	if (stale)
		obstacle = obstacle_to_reload(crew);
	for_each_remaining(agent, crew)
		send_command(agent,
			     !obstacle && get_flag(agent->node, "is_stale") ?
				     WORDS("load", "--again") :
				     WORDS("load"));
	crew_collect(crew);
	return obstacle;
}

static void check_identities(struct crew *crew)
{
	struct agent *agent, *other;

	for_each_remaining(agent, crew) {
		if (!get_text(agent->node, "line")) {
			agent->failure =
				"its module shows no key; run tbv doctor there";
			continue;
		}
		for_each_remaining(other, crew)
			if (other < agent && same(get_text(agent->node, "key"),
						  get_text(other->node, "key")))
				agent->failure = format(
					"it has the key of %s; if it is another host, run there: " NEW_KEY_COMMAND,
					other->remote.host);
	}
}

/* Gives the GUIDs of those that now admit each other. */
static struct list admit_each_other(struct crew *crew)
{
	struct agent *agent, *other;
	struct list guids = {};

	ask_standing(crew, NULL, NULL);
	check_identities(crew);
	for_each_remaining(agent, crew) {
		json_object *trust = get_value(agent->node, "trust");
		struct list words = {};

		list_add(&words, "admit");
		for_each_remaining(other, crew)
			if (other != agent)
				list_add(&words, get_text(other->node, "line"));
		list_add(&guids, get_text(agent->node, "guid") ?: "");
		/* A name that came from "all" may be one that SSH does not know. */
		remember_name(guids.item[guids.count - 1],
			      agent->remote.known_as ?: agent->remote.host);
		/* With no member, its tbv up would admit whoever is on the cables. */
		if (words.count > 1 ||
		    array_length(get_value(trust, "members")))
			send_command(agent, words.item);
		else
			agent->failure =
				"no other host is ready, so it has nobody to admit";
	}
	crew_collect(crew);
	return guids;
}

static void tell_of_links(struct crew *crew, const struct list *guids)
{
	struct list unnamed = {};
	struct agent *agent;
	json_object *host;

	ask_standing(crew, "awaited", guids);
	for_each_remaining(agent, crew) {
		json_object *trust = get_value(agent->node, "trust");
		struct list unlinked = get_words(agent->node, "unlinked");

		if (unlinked.count)
			notice("%s has no link to %s yet; see to the cables, and then tbv doctor --hosts all",
			       agent->remote.host, list_join(&unlinked, ", "));
		for_each_item(host, get_value(trust, "members"))
			if (!list_has(guids, get_text(host, "guid")))
				list_add_once(&unnamed,
					      get_text(host, "name") ?:
						      get_text(host, "guid"));
	}
	if (unnamed.count)
		notice("these were members before, and stay: %s; tbv trust --hosts all --forget NAME removes one",
		       list_join(&unnamed, ", "));
}

int cluster_up(const struct cluster *cluster, struct list words, bool dry_run)
{
	struct crew crew = call_hosts(cluster, &(struct list){});
	bool by_name = !dry_run && !list_has(&words, "--open");
	const char *obstacle = NULL;
	struct list guids = {};
	int status;

	if (dry_run)
		list_add(&words, "--dry-run");
	else
		gain_root(&crew);
	if (by_name) {
		obstacle = load_everywhere(&crew);
		guids = admit_each_other(&crew);
	}
	run_on_rest(&crew, words.item);
	if (by_name)
		tell_of_links(&crew, &guids);
	status = crew_conclude(&crew);
	if (obstacle)
		die("the new module is not loaded, since %s, and run this again",
		    obstacle);
	return status;
}

int cluster_down(const struct cluster *cluster, bool dry_run)
{
	struct crew crew = call_hosts(cluster, &(struct list){});

	if (!dry_run) {
		leave_cables(&crew);
		gain_root(&crew);
	}
	run_on_rest(&crew, WORDS("down", dry_run ? "--dry-run" : NULL));
	return crew_conclude(&crew);
}

static json_object *found_by(const struct agent *agent, const char *typed)
{
	return get_value(get_value(agent->node, "found"), typed);
}

/* Only its neighbours see a waiting host, and the others take their word. */
static const char *line_of_newcomer(struct crew *crew, const char *typed)
{
	struct list lines = {};
	struct agent *agent;

	for_each_remaining(agent, crew)
		list_add_once(&lines, get_text(found_by(agent, typed), "line"));
	if (lines.count > 1)
		crew_fail(
			crew, EXIT_FINDING,
			"'%s' is not the same host to all; give its fingerprint",
			typed);
	if (!lines.count)
		crew_fail(
			crew, EXIT_FINDING,
			"no host '%s' is waiting under that name; tbv trust --hosts all lists those that are",
			typed);
	return lines.item[0];
}

static void forget_everywhere(struct crew *crew, const char *typed)
{
	struct agent *agent;
	bool is_listed = false;

	for_each_remaining(agent, crew) {
		if (!get_flag(found_by(agent, typed), "is_listed"))
			continue;
		is_listed = true;
		send_command(agent, WORDS("trust", "--forget", typed));
	}
	crew_collect(crew);
	if (!is_listed)
		crew_fail(crew, EXIT_FINDING,
			  "'%s' is not a member of any host that answers",
			  typed);
}

int cluster_trust(const struct cluster *cluster, const struct list *admitted,
		  const struct list *forgotten)
{
	struct list sought = {}, lines = {};
	struct agent *agent;
	struct crew crew;

	list_extend(&sought, admitted->item);
	list_extend(&sought, forgotten->item);
	crew = call_hosts(cluster, &sought);
	for (size_t i = 0; i < admitted->count; i++)
		list_add(&lines, line_of_newcomer(&crew, admitted->item[i]));
	if (forgotten->count)
		leave_cables(&crew);
	gain_root(&crew);
	for (size_t i = 0; i < forgotten->count; i++)
		forget_everywhere(&crew, forgotten->item[i]);
	for_each_remaining(agent, &crew) {
		struct list words = {};

		list_add(&words, "admit");
		for (size_t i = 0; i < lines.count; i++)
			if (!same(lines.item[i], get_text(agent->node, "line")))
				list_add(&words, lines.item[i]);
		if (words.count > 1)
			send_command(agent, words.item);
	}
	crew_collect(&crew);
	return crew_conclude(&crew);
}
