/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The agents of a launcher, one on each host, and their output. */
#ifndef TBV_CMD_LAUNCH_CREW_H
#define TBV_CMD_LAUNCH_CREW_H

#include "util/escape.h"
#include "util/remote.h"

struct member {
	struct remote remote;
	struct session session;
	/* Its standard error; -1 after the end. */
	int errors;
	char line[4096];
	size_t length;
	enum escape escape;
	bool detached;
	/* As its doctor reported it, or NULL. */
	json_object *topology;
	const char *address;
	const char *log;
};

struct crew {
	struct member *member;
	size_t count;
};

void crew_start(struct crew *crew, const char *job);
/*
 * Sends an order and relays everyone's output until the answer comes. Dies if
 * it is a refusal, if any member is lost, or on a signal.
 */
json_object *crew_order(struct crew *crew, struct member *member,
			json_object *order);
/* Ends every agent that is not detached, and waits for it. */
void crew_stop(struct crew *crew);

#endif
