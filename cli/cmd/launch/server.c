// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the launchers of models share: the server's options, its key and the smoke test. */
#include "cmd/launch/jobs.h"
#include "cmd/launch/launch.h"
#include "util/quantity.h"

/* "--xy" */
#define SHORTEST_OPTION 4

/* What follows the option @name in @word, or NULL. Both servers take an underscore for a hyphen. */
static const char *after_option(const struct launch *launch, const char *word,
				const char *name)
{
	size_t length = 0;

	while (name[length] &&
	       name[length] == (word[length] == '_' ? '-' : word[length]))
		length++;
	if (word[length] && word[length] != '=')
		return NULL;
	if (name[length] && !(launch->server->takes_shortened_options &&
			      length >= SHORTEST_OPTION && name[1] == '-'))
		return NULL;
	return word + length;
}

const char *server_option(const struct launch *launch, const char *name)
{
	const struct list *words = &launch->arguments;
	const char *value = NULL;

	for (size_t i = 0; i < words->count; i++) {
		const char *rest = after_option(launch, words->item[i], name);

		if (rest)
			value = *rest ? rest + 1 : words->item[i + 1];
	}
	return value;
}

void add_server_options(const struct launch *launch, struct list *words)
{
	if (!server_option(launch, "--host"))
		list_add_option(words, "--host", LOCAL_HOST);
	if (!server_option(launch, "--port") && launch->api_port > 0)
		list_add_option(words, "--port",
				format("%ld", launch->api_port));
	list_extend(words, launch->arguments.item);
}

/* The key goes to the head alone, and in its environment. */
static void take_api_key(struct launch *launch, const struct list *words)
{
	const struct server *server = launch->server;
	struct list keys = {};

	for (size_t i = 0; i < words->count; i++) {
		const char *rest =
			after_option(launch, words->item[i], "--api-key");

		if (!rest) {
			list_add(&launch->arguments, words->item[i]);
			continue;
		}
		if (!*rest && ++i == words->count)
			misuse("--api-key needs a value");
		list_add(&keys, take_secret(*rest ? rest + 1 : words->item[i]));
		while (i + 1 < words->count && *words->item[i + 1] != '-')
			list_add(&keys, take_secret(words->item[++i]));
	}
	if (keys.count > 1 && !server->takes_several_keys)
		misuse("%s takes several keys only in a command line, where all can read them; put them in its --config file",
		       server->title);
	launch->serving.api_key = keys.count ? list_join(&keys, ",") :
					       getenv(server->key_variable);
}

int server_read(struct launch *launch, const struct operands *operands)
{
	const struct server *server = launch->server;

	if (launch->serving.stop && launch->dry_run)
		return printf("%s tbv jobs stop %s\n", paint(BOLD, "[#]"),
			      check_job_name(launch->name ?: server->name)) < 0;
	if (launch->serving.stop)
		return stop_job_named(&launch->cluster,
				      launch->name ?: server->name);
	take_api_key(launch, &operands->passed_on);
	launch_read(launch, launch->serving.smoke ?
				    format("%s-smoke", server->name) :
				    server->name);
	if (!operands->own.count || !*operands->own.item[0])
		misuse("name the model");
	if (launch->serving.smoke && launch->detach)
		misuse("--smoke ends by itself, and cannot --detach or --persist");
	launch->model = operands->own.item[0];
	launch->api_port = option_whole("--port",
					server_option(launch, "--port"),
					server->usual_port, 1, UINT16_MAX);
	option_bytes("--min", launch->serving.minimum, 0);
	return -1;
}

/* One that listens everywhere is asked on this host's own address. */
static const char *api_host(const struct launch *launch)
{
	struct list hosts = split(server_option(launch, "--host"), ",");

	if (!hosts.count || same(hosts.item[0], "0.0.0.0"))
		return LOCAL_HOST;
	return same(hosts.item[0], "::") ? "::1" : hosts.item[0];
}

json_object *add_request(struct launch *launch, const char *kind,
			 const char *path)
{
	json_object *step = add_step(launch->crew.agent, kind, NULL);

	put_text(step, "path",
		 format("%s%s", server_option(launch, "--api-prefix") ?: "",
			path));
	put_text(step, "host", api_host(launch));
	put_whole(step, "port", launch->api_port);
	put_text(step, "key_variable", launch->server->key_variable);
	return step;
}

int server_finish(struct launch *launch)
{
	struct agent *head = launch->crew.agent;
	struct list environment;
	json_object *step;

	if (launch->serving.api_key) {
		environment = get_words(head->plan, "environment");
		list_add(&environment,
			 format("%s=%s", launch->server->key_variable,
				launch->serving.api_key));
		put_words(head->plan, "environment", environment.item);
	}
	if (launch->serving.smoke) {
		announce(head,
			 "ask for tokens, and count the RDMA that they take");
		add_meeting(launch);
		step = add_request(launch, "smoke", "/v1/completions");
		put_text(step, "body", launch->server->smoke_request);
		put_whole(step, "least",
			  option_bytes("--min",
				       launch->serving.minimum ?: SMOKE_MINIMUM,
				       0));
	}
	return launch_finish(launch);
}
