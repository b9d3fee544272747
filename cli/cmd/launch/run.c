// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tbv run: one command on each host, with the variables that PyTorch reads. */
#include "cmd/commands.h"
#include "cmd/launch/launch.h"
#include "model/jobs.h"
#include "util/collectives.h"
#include "util/files.h"
#include "util/quantity.h"

#define USUAL_MASTER_PORT 29500

/* In one pass, so that a value stays text. A shell's ${rank} is left alone. */
static const char *fill_in(const char *word, const char *const *pairs)
{
	char *filled = NULL;
	size_t size;
	FILE *stream = open_memstream(&filled, &size);

	if (!stream)
		out_of_memory();
	for (const char *at = word; *at;) {
		const char *const *pair = pairs;

		while (*pair && !starts_with(at, *pair))
			pair += 2;
		if (*pair && (at == word || at[-1] != '$')) {
			fputs(pair[1], stream);
			at += strlen(pair[0]);
		} else {
			fputc(*at++, stream);
		}
	}
	if (fclose(stream))
		out_of_memory();
	word = format("%s", filled);
	free(filled);
	return word;
}

static struct list command_of(const struct launch *launch, size_t rank)
{
	const struct agent *agent = &launch->crew.agent[rank];
	const char *const *pairs =
		WORDS("{rank}", format("%zu", rank), "{nodes}",
		      format("%zu", launch->crew.count), "{head}",
		      launch->crew.agent->address, "{address}", agent->address,
		      "{device}", agent->device, "{gid}",
		      agent->gid < 0 ? "GID" : format("%lld", agent->gid));
	struct list words = {};

	list_extend(&words, launch->arguments.item);
	for (size_t i = 0; i < words.count; i++)
		words.item[i] = fill_in(words.item[i], pairs);
	return words;
}

/* torchrun reads PET_*, and sets the others again for each process that it starts. */
static void add_rank_variables(struct launch *launch, size_t rank, long port)
{
	const struct crew *crew = &launch->crew;
	struct agent *agent = &crew->agent[rank];
	struct list hosts = {}, addresses = {};

	for (size_t i = 0; i < crew->count; i++) {
		list_add(&hosts, without_user(crew->agent[i].remote.host));
		list_add(&addresses, crew->agent[i].address);
	}
	add_variables(agent, WORDS(format("RANK=%zu", rank),
				   format("NODE_RANK=%zu", rank),
				   format("WORLD_SIZE=%zu", crew->count),
				   "LOCAL_RANK=0", "LOCAL_WORLD_SIZE=1",
				   format("MASTER_ADDR=%s", addresses.item[0]),
				   format("MASTER_PORT=%ld", port)));
	add_variables(
		agent,
		WORDS(format("PET_NNODES=%zu", crew->count),
		      format("PET_NODE_RANK=%zu", rank),
		      format("PET_NPROC_PER_NODE=%ld",
			     launch->found.gpus > 1 ? launch->found.gpus : 1),
		      format("PET_MASTER_ADDR=%s", addresses.item[0]),
		      format("PET_MASTER_PORT=%ld", port),
		      format("PET_LOCAL_ADDR=%s", agent->address)));
	add_variables(
		agent,
		WORDS(format("TBV_HOSTS=%s", list_join(&hosts, ",")),
		      format("TBV_ADDRESSES=%s", list_join(&addresses, ",")),
		      format("TBV_NODE_RANK=%zu", rank)));
}

static void add_command(struct launch *launch, size_t rank)
{
	struct agent *agent = &launch->crew.agent[rank];
	struct list words = command_of(launch, rank);

	if (!strchr(words.item[0], '/'))
		need_program(launch, agent, WORDS(words.item[0]));
	/* A rank that is done must not cut off one that is still saving its results. */
	put_flag(add_server(agent, base_name(words.item[0]), words.item),
		 "may_finish", !launch->persist);
}

static void copy_command(struct launch *launch, const struct list *words)
{
	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->item[i];

		if (starts_with(word, "--api-key=") ||
		    (i && same(words->item[i - 1], "--api-key"))) {
			word = take_secret(word);
			notice("every user of the hosts can read that key in the program's command line; give it by --env if the program reads a variable");
		}
		list_add(&launch->arguments, word);
	}
}

int run_main(int argc, char **argv)
{
	static struct launch launch;
	const char *port = NULL, *gloo = NULL, *collectives = NULL, *program;
	const struct option_spec options[] = {
		LAUNCH_OPTIONS(&launch),
		VALUE("port", "PORT", &port,
		      "the head serves there: wait for it, and leave it open"),
		VALUE("gloo", "TRANSPORT", &gloo,
		      "of PyTorch's Gloo groups: tcp (default) or ibverbs"),
		COLLECTIVES_VALUE(&collectives),
		{},
	};
	struct list command = parse_options(argc, argv, options).passed_on;
	long master_port;

	if (!command.count || !*command.item[0])
		misuse("name the command, as in tbv run --hosts a,b -- torchrun train.py");
	copy_command(&launch, &command);
	launch.api_port = option_whole("--port", port, -1, 1, UINT16_MAX);
	launch.settings.gloo_on_verbs =
		option_choice("--gloo", gloo, WORDS("tcp", "ibverbs"));
	launch.settings.wants_front = wants_front(collectives);
	program = base_name(launch.arguments.item[0]);
	launch_read(&launch, is_job_name(program) ? program : "run");
	launch_examine(&launch);
	master_port = reserve_port_on(&launch, launch.crew.agent,
				      USUAL_MASTER_PORT, false);
	for (size_t rank = 0; rank < launch.crew.count; rank++) {
		add_rank_variables(&launch, rank, master_port);
		add_command(&launch, rank);
	}
	if (port)
		add_port_wait(launch.crew.agent, launch.api_port);
	return launch_finish(&launch);
}
