/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The agent's children: starting them, relaying their output, and ending them. */
#ifndef TBV_CMD_AGENT_KEEPER_H
#define TBV_CMD_AGENT_KEEPER_H

#include "util/text.h"

#include <sys/types.h>

#define STOP_SECONDS 30

struct keeper {
	/* The children write to [1]. */
	int output[2];
	int log;
	/* The last child that was started, while it runs. */
	pid_t child;
	int child_end;
	int status;
};

/* Takes the lock of @job on this host, or dies. */
void keeper_start(struct keeper *keeper, const char *job);
/* With -1 for @output, that goes to the log and to the launcher. */
bool keeper_spawn(struct keeper *keeper, const char *const *argv, int output);
/* Relays and reaps for a moment. Gives whether @input is readable. */
bool keeper_tick(struct keeper *keeper, int input);
/* Relays what a child that has ended left behind. */
void keeper_drain(struct keeper *keeper);
void keeper_stop(struct keeper *keeper);
/* Ends the agent that holds the lock of @job. Gives whether there was one. */
bool stop_other_keeper(const char *job);

#endif
