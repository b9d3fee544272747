/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What tbv run, tbv vllm and tbv llama share. Each looks at the hosts, writes a
 * plan of steps for each, and has the agents carry the plans out.
 */
#ifndef TBV_CMD_LAUNCH_LAUNCH_H
#define TBV_CMD_LAUNCH_LAUNCH_H

#include "model/crew.h"
#include "model/ports.h"
#include "util/options.h"
#include "util/token.h"

#define SMOKE_MINIMUM "16K"
#define LOCAL_HOST "127.0.0.1"

#define LAUNCH_OPTIONS(launch)                                                   \
	HOSTS_LIST(&(launch)->cluster.given,                                     \
		   "as ssh knows them, or all; the first is the head"),          \
		CONTAINER_VALUE(&(launch)->cluster.remote.container),            \
		VALUE("image", "IMAGE", &(launch)->image,                        \
		      "make a container of it on each, for as long as the job"), \
		LIST("volume", "FOLDER:INSIDE", &(launch)->volumes,              \
		     "give that container another folder"),                      \
		VALUE("name", "NAME", &(launch)->name,                           \
		      "for tbv jobs; by default the program's"),                 \
		FLAG("detach", &(launch)->detach,                                \
		     "leave it running once it is ready"),                       \
		FLAG("persist", &(launch)->persist,                              \
		     "the same, and bring it back after a crash or a reboot"),   \
		FLAG("dry-run", &(launch)->dry_run,                              \
		     "print the steps and take none"),                           \
		VALUE("wrapper", "DIR", &(launch)->settings.wrapper,             \
		      "take the programs from DIR/bin"),                         \
		LIST("env", "NAME[=VALUE]", &(launch)->settings.variables,       \
		     "set a variable, or pass it on"),                           \
		FLAG("all-processes", &(launch)->settings.all_processes,         \
		     "count the whole host's RDMA, as tbv prove can"),           \
		DEVICES_LIST(&(launch)->settings.devices),                       \
		VALUE("interface", "NAME", &(launch)->settings.interface,        \
		      "for set-up traffic; by default the device's own"),        \
		LIST("ignore", "CHECK,...", &(launch)->ignored,                  \
		     "go on although these checks of doctor fail"),              \
		SSH_VALUE(&(launch)->cluster.remote.ssh)

#define SERVER_OPTIONS(launch)                                                     \
	LAUNCH_OPTIONS(launch),                                                    \
		FLAG("smoke", &(launch)->serving.smoke,                            \
		     "ask for a few tokens, fail unless they took RDMA, and end"), \
		VALUE("min", "BYTES", &(launch)->serving.minimum,                  \
		      "the least RDMA for --smoke; default " SMOKE_MINIMUM),       \
		FLAG("stop", &(launch)->serving.stop,                              \
		     "end it, as tbv jobs stop does")

/* A program that serves a model. */
struct server {
	/* Such as "vllm", "vLLM" and "VLLM_API_KEY". */
	const char *name, *title, *key_variable;
	long usual_port;
	bool takes_shortened_options, takes_several_keys;
	/* Its head sends the weights, and what the GPUs cannot hold stays with the CPUs. */
	bool loads_on_head;
	/* The program that tells its release. */
	const char *program;
	const char *smoke_request;
	/* What its steps have shown once it is ready on several hosts, or NULL. */
	const char *assurance;
};

/* What the user has asked of a server. It stays empty for tbv run. */
struct serving {
	bool smoke, stop;
	/* The least RDMA for the smoke test, as it was typed. */
	const char *minimum;
	const char *api_key;
};

/* How each host runs its share of the job. They travel in the plans. */
struct rank_settings {
	struct list variables, devices;
	const char *interface, *wrapper;
	bool all_processes, gloo_on_verbs, wants_front;
};

/* What the look at the hosts has found. */
struct survey {
	/* As describe_weights() gives them, from the first host that has the model. */
	json_object *weights;
	/* Of the host that has the fewest. */
	long gpus;
	bool strix_halo, in_ring_order;
};

struct launch {
	/* NULL for tbv run. */
	const struct server *server;
	struct serving serving;

	const char *name, *model, *image;
	struct list volumes;
	/* The user's own, for the server; or the command of tbv run. */
	struct list arguments;
	struct rank_settings settings;
	/* The head's port that the fence leaves open, or -1. */
	long api_port;

	bool detach, persist, dry_run;
	/* The checks whose failure does not stop the launch. */
	struct list ignored;

	struct cluster cluster;
	struct crew crew;
	struct survey found;
};

/* launch.c. Call these in turn, and add the job's steps before the last. */
void launch_read(struct launch *launch, const char *usual_name);
/* Runs doctor on all, sorts the crew, and learns the addresses. */
void launch_examine(struct launch *launch);
/* Runs the job to its end, or detaches. Gives the exit status. */
int launch_finish(struct launch *launch);

/* look.c. Each ends the launch with one line, and none asks a host under --dry-run. */
/* Whether --ignore has it. */
bool passes_over(const struct launch *launch, const char *check);
/* By this host's copy of the model, if it has one. */
void check_fit_early(struct launch *launch);
void check_ways(struct launch *launch);
void check_engines(struct launch *launch);
/* Sees to it that each host that needs the model has all of it. */
void supply_models(struct launch *launch, bool may_copy);

/* supplies.c */
void make_containers(struct launch *launch);
/* Copies this host's model to those that need it and lack it. */
void bring_model(struct launch *launch);
bool needs_model(const struct launch *launch, const struct agent *agent);
/* Whether the model is meant as a path, and not as a name or a URL. */
bool is_path(const char *model);

/* surroundings.c */
/* Turns --env into a list of NAME=VALUE. */
void read_variables(struct launch *launch);
/* Adds the variables, the folder and the PATH of this shell. */
void put_surroundings(const struct launch *launch, json_object *plan);
/* Gives a copy, and wipes it from this process's command line. */
const char *take_secret(const char *argument);

/* server.c */
/* In place of launch_read(). Gives -1, or the exit status if --stop has done all. */
int server_read(struct launch *launch, const struct operands *operands);
/* The value of one of the user's own options for the server, or NULL. */
const char *server_option(const struct launch *launch, const char *name);
/* Adds the address and the port of the API, and then the user's own options. */
void add_server_options(const struct launch *launch, struct list *words);
/* A step of the head's that calls the API. */
json_object *add_request(struct launch *launch, const char *kind,
			 const char *path);
/* In place of launch_finish(). */
int server_finish(struct launch *launch);

/* plan.c. Under --dry-run, no host is asked, and the answers are NULL or the usual ones. */
void announce(const struct agent *agent, const char *step);
/* An order that the agent passes into the container. */
json_object *order_inside(const struct launch *launch, json_object *order);
/* The first of @names that the host has, or else the launch fails. */
const char *need_program(struct launch *launch, struct agent *agent,
			 const char *const *names);
/* Runs it now. Gives "status" and "output". */
json_object *try_on(struct launch *launch, struct agent *agent,
		    const char *const *words);
/* Gives @port, or unless it must be @exact, the next one that is free there. */
long reserve_port_on(struct launch *launch, struct agent *agent, long port,
		     bool exact);
/* NAME=VALUE, which the user's --env can override. */
void add_variables(struct agent *agent, const char *const *settings);
/* cmd/rank/steps.c has the kinds. @words are a command, or NULL. */
json_object *add_step(struct agent *agent, const char *kind,
		      const char *const *words);
/* Starts a program whose end, with any status, is a failure of the job. */
json_object *add_server(struct agent *agent, const char *title,
			const char *const *words);
void add_port_wait(struct agent *agent, long port);
/* No host goes on until all have come this far. */
void add_meeting(struct launch *launch);
/* ADDRESS:PORT, with brackets around IPv6. */
const char *endpoint(const char *address, long port);

#endif
