// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds in seconds what would end a job after minutes, and names the host at fault. */
#include "cmd/launch/launch.h"
#include "model/weights.h"

#define COPY_ADVICE "tbv copy brings a model from the host that has it"

bool passes_over(const struct launch *launch, const char *check)
{
	return list_has(&launch->ignored, check);
}

/* With any of these, the GPUs hold less than the files do. */
static bool shrinks_weights(const struct launch *launch)
{
	for (const char *const *name =
		     WORDS("--cpu-offload-gb", "--quantization", "-q",
			   "--hf-overrides");
	     *name; name++)
		if (server_option(launch, *name))
			return true;
	return false;
}

/* Only the weights count, so what is refused could not run with any context. */
static void check_fit(struct launch *launch)
{
	double bytes = get_real(launch->found.weights, "bytes"), sum = 0;
	bool pools = launch->server->loads_on_head;
	struct crew *crew = &launch->crew;

	if (bytes <= 0 || launch->dry_run || passes_over(launch, "fit") ||
	    shrinks_weights(launch))
		return;
	crew_ask_all(crew, new_order("memory"));
	for (size_t i = 0; i < crew->count; i++) {
		double share = bytes / (double)crew->count;
		double room = get_real(crew->agent[i].answer,
				       pools ? "in_all" : "for_gpus");

		if (room <= 0)
			return;
		if (!pools && share > room)
			die("%s: the model does not fit, as its share of the weights is %s and it has %s for them; add hosts, take a smaller model, or --ignore fit",
			    crew->agent[i].remote.host, byte_size(share),
			    byte_size(room));
		sum += room;
	}
	if (bytes > sum)
		die("the model does not fit, as its weights are %s and the hosts have %s together; add hosts, take a smaller model, or --ignore fit",
		    byte_size(bytes), byte_size(sum));
}

static void take_weights(struct launch *launch, json_object *facts,
			 const char *host)
{
	if (!launch->found.weights && get_flag(facts, "exists")) {
		launch->found.weights = facts;
		check_fit(launch);
	}
	if (get_text(facts, "problem"))
		die("%s: %s", host, get_text(facts, "problem"));
}

static bool has_own_container(const struct launch *launch)
{
	return launch->cluster.remote.container && !launch->image;
}

void check_fit_early(struct launch *launch)
{
	json_object *facts = new_object();

	if (!launch->server || has_own_container(launch))
		return;
	describe_weights(facts, launch->model);
	take_weights(launch, facts, host_name());
}

void check_ways(struct launch *launch)
{
	json_object *order = new_order("listen"), *reach = new_order("reach");
	json_object *hosts = put_array(reach, "hosts");
	struct crew *crew = &launch->crew;

	if (launch->dry_run || crew->count < 2 ||
	    passes_over(launch, "peer-firewall"))
		return;
	for (size_t i = 0; i < crew->count; i++) {
		put_text(order, "address", crew->agent[i].address);
		crew_send(&crew->agent[i], order);
	}
	crew_gather(crew);
	for (size_t i = 0; i < crew->count; i++) {
		const struct agent *agent = &crew->agent[i];
		json_object *host;

		if (get_whole(agent->answer, "port") < 0)
			continue;
		host = append_object(hosts);
		put_text(host, "host", agent->remote.host);
		put_text(host, "address", agent->address);
		put_shared(host, "port", get_value(agent->answer, "port"));
	}
	crew_ask_all(crew, reach);
	/* With no address, they stop listening. */
	crew_ask_all(crew, new_order("listen"));
}

static const char *release_of(const struct agent *agent)
{
	return get_text(agent->answer, "release");
}

static size_t hosts_with(const struct crew *crew, const char *release)
{
	size_t count = 0;

	for (size_t i = 0; i < crew->count; i++)
		count += same(release_of(&crew->agent[i]), release);
	return count;
}

/* The host that differs from most is the one to name. */
void check_engines(struct launch *launch)
{
	json_object *order = new_order("release");
	struct crew *crew = &launch->crew;
	const struct agent *usual = crew->agent;

	if (launch->dry_run || crew->count < 2 || launch->image ||
	    passes_over(launch, "release"))
		return;
	put_text(order, "program", launch->server->program);
	crew_ask_all(crew, order_inside(launch, order));
	for (size_t i = 1; i < crew->count; i++)
		if (hosts_with(crew, release_of(&crew->agent[i])) >
		    hosts_with(crew, release_of(usual)))
			usual = &crew->agent[i];
	for (size_t i = 0; i < crew->count; i++) {
		const char *release = release_of(&crew->agent[i]);

		if (release && !same(release, release_of(usual)))
			die("%s: its %s is version %s, and that of %s is %s; install one release on all, or --ignore release",
			    crew->agent[i].remote.host, launch->server->title,
			    release, usual->remote.host, release_of(usual));
	}
}

static json_object **look_at_models(struct launch *launch)
{
	json_object *order = new_order("look");
	struct crew *crew = &launch->crew;
	json_object **found = scratch(crew->count * sizeof(json_object *));

	put_words(order, "model", WORDS(launch->model));
	crew_ask_all(crew, order_inside(launch, order));
	for (size_t i = 0; i < crew->count; i++)
		found[i] = crew->agent[i].answer;
	return found;
}

static bool is_complete(json_object *facts)
{
	return get_flag(facts, "exists") && !get_text(facts, "lacks") &&
	       !get_text(facts, "problem");
}

static size_t count_complete(const struct launch *launch, json_object **found)
{
	size_t complete = 0;

	for (size_t i = 0; i < launch->crew.count; i++)
		complete += is_complete(found[i]);
	return complete;
}

/*
 * Where a user's own container keeps its files is not known. If one sees the model
 * and another does not, the likely reason is a folder that it shares with its host.
 */
static bool copy_may_help(struct launch *launch)
{
	size_t complete;

	if (!has_own_container(launch))
		return true;
	complete = count_complete(launch, look_at_models(launch));
	return complete && complete < launch->crew.count;
}

/*
 * The engine downloads what a host lacks of a model that it is given by name. A
 * folder that looks incomplete on every host may be of a form that only it knows.
 */
static void check_presence(const struct launch *launch, json_object **found,
			   size_t place)
{
	const char *host = launch->crew.agent[place].remote.host;
	const char *lacks = get_text(found[place], "lacks");
	const char *model =
		format("%s%s", plain(launch->model),
		       has_own_container(launch) ? " in the container" : "");

	if (!is_path(launch->model))
		return;
	if (!get_flag(found[place], "exists"))
		die("%s: there is no %s; " COPY_ADVICE, host, model);
	if (!lacks || launch->serving.smoke)
		return;
	if (count_complete(launch, found))
		die("%s: %s lacks %s; " COPY_ADVICE, host, model, lacks);
	if (!place)
		notice("%s: %s seems to lack %s", host, model, lacks);
}

void supply_models(struct launch *launch, bool may_copy)
{
	json_object **found;

	if (launch->dry_run)
		return;
	if (may_copy && copy_may_help(launch))
		bring_model(launch);
	found = look_at_models(launch);
	for (size_t i = 0; i < launch->crew.count; i++) {
		const struct agent *agent = &launch->crew.agent[i];

		if (!needs_model(launch, agent))
			continue;
		check_presence(launch, found, i);
		take_weights(launch, found[i], agent->remote.host);
	}
}
