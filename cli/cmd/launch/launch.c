// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The course of a launch: options, doctor, the plans, and the ways to run them. */
#include "cmd/launch/launch.h"

#include "cmd/doctor/doctor.h"
#include "cmd/launch/jobs.h"
#include "cmd/launch/ring.h"
#include "model/images.h"
#include "model/jobs.h"
#include "util/files.h"

#include <time.h>

/* Below the ports that the kernel hands out, as a job keeps them across reboots. */
#define FIRST_TEAM_PORT 18530
#define FIRST_SMOKE_PORT 18630
#define ID_DIGITS 16

/* Who types "all" expects the job on this host's own 127.0.0.1. */
static struct list from_this_host(const struct list *names)
{
	struct list rotated = {};
	size_t first = 0;

	while (first < names->count && !is_this_host(names->item[first]))
		first++;
	for (size_t i = 0; i < names->count; i++)
		list_add(&rotated, names->item[(first + i) % names->count]);
	return rotated;
}

static void read_image(struct launch *launch)
{
	check_image_name(launch->image);
	if (launch->image && launch->cluster.remote.container)
		misuse("give --image or --container, not both");
	if (launch->volumes.count && !launch->image)
		misuse("--volume goes with --image");
	if (launch->image)
		launch->cluster.remote.container =
			format("tbv-%s", launch->name);
}

void launch_read(struct launch *launch, const char *usual_name)
{
	struct cluster *cluster = &launch->cluster;
	struct list given = list_items(&cluster->given);

	read_variables(launch);
	cluster->hosts.names = read_hosts_of_job(&cluster->given);
	if (alike(without_user(given.item[0]), "all"))
		cluster->hosts.names = from_this_host(&cluster->hosts.names);
	check_container_name(cluster->remote.container);
	/* The job gets the same login on every host, so this one uses SSH too. */
	cluster->always_ssh = true;
	launch->crew = new_crew(cluster);
	launch->name = check_job_name(launch->name ?: usual_name);
	launch->detach |= launch->persist;
	read_image(launch);
	launch->settings.devices = list_items(&launch->settings.devices);
	launch->ignored = list_items(&launch->ignored);
	launch->ignored = ignore_failures(&launch->ignored);
}

static json_object *new_plan(const struct launch *launch)
{
	json_object *plan = new_object();

	put_text(plan, "name", launch->name);
	put_text(plan, "container", launch->cluster.remote.container);
	put_text(plan, "image", launch->image);
	put_flag(plan, "detached", launch->detach);
	put_flag(plan, "persists", launch->persist);
	put_words(plan, "devices", launch->settings.devices.item);
	put_words(plan, "ignored", launch->ignored.item);
	put_text(plan, "interface", launch->settings.interface);
	put_flag(plan, "gloo_on_verbs", launch->settings.gloo_on_verbs);
	put_flag(plan, "wants_front", launch->settings.wants_front);
	put_flag(plan, "all_processes", launch->settings.all_processes);
	put_surroundings(launch, plan);
	return plan;
}

/* Each host gets its own plan as the order @name. */
static void send_plans(struct launch *launch, const char *name, bool inside)
{
	for (size_t i = 0; i < launch->crew.count; i++) {
		struct agent *agent = &launch->crew.agent[i];

		put_text(agent->plan, "order", name);
		crew_send(agent, inside ? order_inside(launch, agent->plan) :
					  agent->plan);
	}
}

static void ask_with_plans(struct launch *launch, const char *name, bool inside)
{
	if (launch->dry_run)
		return;
	send_plans(launch, name, inside);
	crew_gather(&launch->crew);
}

/* doctor runs without the library and the settings that the job will get. */
static bool will_be_mended(json_object *check)
{
	if (same(get_text(check, "check"), "nccl-device"))
		return finding_level(check) == WARN;
	return same(get_text(check, "check"), "provider-faults") &&
	       same(get_text(check, "command"), MEND_COMMAND);
}

static bool has_finding(const struct agent *agent, json_object *finding)
{
	json_object *check;

	for_each_item(check, get_value(agent->answer, "checks"))
		if (json_object_equal(check, finding))
			return true;
	return false;
}

/* The first host that has it speaks for all that do. */
static void print_once(const struct crew *crew, const struct agent *agent,
		       json_object *check)
{
	struct list hosts = {};

	for (size_t i = 0; i < crew->count; i++) {
		if (!has_finding(&crew->agent[i], check))
			continue;
		if (&crew->agent[i] < agent)
			return;
		list_add(&hosts, crew->agent[i].remote.host);
	}
	print_finding(
		check,
		format("%s ",
		       paint(CYAN,
			     format("[%s]",
				    hosts.count > 1 &&
						    hosts.count == crew->count ?
					    "all" :
					    list_join(&hosts, ",")))));
}

/* Gives whether it may take part. */
static bool take_health(struct launch *launch, struct agent *agent)
{
	json_object *node = get_value(agent->answer, "node"), *check, *head;

	agent->node = node;
	agent->topology = get_value(agent->answer, "topology");
	head = launch->crew.agent->node;
	for_each_item(check, get_value(agent->answer, "checks"))
		if (finding_level(check) >= WARN && !will_be_mended(check))
			print_once(&launch->crew, agent, check);
	if (node == head || get_whole(node, "gpus") < launch->found.gpus)
		launch->found.gpus = get_whole(node, "gpus");
	if (get_whole(node, "mtu") != get_whole(head, "mtu"))
		notice("the MTU is %lld on %s, and %lld on the first host",
		       get_whole(node, "mtu"), agent->remote.host,
		       get_whole(head, "mtu"));
	return get_flag(agent->answer, "ok");
}

static void run_doctors(struct launch *launch)
{
	struct list words = {};
	bool healthy = true;

	list_extend(&words, WORDS("doctor", "--json"));
	list_add_items(&words, "--device", &launch->settings.devices);
	list_add_items(&words, "--ignore", &launch->ignored);
	for (size_t i = 0; i < launch->crew.count; i++)
		announce(&launch->crew.agent[i],
			 format("tbv %s", shell_line(words.item)));
	if (launch->dry_run)
		return;
	ask_with_plans(launch, "examine", true);
	for (size_t i = 0; i < launch->crew.count; i++)
		healthy &= take_health(launch, &launch->crew.agent[i]);
	if (!healthy)
		die("mend what failed, or pass over a check with --ignore CHECK");
	launch->found.strix_halo =
		get_flag(launch->crew.agent->node, "strix_halo");
	launch->found.in_ring_order = sort_into_ring(&launch->crew);
}

static void learn_addresses(struct launch *launch)
{
	ask_with_plans(launch, "prepare", true);
	for (size_t i = 0; i < launch->crew.count; i++) {
		struct agent *agent = &launch->crew.agent[i];
		const char *host = agent->remote.host;

		announce(agent,
			 format("take the settings of tbv env%s",
				getenv("HF_TOKEN") ? ", and HF_TOKEN" : ""));
		agent->address = get_text(agent->answer, "address") ?:
					 format("ADDRESS-OF-%s", host);
		agent->device = get_text(agent->answer, "device") ?:
					format("DEVICE-OF-%s", host);
		agent->gid = get_whole(agent->answer, "gid");
	}
}

static struct crew *running_crew;

static void stop_crew(const char *reason)
{
	(void)reason;
	crew_stop(running_crew);
}

void launch_examine(struct launch *launch)
{
	struct crew *crew = &launch->crew;
	bool may_move;

	for (size_t i = 0; i < crew->count; i++)
		crew->agent[i].plan = new_plan(launch);
	if (!launch->dry_run) {
		running_crew = crew;
		last_words = stop_crew;
		crew_start(crew);
	}
	ask_with_plans(launch, "admit", false);
	check_fit_early(launch);
	make_containers(launch);
	run_doctors(launch);
	learn_addresses(launch);
	check_ways(launch);
	if (launch->server)
		check_engines(launch);
	/* A smoke test can run beside a server. */
	may_move = launch->serving.smoke && !server_option(launch, "--port");
	if (launch->api_port > 0)
		launch->api_port = reserve_port_on(launch, crew->agent,
						   may_move ? FIRST_SMOKE_PORT :
							      launch->api_port,
						   !may_move);
}

/* The address that the server was told to take, or NULL if it takes all or we cannot know. */
static const char *bound_address(const struct launch *launch)
{
	const char *host = launch->server ? server_option(launch, "--host") ?:
					    LOCAL_HOST :
					    NULL;

	return same(host, "0.0.0.0") || same(host, "::") ? NULL : host;
}

static const char *api_address(const struct launch *launch)
{
	if (launch->api_port < 0)
		return NULL;
	return endpoint(bound_address(launch) ?:
				without_user(launch->crew.agent->remote.host),
			launch->api_port);
}

static const char *title_of_job(const struct launch *launch)
{
	return launch->server ? launch->server->title :
				base_name(launch->arguments.item[0]);
}

static void complete_plans(struct launch *launch)
{
	struct crew *crew = &launch->crew;
	long port = crew->count > 1 ? reserve_port_on(launch, crew->agent,
						      FIRST_TEAM_PORT, false) :
				      -1;
	const char *id = format("%.*s", ID_DIGITS, random_token());
	struct list hosts = {}, addresses = {}, runs = {};
	time_t launched = time(NULL);

	list_extend(&runs,
		    WORDS(title_of_job(launch), base_name(launch->model)));
	for (size_t i = 0; i < crew->count; i++) {
		list_add(&hosts, crew->agent[i].remote.host);
		list_add(&addresses, crew->agent[i].address);
	}
	for (size_t i = 0; i < crew->count; i++) {
		json_object *plan = crew->agent[i].plan;

		put_text(plan, "id", id);
		put_whole(plan, "launched", launched);
		put_text(plan, "runs", list_join(&runs, " "));
		put_text(plan, "address", api_address(launch));
		put_words(plan, "hosts", hosts.item);
		put_words(plan, "addresses", addresses.item);
		put_whole(plan, "rank", i);
		put_whole(plan, "team_port", port);
		put_whole(plan, "open_port", i ? -1 : launch->api_port);
	}
}

static void say_where(const struct launch *launch)
{
	const char *address = bound_address(launch);

	if (launch->server && launch->server->assurance &&
	    launch->crew.count > 1)
		puts(launch->server->assurance);
	if (launch->api_port > 0)
		printf("%s serves on port %ld of %s%s.\n",
		       plain(title_of_job(launch)), launch->api_port,
		       without_user(launch->crew.agent->remote.host),
		       address ? format(", at %s", plain(address)) : "");
	fflush(stdout);
}

static int detach(struct launch *launch)
{
	struct crew *crew = &launch->crew;

	send_plans(launch, "start", false);
	await_ready(crew);
	if (launch->server && !get_flag(crew->agent->answer, "ready"))
		crew_fail(crew, EXIT_FINDING, "%s: %s ended with status 0",
			  crew->agent->remote.host, launch->server->title);
	crew_ask_all(crew, new_order("confirm"));
	crew_stop(crew);
	write_note(crew->agent->plan, launch->cluster.remote.ssh, true);
	say_where(launch);
	printf("The job %s %s. See tbv jobs and tbv jobs logs %s, and end it with tbv jobs stop %s.\n",
	       launch->name,
	       launch->persist ? "will come back after a crash or a reboot" :
				 "is detached",
	       launch->name, launch->name);
	return EXIT_SUCCESS;
}

/* All ranks get one verdict, unless they never met. Then the first to fail has the cause. */
static json_object *follow_job(struct launch *launch)
{
	struct crew *crew = &launch->crew;
	struct agent *agent;

	send_plans(launch, "keep", false);
	while ((agent = crew_hear_or_fail(crew))) {
		if (get_text(agent->answer, "cause"))
			return agent->answer;
		agent->is_awaited = get_flag(agent->answer, "ready");
		if (agent->is_awaited && agent == crew->agent)
			say_where(launch);
	}
	return crew->agent->answer;
}

static void say_traffic(json_object *verdict)
{
	if (get_whole(verdict, "bytes") < 0)
		puts("How much went over RDMA is not known.");
	else if (get_text(verdict, "doubt"))
		printf("Up to %s went over RDMA; %s.\n",
		       byte_size(get_real(verdict, "bytes")),
		       get_text(verdict, "doubt"));
	else
		printf("%s went over RDMA.\n",
		       byte_size(get_real(verdict, "bytes")));
}

int launch_finish(struct launch *launch)
{
	json_object *verdict;
	long long status;

	complete_plans(launch);
	if (launch->dry_run)
		return EXIT_SUCCESS;
	write_note(launch->crew.agent->plan, launch->cluster.remote.ssh, false);
	if (launch->detach)
		return detach(launch);
	verdict = follow_job(launch);
	crew_stop(&launch->crew);
	if (!launch->server)
		say_traffic(verdict);
	status = get_whole(verdict, "status");
	if (get_text(verdict, "cause"))
		crew_fail(&launch->crew,
			  launch->server || status < 1 || status > UINT8_MAX ?
				  EXIT_FINDING :
				  (int)status,
			  "%s", get_text(verdict, "cause"));
	if (launch->serving.smoke && !get_text(verdict, "summary"))
		die("the smoke test failed: %s ended before it was asked",
		    title_of_job(launch));
	if (launch->serving.smoke)
		printf("%s\n%s\n", get_text(verdict, "summary"),
		       paint(GREEN, "The smoke test passed."));
	return EXIT_SUCCESS;
}
