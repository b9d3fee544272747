// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tbv vllm: examines the hosts, then starts Ray and vLLM on them. */
#include "cmd/commands.h"
#include "cmd/doctor/doctor.h"
#include "cmd/vllm/crew.h"
#include "cmd/vllm/ring.h"
#include "util/options.h"
#include "util/process.h"

#include <limits.h>

#define DOCTOR_SECONDS 300
#define RAY_JOIN_SECONDS 90
#define DEFAULT_RAY_PORT 6379
#define DEFAULT_API_PORT "8000"
#define SMOKE_MINIMUM "16K"

struct launch {
	const char *model, *device, *interface, *wrapper, *ignore, *minimum;
	struct list vllm_arguments, environment;
	long gpus, ray_port;
	bool smoke, detach, dry_run, strix_halo;
	struct crew crew;
};

static struct launch launch;

static void add_option(struct list *words, const char *name, const char *value)
{
	if (value)
		list_extend(words, WORDS(name, value));
}

static void announce(const struct member *member, const char *step)
{
	printf("%s %s: %s\n", paint(BOLD, "[#]"), member->remote.host,
	       plain(step));
	fflush(stdout);
}

static json_object *run_doctor(const struct member *member)
{
	const char *host = member->remote.host;
	struct list words = {};
	struct outcome outcome;
	json_object *report, *check;

	list_extend(&words, WORDS("doctor", "--json"));
	add_option(&words, "--device", launch.device);
	add_option(&words, "--ignore", launch.ignore);
	announce(member, format("tbv %s", shell_line(words.item)));
	if (launch.dry_run)
		return NULL;
	outcome = capture_remote(&member->remote, words.item, DOCTOR_SECONDS);
	report = parse_json(outcome.output);
	if (!get_value(report, "checks"))
		die("cannot run tbv on %s%s: %s", host,
		    member->remote.container ? " in the container" : "",
		    outcome_reason(&outcome));
	for_each_item(check, get_value(report, "checks"))
		if (same(get_text(check, "status"), "fail") ||
		    same(get_text(check, "status"), "warn"))
			print_finding(check,
				      format("%s ", paint(CYAN, format("[%s]",
								       host))));
	return report;
}

static void examine_hosts(void)
{
	json_object *head = NULL;
	bool healthy = true;
	long gpus = 0;

	for (size_t i = 0; i < launch.crew.count; i++) {
		json_object *report = run_doctor(&launch.crew.member[i]);
		json_object *node = get_value(report, "node");

		launch.crew.member[i].topology = get_value(report, "topology");
		head = head ?: node;
		if (!report)
			continue;
		healthy &= get_flag(report, "ok");
		if (!i || get_whole(node, "gpus") < gpus)
			gpus = get_whole(node, "gpus");
		if (get_whole(node, "mtu") != get_whole(head, "mtu"))
			notice("the MTU is %lld on %s, and %lld on the first host",
			       get_whole(node, "mtu"),
			       launch.crew.member[i].remote.host,
			       get_whole(head, "mtu"));
	}
	if (!healthy)
		die("mend what failed, or pass over a check with --ignore CHECK");
	if (!launch.gpus && gpus < 1 && !launch.dry_run)
		notice("a host shows no GPU; assuming one each");
	launch.gpus = launch.gpus ?: gpus > 0 ? gpus : 1;
	launch.strix_halo = get_flag(head, "strix_halo");
}

/* The value of one of the user's own vLLM options, or NULL. */
static const char *vllm_option(const char *name)
{
	const struct list *words = &launch.vllm_arguments;
	const char *value = NULL;

	for (size_t i = 0; i < words->count; i++) {
		if (same(words->item[i], name))
			value = words->item[i + 1];
		else if (starts_with(words->item[i], format("%s=", name)))
			value = words->item[i] + strlen(name) + 1;
	}
	return value;
}

static const char *api_port(void)
{
	return vllm_option("--port") ?: DEFAULT_API_PORT;
}

static const char *ray_address(void)
{
	return format("%s:%ld", launch.crew.member->address, launch.ray_port);
}

static void prepare(struct member *member)
{
	bool head = member == launch.crew.member;
	json_object *order;

	announce(member, format("take the settings of tbv env%s",
				getenv("HF_TOKEN") ? ", and HF_TOKEN" : ""));
	if (launch.dry_run) {
		member->address = format("ADDRESS-OF-%s", member->remote.host);
		return;
	}
	order = json_object_new_object();
	put_flag(order, "prepare", true);
	put_text(order, "device", launch.device);
	put_text(order, "interface", launch.interface);
	put_text(order, "wrapper", launch.wrapper);
	put_words(order, "environment", launch.environment.item);
	if (head)
		put_words(order, "ports",
			  WORDS(format("%ld", launch.ray_port),
				launch.smoke ? NULL : api_port()));
	order = crew_order(&launch.crew, member, order);
	member->address = get_text(order, "address") ?: "";
	member->log = get_text(order, "log") ?: "";
}

/* Gives the exit status, or -1 while it still runs. */
static int run_on(struct member *member, const char *const *words,
		  json_object *order)
{
	announce(member, shell_line(words));
	put_words(order, "run", words);
	if (!launch.dry_run)
		return get_whole(crew_order(&launch.crew, member, order),
				 "status");
	json_object_put(order);
	return 0;
}

static void start_ray(struct member *member)
{
	struct list words = {};

	list_extend(&words,
		    WORDS("ray", "start",
			  format("--node-ip-address=%s", member->address),
			  format("--num-gpus=%ld", launch.gpus),
			  "--disable-usage-stats"));
	if (member == launch.crew.member)
		list_extend(&words, WORDS("--head",
					  format("--port=%ld", launch.ray_port),
					  "--include-dashboard=false"));
	else
		list_add(&words, format("--address=%s", ray_address()));
	if (run_on(member, words.item, json_object_new_object()))
		die("Ray did not start on %s", member->remote.host);
}

/* ray status has a line such as "0.0/2.0 GPU". */
static long gpus_in_ray(const char *const *words)
{
	json_object *order = json_object_new_object();
	struct list seen;

	put_words(order, "run", words);
	put_flag(order, "quiet", true);
	seen = split(
		get_text(crew_order(&launch.crew, launch.crew.member, order),
			 "output"),
		" /");
	for (size_t i = 1; i < seen.count; i++)
		if (same(seen.item[i], "GPU"))
			return atol(seen.item[i - 1]);
	return 0;
}

static void await_ray(long gpus)
{
	const char *const *words =
		WORDS("ray", "status", format("--address=%s", ray_address()));
	double deadline = now() + RAY_JOIN_SECONDS;
	long seen;

	announce(launch.crew.member,
		 format("%s, until it shows %s", shell_line(words),
			plural(gpus, "GPU")));
	while (!launch.dry_run && (seen = gpus_in_ray(words)) < gpus) {
		if (now() > deadline)
			die("Ray has only %ld of %ld GPUs after %d s; see tbv doctor --peer",
			    seen, gpus, RAY_JOIN_SECONDS);
		pause_for(1);
	}
}

static long parallel_size(const char *name, const char *short_name)
{
	return option_whole(name, vllm_option(name) ?: vllm_option(short_name),
			    0, 1, INT_MAX);
}

/* What the user's pipeline stages and replicas leave; 0 if the user chose. */
static long tensor_ranks(long gpus)
{
	long groups = (parallel_size("--pipeline-parallel-size", "-pp") ?: 1) *
		      (parallel_size("--data-parallel-size", "-dp") ?: 1);

	if (parallel_size("--tensor-parallel-size", "-tp"))
		return 0;
	if (gpus % groups)
		die("%s cannot be split into %ld equal groups; give vLLM a --tensor-parallel-size",
		    plural(gpus, "GPU"), groups);
	return gpus / groups;
}

static struct list vllm_command(long ranks)
{
	struct list words = {};

	/* Ray's own chatter and the tokenizer's download would outweigh a tiny job. */
	if (launch.smoke) {
		list_extend(&words,
			    WORDS("tbv", "prove", "--ignore", "all", "--min",
				  launch.minimum ?: SMOKE_MINIMUM));
		add_option(&words, "--device", launch.device);
		list_add(&words, "--");
	}
	list_extend(&words,
		    WORDS("env", format("RAY_ADDRESS=%s", ray_address()),
			  "vllm"));
	if (launch.smoke)
		list_extend(&words,
			    WORDS("bench", "latency", "--model", launch.model,
				  "--load-format", "dummy", "--max-model-len",
				  "512", "--input-len", "32", "--output-len",
				  "8", "--batch-size", "2",
				  "--num-iters-warmup", "1", "--num-iters",
				  "2"));
	else
		list_extend(&words, WORDS("serve", launch.model, "--host",
					  "127.0.0.1"));
	list_extend(&words, WORDS("--distributed-executor-backend", "ray"));
	if (ranks)
		add_option(&words, "--tensor-parallel-size",
			   format("%ld", ranks));
	/* Graph capture can deadlock on Strix Halo, and a smoke test has no use for it. */
	if (launch.smoke || launch.strix_halo)
		list_add(&words, "--enforce-eager");
	list_extend(&words, launch.vllm_arguments.item);
	return words;
}

/* The workers go first: should one fail, stopping the head still stops them all. */
static void detach(void)
{
	for (size_t i = launch.crew.count; i--;) {
		struct member *member = &launch.crew.member[i];
		json_object *order = json_object_new_object();

		put_flag(order, "detach", true);
		put_text(order, "head", i ? launch.crew.member->address : NULL);
		put_whole(order, "port", launch.ray_port);
		crew_order(&launch.crew, member, order);
		member->detached = true;
	}
	printf("vLLM serves on port %s of %s, and logs to %s there. End it with tbv vllm --stop and the same --hosts.\n",
	       plain(api_port()), launch.crew.member->remote.host,
	       launch.crew.member->log);
}

static void stop_crew(const char *reason)
{
	(void)reason;
	crew_stop(&launch.crew);
	if (stop_signal)
		exit(128 + stop_signal);
}

static void start(void)
{
	json_object *order;
	long gpus, ranks;
	bool in_ring;
	int status;

	examine_hosts();
	in_ring = sort_into_ring(&launch.crew);
	gpus = launch.gpus * launch.crew.count;
	ranks = tensor_ranks(gpus);
	if (!launch.dry_run) {
		catch_stop_signals();
		last_words = stop_crew;
		crew_start(&launch.crew);
	}
	for (size_t i = 0; i < launch.crew.count; i++)
		prepare(&launch.crew.member[i]);
	if (in_ring)
		check_rank_order(&launch.crew);
	for (size_t i = 0; i < launch.crew.count; i++)
		start_ray(&launch.crew.member[i]);
	await_ray(gpus);

	order = json_object_new_object();
	put_flag(order, "driver", true);
	put_whole(order, "until_port", launch.detach ? atoi(api_port()) : -1);
	status = run_on(launch.crew.member, vllm_command(ranks).item, order);
	if (launch.dry_run)
		return;
	if (status < 0)
		detach();
	else if (launch.smoke && status)
		die("the smoke test failed");
	else if (status || launch.detach)
		die("vLLM ended with status %d", status);
	crew_stop(&launch.crew);
	if (launch.smoke)
		puts(paint(GREEN, "The smoke test passed."));
}

static int stop(void)
{
	int status = EXIT_SUCCESS;

	for (size_t i = 0; i < launch.crew.count; i++) {
		const struct member *member = &launch.crew.member[i];
		struct outcome outcome;

		announce(member, "stop vLLM and Ray");
		if (launch.dry_run)
			continue;
		outcome = capture_remote(&member->remote,
					 WORDS("agent", "--stop"),
					 DOCTOR_SECONDS);
		if (outcome.status)
			status = EXIT_FINDING;
		else
			outcome.errors = "";
		printf("%s %s\n",
		       paint(CYAN, format("[%s]", member->remote.host)),
		       outcome_reason(&outcome));
	}
	return status;
}

static void read_hosts(const char *text, const struct remote *model)
{
	struct list hosts = split(text, ","), seen = {};

	if (!hosts.count)
		misuse("name the hosts, as in --hosts a,b");
	if (model->container &&
	    (!*model->container || *model->container == '-'))
		misuse("'%s' is not a container's name", model->container);
	launch.crew =
		(struct crew){ scratch(hosts.count * sizeof(struct member)),
			       hosts.count };
	for (size_t i = 0; i < hosts.count; i++) {
		check_host_name(hosts.item[i]);
		if (list_has(&seen, hosts.item[i]))
			misuse("--hosts has %s twice", hosts.item[i]);
		list_add(&seen, hosts.item[i]);
		launch.crew.member[i].remote = *model;
		launch.crew.member[i].remote.host = hosts.item[i];
	}
}

static void read_environment(const char *text)
{
	struct list names = split(text, ",");

	if (getenv("HF_TOKEN"))
		list_add(&names, "HF_TOKEN");
	for (size_t i = 0; i < names.count; i++) {
		if (!getenv(names.item[i]))
			misuse("--env takes the names of variables that are set here");
		list_add(&launch.environment,
			 format("%s=%s", names.item[i], getenv(names.item[i])));
	}
}

int vllm_main(int argc, char **argv)
{
	const char *hosts = NULL, *gpus = NULL, *ray_port = NULL, *names = NULL;
	struct remote remote = {};
	bool stopping = false;
	const struct option_spec options[] = {
		VALUE("hosts", "HOST,...", &hosts,
		      "as ssh knows them; the first serves"),
		VALUE("container", "NAME", &remote.container,
		      "a running podman, toolbox or docker container on each"),
		FLAG("smoke", &launch.smoke,
		     "run a tiny job, and fail unless it used RDMA"),
		VALUE("min", "BYTES", &launch.minimum,
		      "the least RDMA for --smoke; default " SMOKE_MINIMUM),
		FLAG("detach", &launch.detach,
		     "leave it running once it serves"),
		FLAG("stop", &stopping, "end it on these hosts"),
		FLAG("dry-run", &launch.dry_run,
		     "print the steps and take none"),
		VALUE("wrapper", "DIR", &launch.wrapper,
		      "take ray and vllm from DIR/bin"),
		VALUE("env", "NAME,...", &names,
		      "pass these variables on, as HF_TOKEN is"),
		VALUE("gpus", "N", &gpus,
		      "on each host; by default as many as it has"),
		DEVICE_VALUE(&launch.device),
		VALUE("interface", "NAME", &launch.interface,
		      "for Ray and set-up; by default the device's own"),
		VALUE("ray-port", "PORT", &ray_port, "default 6379"),
		VALUE("ignore", "CHECK,...", &launch.ignore,
		      "go on although these checks of doctor fail"),
		SSH_VALUE(&remote.ssh),
		{},
	};
	struct operands operands = parse_options(argc, argv, options);

	read_hosts(hosts, &remote);
	if (stopping)
		return stop();
	if (!operands.own.count || !*operands.own.item[0])
		misuse("name the model");
	if (launch.smoke && launch.detach)
		misuse("--smoke ends by itself, and cannot --detach");
	launch.model = operands.own.item[0];
	launch.vllm_arguments = operands.passed_on;
	launch.gpus = option_whole("--gpus", gpus, 0, 1, 1024);
	launch.ray_port = option_whole("--ray-port", ray_port, DEFAULT_RAY_PORT,
				       1, 65535);
	option_bytes("--min", launch.minimum, 0);
	if (launch.detach && vllm_option("--uds"))
		misuse("--detach waits for vLLM's TCP port, so it cannot go with --uds");
	read_environment(names);
	start();
	return EXIT_SUCCESS;
}
