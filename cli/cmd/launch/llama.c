// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tbv llama: llama-server on the first host, and an RPC server on each other. */
#include "cmd/commands.h"
#include "cmd/launch/launch.h"
#include "util/quantity.h"

#define USUAL_API_PORT 8080
#define USUAL_RPC_PORT 50052
#define HTTP_LOADING 503
#define RPC_TITLE "the RPC server"
#define SMOKE_REQUEST \
	"{\"prompt\": \"Count to ten.\", \"max_tokens\": 32, \"ignore_eos\": true}"

/* It has had several names, and Debian keeps it off the PATH. */
static const char *const rpc_servers[] = {
	"ggml-rpc-server",
	"rpc-server",
	"llama-rpc-server",
	"/usr/libexec/*/llama/bin/ggml-rpc-server",
	NULL,
};

/* Gives the value of --rpc, or NULL if there is no other host. */
static const char *start_workers(struct launch *launch, long port)
{
	struct member *member = launch->crew.member;
	struct list servers = {};

	for (size_t i = 1; i < launch->crew.count; i++) {
		const char *program =
			need_program(launch, &member[i], rpc_servers);

		claim_port(launch, &member[i], port);
		serve_on(launch, &member[i], RPC_TITLE,
			 WORDS(program, "--host", member[i].address, "--port",
			       format("%ld", port)),
			 false);
		list_add(&servers, endpoint(member[i].address, port));
	}
	for (size_t i = 1; i < launch->crew.count; i++)
		await_port(launch, &member[i], RPC_TITLE, port);
	return servers.count ? list_join(&servers, ",") : NULL;
}

/*
 * Each connection settles on RDMA or TCP by itself, and says little of it. So each
 * worker must have moved more by RDMA than its entry in @before.
 */
static void check_workers(struct launch *launch, long long *before, bool loaded)
{
	for (size_t i = 1; i < launch->crew.count && !launch->dry_run; i++) {
		struct member *member = &launch->crew.member[i];
		json_object *moved = measure_on(launch, member);
		long long bytes = get_whole(moved, "bytes");

		if (bytes >= 0 && bytes <= before[i] &&
		    (loaded || !get_flag(moved, "estimated")))
			die("llama.cpp has fallen back to TCP for %s; on both hosts it must be built with -DGGML_RPC_RDMA=ON, and tbv doctor must pass",
			    member->remote.host);
		if (loaded && (bytes < 0 || get_text(moved, "doubt")))
			notice("whether %s is reached by RDMA is not proven, as %s",
			       member->remote.host,
			       get_text(moved, "doubt") ?:
				       "its device counts no bytes");
		before[i] = bytes;
	}
}

/* This shows a build without RDMA before a large model has crossed by TCP. */
static void try_workers(struct launch *launch, const char *servers)
{
	if (run_on(launch, launch->crew.member,
		   WORDS("llama-server", "--rpc", servers, "--list-devices")))
		die("llama-server cannot use the RPC servers; it must be built with -DGGML_RPC=ON, and the firewall must admit it");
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

/* It listens at once, and answers 503 until the model is loaded. */
static void await_model(struct launch *launch)
{
	await_port(launch, launch->crew.member, launch->title,
		   launch->api_port);
	while (get_whole(ask_server(launch, "/health", NULL), "code") ==
	       HTTP_LOADING)
		pause_for(0.5);
}

static void start_server(struct launch *launch, const char *servers)
{
	struct list words = {};

	list_extend(&words, WORDS("llama-server", model_option(launch->model),
				  launch->model));
	list_add_option(&words, "--rpc", servers);
	add_server_options(launch, &words);
	serve_on(launch, launch->crew.member, launch->title, words.item, false);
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
	static struct launch launch = { "llama", "llama-server",
					.key_variable = "LLAMA_API_KEY" };
	const char *port = NULL, *servers;
	const struct option_spec options[] = {
		LAUNCH_OPTIONS(&launch),
		VALUE("rpc-port", "PORT", &port,
		      "of the RPC servers; default 50052"),
		{},
	};
	struct operands operands = parse_options(argc, argv, options);
	long rpc_port =
		option_whole("--rpc-port", port, USUAL_RPC_PORT, 1, UINT16_MAX);
	int status = launch_read(&launch, &operands, USUAL_API_PORT);
	long long *moved = scratch(launch.crew.count * sizeof(*moved));

	if (status >= 0)
		return status;
	check_arguments(&launch);
	launch_examine(&launch);
	launch_prepare(&launch);
	need_program(&launch, launch.crew.member, WORDS("llama-server"));
	servers = start_workers(&launch, rpc_port);
	if (servers)
		try_workers(&launch, servers);
	check_workers(&launch, moved, false);
	start_server(&launch, servers);
	await_model(&launch);
	check_workers(&launch, moved, true);
	if (!launch.dry_run)
		announce(launch.crew.member,
			 format("the model is loaded, and served on port %ld",
				launch.api_port));
	launch_finish(&launch, SMOKE_REQUEST);
	return EXIT_SUCCESS;
}
