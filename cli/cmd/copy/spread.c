// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Leads a copy. Each host takes the cargo from a neighbour that has all of it, so
 * no byte crosses a cable twice, and a host that fails is passed by.
 */
#include "cmd/copy/copy.h"
#include "model/places.h"
#include "util/token.h"

#include <unistd.h>

#define ENTRIES_BYTES (256 * KIB)
#define REPORT_SECONDS 10

enum stage {
	STAGE_WAITING,
	STAGE_FETCHING,
	STAGE_WHOLE,
	/* It needs nothing, and has nothing to give. */
	STAGE_APART,
};

struct hop {
	enum stage stage;
	/* Its answers to "cargo", and to "offer cargo" once it has been asked. */
	json_object *place, *offer;
	long long lacking, received;
	double began;
};

struct spread {
	struct crew *crew;
	const struct cargo *cargo;
	/* One for each agent. */
	struct hop *hop;
	const char *token;
	double reported;
};

struct crew call_for_copy(const struct cluster *cluster)
{
	struct cluster all = *cluster;
	const struct list *named = &cluster->hosts.names;
	struct crew crew;

	all.always_ssh = false;
	all.hosts.names = (struct list){};
	list_add(&all.hosts.names, host_name());
	for (size_t i = 0; i < named->count; i++)
		if (!remote_at(&all, named->item[i]).local)
			list_add(&all.hosts.names, named->item[i]);
	crew = new_crew(&all);
	crew_start(&crew);
	return crew;
}

static struct hop *hop_of(const struct spread *spread,
			  const struct agent *agent)
{
	return &spread->hop[agent - spread->crew->agent];
}

static void ask_waiting(struct spread *spread, json_object *order)
{
	struct agent *agent;

	for_each_remaining(agent, spread->crew)
		if (hop_of(spread, agent)->stage == STAGE_WAITING)
			crew_send(agent, order);
	crew_collect(spread->crew);
}

static void announce_cargo(struct spread *spread)
{
	const struct cargo *cargo = spread->cargo;
	json_object *order = new_order("cargo");
	struct agent *agent;

	put_words(order, "folder", WORDS(cargo->folder));
	if (cargo->follows_home)
		put_words(order, "within_home",
			  WORDS(within_home(cargo->folder)));
	put_flag(order, "is_from_hub", cargo->is_from_hub);
	put_flag(order, "only_adds", cargo->only_adds);
	put_flag(order, "compares_contents", cargo->compares_contents);
	put_text(order, "image", cargo->image);
	crew_ask_rest(spread->crew, order);
	for_each_remaining(agent, spread->crew) {
		struct hop *hop = hop_of(spread, agent);

		hop->place = agent->answer;
		if (agent == spread->crew->agent)
			hop->stage = STAGE_WHOLE;
		else if (cargo->image && has_image(agent, cargo))
			hop->stage = STAGE_APART;
	}
}

/* Gives the size of the cargo. */
static long long send_entries(struct spread *spread)
{
	const struct entry *at = list_cargo(spread->cargo);
	long long total = 0;

	while (at) {
		json_object *order = new_order("cargo entries");
		struct list words = {};

		for (size_t size = 0; at && size < ENTRIES_BYTES;
		     at = at->next) {
			const char *numbers = format("%c%o %lld %lld", at->kind,
						     at->mode, at->size,
						     at->time);

			list_extend(&words,
				    WORDS(numbers, at->path, at->target));
			size += strlen(numbers) + strlen(at->path) +
				strlen(at->target);
			total += at->kind == ENTRY_FILE ? at->size : 0;
		}
		put_words(order, "entries", words.item);
		ask_waiting(spread, order);
	}
	return total;
}

static const char *lack_of_rsync(const struct hop *hop)
{
	const char *install = get_text(hop->place, "install");

	if (get_flag(hop->place, "has_rsync"))
		return NULL;
	return format("rsync is not installed%s%s",
		      install ? "; run there: " : "", install ?: "");
}

/* The command may be typed on a laptop, while the files are on a host of the cluster too. */
static const char *obstacle_to_giving(const struct hop *hop)
{
	return get_flag(hop->place, "is_on_network") ?
		       lack_of_rsync(hop) :
		       "it has no RDMA port with an address, so it cannot give the files; run tbv up, or first bring them to one of the hosts";
}

static void weigh(struct spread *spread, long long total)
{
	json_object *order = new_order("weigh cargo");
	struct agent *agent;

	put_whole(order, "bytes", total);
	ask_waiting(spread, order);
	for_each_remaining(agent, spread->crew) {
		struct hop *hop = hop_of(spread, agent);

		if (hop->stage != STAGE_WAITING)
			continue;
		hop->lacking = get_whole(agent->answer, "bytes");
		if (get_flag(agent->answer, "is_whole"))
			hop->stage = STAGE_WHOLE;
		else
			agent->failure = lack_of_rsync(hop);
	}
}

/* Cards have a switch between them, or only each other. */
static bool are_neighbours(const struct hop *a, const struct hop *b)
{
	struct list neighbours = get_words(a->place, "neighbours");

	return !get_text(a->place, "guid") ||
	       list_has(&neighbours, get_text(b->place, "guid"));
}

static struct agent *neighbour_with_cargo(struct spread *spread,
					  const struct hop *wanting)
{
	struct agent *agent;

	for_each_remaining(agent, spread->crew) {
		const struct hop *hop = hop_of(spread, agent);

		if (hop->stage == STAGE_WHOLE && !obstacle_to_giving(hop) &&
		    are_neighbours(wanting, hop))
			return agent;
	}
	return NULL;
}

static void end_progress_line(void)
{
	if (isatty(STDOUT_FILENO))
		fputs("\r\033[K", stdout);
}

/* Gives whether @giver serves the cargo now. */
static bool have_offer(struct spread *spread, struct agent *giver)
{
	struct hop *hop = hop_of(spread, giver);
	json_object *order = new_order("offer cargo");

	giver->failure = giver->failure ?: obstacle_to_giving(hop);
	if (!hop->offer && !giver->failure) {
		put_text(order, "token", spread->token);
		crew_send(giver, order);
		crew_collect(spread->crew);
		hop->offer = giver->answer;
	}
	return !giver->failure;
}

static void start_hop(struct spread *spread, struct agent *taker,
		      struct agent *giver)
{
	json_object *order = new_order("fetch cargo");
	struct hop *hop = hop_of(spread, taker);
	json_object *offer = hop_of(spread, giver)->offer;

	end_progress_line();
	printf("%s takes %s of %s from %s\n", host_label(taker),
	       byte_size((double)hop->lacking), plain(spread->cargo->title),
	       giver->remote.host);
	fflush(stdout);
	put_text(order, "token", spread->token);
	put_text(order, "host", giver->remote.host);
	put_shared(order, "address", get_value(offer, "address"));
	put_shared(order, "port", get_value(offer, "port"));
	hop->stage = STAGE_FETCHING;
	hop->began = now();
	crew_send(taker, order);
	crew_collect(spread->crew);
}

static struct agent *first_in(struct spread *spread, enum stage stage)
{
	struct agent *agent;

	for_each_remaining(agent, spread->crew)
		if (hop_of(spread, agent)->stage == stage)
			return agent;
	return NULL;
}

/* A host with no neighbour in the copy takes it from here, through those between. */
static void start_hops(struct spread *spread)
{
	struct agent *here = spread->crew->agent, *taker, *giver;

	for_each_remaining(taker, spread->crew) {
		if (hop_of(spread, taker)->stage != STAGE_WAITING)
			continue;
		giver = neighbour_with_cargo(spread, hop_of(spread, taker));
		if (giver && have_offer(spread, giver))
			start_hop(spread, taker, giver);
	}
	taker = first_in(spread, STAGE_WAITING);
	if (!taker || first_in(spread, STAGE_FETCHING))
		return;
	if (have_offer(spread, here))
		start_hop(spread, taker, here);
	else
		taker->failure = "no host can give it the files";
}

static void show_progress(struct spread *spread)
{
	bool on_terminal = isatty(STDOUT_FILENO);
	struct list parts = {};
	struct agent *agent;

	if (!on_terminal && now() < spread->reported + REPORT_SECONDS)
		return;
	spread->reported = now();
	for_each_remaining(agent, spread->crew) {
		const struct hop *hop = hop_of(spread, agent);

		if (hop->stage == STAGE_FETCHING)
			list_add(&parts,
				 format("%s %s of %s", agent->remote.host,
					byte_size((double)hop->received),
					byte_size((double)hop->lacking)));
	}
	end_progress_line();
	if (parts.count)
		printf(on_terminal ? "%.79s" : "%s\n", list_join(&parts, ", "));
	fflush(stdout);
}

static void follow_hops(struct spread *spread)
{
	json_object *order = new_order("await cargo");
	struct agent *agent;

	for_each_remaining(agent, spread->crew)
		if (hop_of(spread, agent)->stage == STAGE_FETCHING)
			crew_send(agent, order);
	crew_collect(spread->crew);
	for_each_remaining(agent, spread->crew) {
		struct hop *hop = hop_of(spread, agent);

		if (hop->stage != STAGE_FETCHING)
			continue;
		hop->received = get_whole(agent->answer, "received");
		if (!get_flag(agent->answer, "is_done"))
			continue;
		hop->stage = STAGE_WHOLE;
		end_progress_line();
		printf("%s has it, after %s in %.1f s\n", host_label(agent),
		       byte_size((double)hop->received), now() - hop->began);
	}
	show_progress(spread);
}

void spread_files(struct crew *crew, const struct cargo *cargo)
{
	struct spread spread = { crew, cargo,
				 scratch(crew->count * sizeof(*spread.hop)),
				 random_token(), now() };

	announce_cargo(&spread);
	weigh(&spread, send_entries(&spread));
	while (first_in(&spread, STAGE_WAITING) ||
	       first_in(&spread, STAGE_FETCHING)) {
		start_hops(&spread);
		follow_hops(&spread);
	}
}
