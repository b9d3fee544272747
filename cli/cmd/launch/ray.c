// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Starts Ray on each host, with a token that only this job knows. */
#include "cmd/launch/ray.h"

#include "cmd/launch/ring.h"

#define USUAL_PORT 6379
#define JOIN_SECONDS 90
#define FIRST_WITH_TOKENS "2.52"

static void check_release(struct launch *launch)
{
	const char *version = after(get_text(try_on(launch, launch->crew.agent,
						    WORDS("ray", "--version")),
					     "output"),
				    "version ");

	if (version && strverscmp(version, FIRST_WITH_TOKENS) < 0)
		notice("Ray before " FIRST_WITH_TOKENS
		       " takes no token, so every user of these hosts can run code through it");
}

/* With --block, it ends as soon as one of Ray's daemons does. */
static void add_node(struct launch *launch, struct agent *agent, long port)
{
	struct agent *head = launch->crew.agent;
	struct list words = {};

	list_extend(&words,
		    WORDS("ray", "start",
			  format("--node-ip-address=%s", agent->address),
			  format("--num-gpus=%ld", launch->found.gpus),
			  "--disable-usage-stats", "--block"));
	if (agent == head)
		list_extend(&words, WORDS("--head", format("--port=%ld", port),
					  "--include-dashboard=false"));
	else
		list_add(&words,
			 format("--address=%s", endpoint(head->address, port)));
	add_server(agent, "Ray", words.item);
}

/* ray status has a line such as "0.0/2.0 GPU". */
static void await_gpus(struct launch *launch)
{
	long gpus = launch->found.gpus * (long)launch->crew.count;
	json_object *step = add_step(launch->crew.agent, "await output",
				     WORDS("ray", "status"));

	put_text(step, "text", format("/%ld.0 GPU", gpus));
	put_whole(step, "seconds", JOIN_SECONDS);
	put_text(
		step, "advice",
		format("Ray does not have all %s after %d s; see tbv doctor --hosts",
		       plural(gpus, "GPU"), JOIN_SECONDS));
}

void add_ray(struct launch *launch, long wanted_port)
{
	struct crew *crew = &launch->crew;
	long port = reserve_port_on(launch, crew->agent,
				    wanted_port ?: USUAL_PORT, wanted_port);
	const char *const *settings = WORDS(
		"RAY_AUTH_MODE=token",
		format("RAY_AUTH_TOKEN=%s",
		       getenv("RAY_AUTH_TOKEN") ?: random_token()),
		format("RAY_ADDRESS=%s", endpoint(crew->agent->address, port)));

	for (size_t i = 0; i < crew->count; i++) {
		need_program(launch, &crew->agent[i], WORDS("ray"));
		add_variables(&crew->agent[i], settings);
	}
	check_release(launch);
	if (launch->found.in_ring_order)
		check_rank_order(crew);
	add_node(launch, crew->agent, port);
	add_port_wait(crew->agent, port);
	add_meeting(launch);
	for (size_t i = 1; i < crew->count; i++)
		add_node(launch, &crew->agent[i], port);
	await_gpus(launch);
}

void watch_ray_workers(struct launch *launch)
{
	add_meeting(launch);
	for (size_t i = 0; i < launch->crew.count; i++) {
		json_object *step =
			add_step(&launch->crew.agent[i], "watch", NULL);

		put_text(step, "process", "ray::RayWorker");
		put_text(step, "title", "vLLM's worker");
	}
}
