// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tbv vllm: splits a model over the hosts, by vLLM's own route or through Ray. */
#include "cmd/commands.h"
#include "cmd/launch/ray.h"
#include "util/collectives.h"
#include "util/quantity.h"

#include <limits.h>

#define USUAL_MASTER_PORT 29501
/* argparse's, for an option that it does not know. */
#define STATUS_BAD_USAGE 2

static const struct server server = {
	"vllm",
	"vLLM",
	"VLLM_API_KEY",
	.usual_port = 8000,
	.takes_shortened_options = true,
	.program = "vllm",
	.smoke_request =
		"{\"prompt\": \"Count from one to twenty, and then back down to one again, in words.\", \"max_tokens\": 32, \"ignore_eos\": true}",
};

enum backend {
	BACKEND_AUTO,
	BACKEND_OWN,
	BACKEND_RAY
};

struct vllm {
	struct launch launch;
	enum backend backend;
	long ray_port, master_port;
	/* Each is 0 where the user has given it. */
	long tensor, pipeline;
};

static long given_size(const struct launch *launch, const char *name,
		       const char *short_name)
{
	return option_whole(name,
			    server_option(launch, name) ?:
				    server_option(launch, short_name),
			    0, 1, SHRT_MAX);
}

/* Each host must run as many ranks as the others. */
static void check_ranks(const struct launch *launch, long ranks)
{
	long hosts = (long)launch->crew.count;

	if (ranks > launch->found.gpus * hosts || ranks % hosts)
		die("%s cannot be shared evenly by %s with %s each; change the sizes after --, or give --gpus",
		    plural(ranks, "rank"), plural(hosts, "host"),
		    plural(launch->found.gpus, "GPU"));
}

/* vLLM shares the key-value heads out, or else gives each to several ranks. */
static bool heads_divide(const struct launch *launch, long tensor)
{
	long long heads = get_whole(launch->found.weights, "heads");
	long long shared = get_whole(launch->found.weights, "kv_heads");

	return (heads <= 0 || heads % tensor == 0) &&
	       (shared <= 0 || shared % tensor == 0 || tensor % shared == 0);
}

static void check_shape(const struct launch *launch, long tensor, long pipeline)
{
	long long layers = get_whole(launch->found.weights, "layers");

	if (!heads_divide(launch, tensor))
		die("the model's attention heads cannot be split %ld ways; take a --tensor-parallel-size that divides them, or --ignore split",
		    tensor);
	if (layers > 0 && layers < pipeline)
		die("the model's %s cannot fill %ld pipeline stages; take fewer hosts",
		    plural(layers, "layer"), pipeline);
}

/* Heads and layers come in powers of two, so an odd factor goes to the pipeline. */
static void split_model(struct vllm *vllm)
{
	const struct launch *launch = &vllm->launch;
	long gpus = launch->found.gpus * (long)launch->crew.count;
	long tensor = given_size(launch, "--tensor-parallel-size", "-tp");
	long pipeline = given_size(launch, "--pipeline-parallel-size", "-pp");
	long taken =
		(tensor ?: 1) * (pipeline ?: 1) *
		(given_size(launch, "--data-parallel-size", "-dp") ?: 1) *
		(given_size(launch, "--prefill-context-parallel-size", "-pcp") ?:
			 1);
	long left = gpus / taken;

	vllm->tensor = vllm->pipeline = 0;
	if (gpus % taken && !tensor)
		die("%s cannot be split into %ld equal groups; give vLLM a --tensor-parallel-size",
		    plural(gpus, "GPU"), taken);
	if (gpus % taken == 0) {
		vllm->tensor = tensor ? 0 : pipeline ? left : left & -left;
		while (!pipeline && vllm->tensor > 1 &&
		       !heads_divide(launch, vllm->tensor))
			vllm->tensor /= 2;
		vllm->pipeline = pipeline ? 0 : left / (vllm->tensor ?: 1);
	}
	if (passes_over(launch, "split"))
		return;
	check_ranks(launch,
		    taken * (vllm->tensor ?: 1) * (vllm->pipeline ?: 1));
	check_shape(launch,
		    tensor		 ?:
			    vllm->tensor ?:
					   1,
		    pipeline ?: vllm->pipeline);
}

/* A build from source has no telling version, so ask for the flag itself. */
static bool has_own_route(struct launch *launch)
{
	json_object *reply = try_on(launch, launch->crew.agent,
				    WORDS("vllm", "serve", "--help=nnodes"));
	const char *output = get_text(reply, "output");
	long long status = get_whole(reply, "status");
	const size_t shown = 400;

	if (!output || contains(output, "--nnodes"))
		return true;
	if (status && status != STATUS_BAD_USAGE &&
	    !contains(output, "No group or"))
		die("%s: vllm does not start: %s",
		    launch->crew.agent->remote.host,
		    output + (strlen(output) > shown ? strlen(output) - shown :
						       0));
	return false;
}

static void choose_backend(struct vllm *vllm)
{
	struct launch *launch = &vllm->launch;

	if (vllm->backend == BACKEND_RAY)
		return;
	if (launch->crew.count == 1 || has_own_route(launch)) {
		vllm->backend = BACKEND_OWN;
		return;
	}
	if (vllm->backend == BACKEND_OWN)
		die("this vLLM has no --nnodes, which came with 0.11.1; use --backend ray");
	notice("this vLLM has no --nnodes, which came with 0.11.1, so it gets Ray");
	vllm->backend = BACKEND_RAY;
}

/* A worker serves no API, and refuses to be told how many servers that has. */
static void add_worker_options(const struct launch *launch, struct list *words)
{
	list_add(words, "--headless");
	list_extend(words, launch->arguments.item);
	if (server_option(launch, "--api-server-count"))
		list_add_option(words, "--api-server-count", "0");
}

static struct list vllm_command(const struct vllm *vllm, size_t rank)
{
	const struct launch *launch = &vllm->launch;
	struct list words = {};

	list_extend(&words, WORDS("vllm", "serve", launch->model));
	if (!server_option(launch, "--distributed-executor-backend"))
		list_add_option(&words, "--distributed-executor-backend",
				vllm->backend == BACKEND_RAY ? "ray" : "mp");
	if (vllm->tensor)
		list_add_option(&words, "--tensor-parallel-size",
				format("%ld", vllm->tensor));
	if (vllm->pipeline > 1)
		list_add_option(&words, "--pipeline-parallel-size",
				format("%ld", vllm->pipeline));
	if (vllm->backend == BACKEND_OWN && launch->crew.count > 1)
		list_extend(&words,
			    WORDS("--nnodes", format("%zu", launch->crew.count),
				  "--node-rank", format("%zu", rank),
				  "--master-addr",
				  launch->crew.agent->address));
	if (vllm->master_port != USUAL_MASTER_PORT &&
	    !server_option(launch, "--master-port"))
		list_add_option(&words, "--master-port",
				format("%ld", vllm->master_port));
	if (launch->serving.smoke)
		list_extend(&words, WORDS("--load-format", "dummy",
					  "--max-model-len", "512"));
	/* Graph capture can deadlock on Strix Halo, and a smoke test has no use for it. */
	if (launch->serving.smoke || launch->found.strix_halo)
		list_add(&words, "--enforce-eager");
	(rank ? add_worker_options : add_server_options)(launch, &words);
	return words;
}

static void add_servers(struct vllm *vllm)
{
	struct launch *launch = &vllm->launch;
	bool on_ray = vllm->backend == BACKEND_RAY;
	size_t count = on_ray ? 1 : launch->crew.count;
	const char *port = server_option(launch, "--master-port");

	for (size_t i = 1; i < count; i++)
		need_program(launch, &launch->crew.agent[i], WORDS("vllm"));
	vllm->master_port = option_whole("--master-port", port,
					 USUAL_MASTER_PORT, 1, UINT16_MAX);
	if (on_ray)
		add_ray(launch, vllm->ray_port);
	else if (count > 1)
		vllm->master_port = reserve_port_on(launch, launch->crew.agent,
						    vllm->master_port, port);
	for (size_t rank = 0; rank < count; rank++) {
		json_object *step = add_server(&launch->crew.agent[rank],
					       server.title,
					       vllm_command(vllm, rank).item);

		put_flag(step, "drives_ray", on_ray);
		put_flag(step, "finishes_job", !rank && !launch->persist);
	}
	if (launch->api_port > 0)
		add_port_wait(launch->crew.agent, launch->api_port);
	if (on_ray)
		watch_ray_workers(launch);
}

static void check_arguments(struct vllm *vllm, const char *backend,
			    const char *ray_port)
{
	struct launch *launch = &vllm->launch;
	const char *const *own =
		WORDS("--nnodes", "--node-rank", "--master-addr");
	const char *executor =
		server_option(launch, "--distributed-executor-backend");

	vllm->backend = option_choice("--backend",
				      backend	       ?:
					      executor ?:
					      ray_port ? "ray" :
							 NULL,
				      WORDS("auto", "mp", "ray"));
	vllm->ray_port = option_whole("--ray-port", ray_port, 0, 1, UINT16_MAX);
	if (backend && executor && !alike(backend, executor))
		misuse("--backend is %s, and vLLM is given %s", backend,
		       executor);
	for (; *own; own++)
		if (server_option(launch, *own))
			misuse("tbv gives each host its %s; leave it out",
			       *own);
	if ((launch->detach || launch->serving.smoke) &&
	    server_option(launch, "--uds"))
		misuse("--detach and --smoke wait for vLLM's TCP port, so they cannot go with --uds");
	if (server_option(launch, "--uds"))
		launch->api_port = -1;
	if (launch->serving.smoke && server_option(launch, "--ssl-certfile"))
		misuse("--smoke speaks plain HTTP; leave --ssl-certfile out");
}

int vllm_main(int argc, char **argv)
{
	static struct vllm vllm = { .launch.server = &server };
	const char *gpus = NULL, *backend = NULL, *ray_port = NULL;
	const char *collectives = NULL;
	struct launch *launch = &vllm.launch;
	const struct option_spec options[] = {
		SERVER_OPTIONS(launch),
		VALUE("backend", "NAME", &backend,
		      "mp, which is vLLM's own, or ray; by default mp if it has that"),
		VALUE("gpus", "N", &gpus,
		      "on each host; by default as many as it has"),
		VALUE("ray-port", "PORT", &ray_port,
		      "default 6379, or the next free one; it implies Ray"),
		COLLECTIVES_VALUE(&collectives),
		{},
	};
	struct operands operands = parse_options(argc, argv, options);
	long wanted_gpus = option_whole("--gpus", gpus, 0, 1, 1024);
	int status;

	launch->settings.wants_front = wants_front(collectives);
	status = server_read(launch, &operands);
	if (status >= 0)
		return status;
	check_arguments(&vllm, backend, ray_port);
	launch_examine(launch);
	if (!wanted_gpus && launch->found.gpus < 1 && !launch->dry_run)
		notice("a host shows no GPU; assuming one each");
	launch->found.gpus = wanted_gpus ?:
				     launch->found.gpus > 0 ?
				     launch->found.gpus :
				     1;
	split_model(&vllm);
	need_program(launch, launch->crew.agent, WORDS("vllm"));
	choose_backend(&vllm);
	/* The smoke test reads no weights. */
	supply_models(launch, !launch->serving.smoke || is_path(launch->model));
	/* Only another host may have shown the model's shape. */
	split_model(&vllm);
	if (server_option(launch, "--config"))
		notice("tbv does not read --config, and its own sizes win over the file's; give them after --");
	add_servers(&vllm);
	return server_finish(launch);
}
