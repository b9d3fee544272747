/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which USB4 hosts share a cable, as the driver has learned it. */
#ifndef TBV_MODEL_TOPOLOGY_H
#define TBV_MODEL_TOPOLOGY_H

#include "model/fabric.h"
#include "util/json.h"

#define MAX_MAPPED_HOSTS 8

/* A host in the driver's map of the cables, which includes this one. */
struct mapped_host {
	const char *guid;
	const char *name;
	/* 0 for this host, 1 for one with a cable to it. */
	int hops;
	bool relays;
	/* A bit for each index into host[]. */
	unsigned int neighbours;
};

enum shape {
	/* Fewer than three hosts. */
	SHAPE_NONE,
	SHAPE_RING,
	SHAPE_LINE,
	SHAPE_MESH,
	SHAPE_PARTIAL_MESH,
};

struct topology {
	/*
	 * In ring order: each has a cable to the next, if any order gives that.
	 * Every host finds the same order.
	 */
	struct mapped_host host[MAX_MAPPED_HOSTS];
	size_t count;
	enum shape shape;
};

struct topology read_topology(const struct fabric *fabric);
/* Adds "topology", unless there are fewer than three hosts. */
void describe_topology(json_object *report, const struct topology *topology);
void draw_topology(json_object *description);

/* The host that has this rank in a job on all of them. */
const struct mapped_host *ranked(const struct topology *topology, size_t rank);

#endif
