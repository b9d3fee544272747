/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Measures the RDMA traffic of this process's descendants. */
#ifndef TBV_MODEL_METER_H
#define TBV_MODEL_METER_H

#include "model/traffic.h"

#define MAX_OTHER_USERS 8

struct meter {
	struct devices ports;
	/* Count the other processes too. */
	bool whole_host;

	/* Our driver's count for the descendants, or -1. */
	int tally;
	struct traffic *before;
	/* Kept outside scratch memory, which each look gives back. */
	char other_users[MAX_OTHER_USERS][80];
	size_t other_user_count;
	bool users_unknown;
	/* What others moved, and the tally leaves out; -1 without one. */
	long long others_bytes;
};

/* Set @ports and @whole_host first. Only QPs that are created later count. */
void meter_start(struct meter *meter);
/* Call often: without a tally, it must notice the others while they are there. */
void meter_look(struct meter *meter);
/* The flows of all ports since the start. IP is always the whole host's. */
struct traffic meter_read(struct meter *meter);
/* Sent plus received, or -1 if a port does not count them. */
long long rdma_bytes(const struct traffic *traffic);
/* Why the bytes may not be the descendants' own, or NULL. */
const char *meter_doubt(const struct meter *meter);

#endif
