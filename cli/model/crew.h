/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The agents of a command, one on each host, and their output. */
#ifndef TBV_MODEL_CREW_H
#define TBV_MODEL_CREW_H

#include "model/cluster.h"
#include "util/output.h"

/* The near end of one host's "tbv agent". That host need not be a member. */
struct agent {
	struct remote remote;
	struct session session;
	/* Its standard error; -1 after the end. */
	int errors;
	struct line_cutter cutter;
	char last_line[256];
	/* An order is open until the answer comes. A lost session answers with an "error". */
	bool is_awaited;
	json_object *answer;
	/* Why it has dropped out of work that the others go on with, or NULL. */
	const char *failure;

	/* As its doctor reported them, or NULL. */
	json_object *node, *topology;
	const char *address, *device;
	long long gid;
	/* This host's share of the job. */
	json_object *plan;
};

struct crew {
	struct agent *agent;
	size_t count;
};

#define for_each_remaining(at, crew)                                     \
	for ((at) = (crew)->agent; (at) < (crew)->agent + (crew)->count; \
	     (at)++)                                                     \
		if (!(at)->failure)

struct crew new_crew(const struct cluster *cluster);
/* From here on, a signal ends the agents and all that depends on them. */
void crew_start(struct crew *crew);
/* Also for an agent whose session has been closed. */
void start_agent(struct agent *agent);
void crew_send(struct agent *agent, json_object *order);
/* Relays everyone's output until an answer comes. Gives NULL if none is awaited. */
struct agent *crew_hear(struct crew *crew);
/* The same, but an "error" is the end. */
struct agent *crew_hear_or_fail(struct crew *crew);
/* Waits for all answers in that way. */
void crew_gather(struct crew *crew);
json_object *crew_ask(struct crew *crew, struct agent *agent,
		      json_object *order);
void crew_ask_all(struct crew *crew, json_object *order);
/* Waits for all answers. An "error" becomes that agent's failure. */
void crew_collect(struct crew *crew);
/* The same after sending @order to all that have not dropped out. */
void crew_ask_rest(struct crew *crew, json_object *order);
/* Stops the crew, and says who has dropped out and who is done. Gives the exit status. */
int crew_conclude(struct crew *crew);
/* Ends the agents, and waits for them. */
void crew_stop(struct crew *crew);
/* Stops the crew first, so that the reason is the last line. */
void crew_fail(struct crew *crew, int status, const char *pattern, ...)
	PRINTF_LIKE(3) NO_RETURN;
const char *host_label(const struct agent *agent);

#endif
