/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Keeps other networks from the listeners of what the agent starts. */
#ifndef TBV_CMD_AGENT_FENCE_H
#define TBV_CMD_AGENT_FENCE_H

#include "model/device.h"

#include <sys/types.h>

/*
 * Later children take calls only from this host and the addresses in @hosts,
 * except on @open_port, which may be -1.
 */
void raise_fence(const struct devices *ports, const struct list *hosts,
		 long open_port);
/* False for a program that is linked statically. */
bool is_fenced(pid_t pid);

#endif
