// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tbv llama: llama-server on the first host, and an RPC server on each other. */
#include "cmd/commands.h"
#include "cmd/launch/launch.h"
#include "util/quantity.h"

#define USUAL_RPC_PORT 50052

static const struct server server = {
	"llama",
	"llama-server",
	"LLAMA_API_KEY",
	.usual_port = 8080,
	.takes_several_keys = true,
	.loads_on_head = true,
	.assurance =
		"Each worker is reached by RDMA, and its port is closed to hosts outside the job.",
	.program = "llama-server",
	.smoke_request =
		"{\"prompt\": \"Count to ten.\", \"max_tokens\": 32, \"ignore_eos\": true}",
};

/* It has had several names, and Debian keeps it off the PATH. */
static const char *const rpc_servers[] = {
	"ggml-rpc-server",
	"rpc-server",
	"llama-rpc-server",
	"/usr/libexec/*/llama/bin/ggml-rpc-server",
	NULL,
};

struct llama {
	struct launch launch;
	/* 0 leaves the choice to us. */
	long rpc_port;
	bool no_cache;
	struct list worker_arguments;
	/* The direct all-reduce runs only if every device is an RPC server's. */
	bool head_is_worker;
	/* The values of llama-server's --rpc and --device. */
	struct list endpoints, devices;
};

/* An RPC server offers what its -d names, or else each GPU, or else the CPU. */
static long long devices_of(const struct llama *llama,
			    const struct agent *agent)
{
	const struct list *words = &llama->worker_arguments;

	for (size_t i = 1; i < words->count; i++)
		if (same(words->item[i - 1], "-d") ||
		    same(words->item[i - 1], "--device"))
			return (long long)split(words->item[i], ",/").count;
	return get_whole(agent->node, "gpus") > 1 ?
		       get_whole(agent->node, "gpus") :
		       1;
}

static void add_worker(struct llama *llama, struct agent *agent)
{
	struct launch *launch = &llama->launch;
	const char *program = need_program(launch, agent, rpc_servers);
	long port = reserve_port_on(launch, agent,
				    llama->rpc_port ?: USUAL_RPC_PORT,
				    llama->rpc_port);
	struct list words = {};

	list_extend(&words, WORDS(program, "--host", agent->address, "--port",
				  format("%ld", port)));
	if (!llama->no_cache)
		list_add(&words, "--cache");
	list_extend(&words, llama->worker_arguments.item);
	add_server(agent, "the RPC server", words.item);
	add_port_wait(agent, port);
	list_add(&llama->endpoints, endpoint(agent->address, port));
	for (long long i = devices_of(llama, agent); i > 0; i--)
		list_add(&llama->devices,
			 format("RPC%zu", llama->devices.count));
}

/* Each connection settles on RDMA or TCP by itself, and says little of it. */
static void check_workers(struct launch *launch, bool is_loaded)
{
	add_meeting(launch);
	for (size_t i = 1; i < launch->crew.count; i++) {
		json_object *step =
			add_step(&launch->crew.agent[i], "expect rdma", NULL);

		put_flag(step, "last", is_loaded);
		put_text(
			step, "advice",
			"llama.cpp has fallen back to TCP; both hosts need one release of it, built with -DGGML_RPC_RDMA=ON, and tbv doctor must pass");
	}
}

/* This shows a build without RDMA before a large model has crossed by TCP. */
static void try_workers(struct llama *llama)
{
	struct launch *launch = &llama->launch;

	add_meeting(launch);
	put_text(
		add_step(launch->crew.agent, "run",
			 WORDS("llama-server", "--rpc",
			       list_join(&llama->endpoints, ","),
			       "--list-devices")),
		"advice",
		"all hosts need one release of llama.cpp, built with -DGGML_RPC=ON");
	check_workers(launch, false);
	add_meeting(launch);
}

static const char *model_option(const char *model)
{
	if (contains(model, "://"))
		return "--model-url";
	if (strchr("/.", *model) || !strchr(model, '/') ||
	    strcasestr(model, ".gguf"))
		return "--model";
	return "--hf-repo";
}

static void add_head(struct llama *llama)
{
	struct launch *launch = &llama->launch;
	struct agent *head = launch->crew.agent;
	struct list words = {};

	list_extend(&words, WORDS("llama-server", model_option(launch->model),
				  launch->model));
	list_add_items(&words, "--rpc", &llama->endpoints);
	if (llama->head_is_worker && !server_option(launch, "--device") &&
	    !server_option(launch, "-dev"))
		list_add_items(&words, "--device", &llama->devices);
	add_server_options(launch, &words);
	put_flag(add_server(head, server.title, words.item), "finishes_job",
		 !launch->persist);
	add_port_wait(head, launch->api_port);
	/* It listens at once, and answers 503 until the model is loaded. */
	add_request(launch, "await health", "/health");
}

static void check_arguments(const struct launch *launch)
{
	if (server_option(launch, "--rpc"))
		misuse("tbv gives llama-server its --rpc; leave it out");
	if (server_option(launch, "--ssl-cert-file") ||
	    ends_with(server_option(launch, "--host"), ".sock"))
		misuse("tbv asks llama-server for its health by plain HTTP over TCP; put a proxy in front for anything else");
}

int llama_main(int argc, char **argv)
{
	static struct llama llama = { .launch.server = &server };
	struct launch *launch = &llama.launch;
	struct list worker_arguments = {};
	const char *port = NULL;
	const struct option_spec options[] = {
		SERVER_OPTIONS(launch),
		VALUE("rpc-port", "PORT", &port,
		      "of the RPC servers; default 50052, or the next free one"),
		LIST("rpc-args", "WORDS", &worker_arguments,
		     "for each RPC server, such as '-d ROCm0 -t 8'"),
		FLAG("no-cache", &llama.no_cache,
		     "keep no weights on the workers' disks"),
		{},
	};
	struct operands operands = parse_options(argc, argv, options);
	int status = server_read(launch, &operands);

	if (status >= 0)
		return status;
	llama.rpc_port = option_whole("--rpc-port", port, 0, 1, UINT16_MAX);
	llama.worker_arguments =
		split(list_join(&worker_arguments, " "), WHITE_SPACE);
	llama.head_is_worker = launch->crew.count > 1 &&
			       same(server_option(launch, "--split-mode") ?:
					    server_option(launch, "-sm"),
				    "tensor");
	check_arguments(launch);
	launch_examine(launch);
	need_program(launch, launch->crew.agent, WORDS("llama-server"));
	supply_models(launch, true);
	for (size_t i = !llama.head_is_worker; i < launch->crew.count; i++)
		add_worker(&llama, &launch->crew.agent[i]);
	if (llama.endpoints.count)
		try_workers(&llama);
	add_head(&llama);
	check_workers(launch, true);
	return server_finish(launch);
}
