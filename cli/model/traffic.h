/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Byte and error counts of a port, for status and prove. */
#ifndef TBV_MODEL_TRAFFIC_H
#define TBV_MODEL_TRAFFIC_H

#include "model/device.h"

#define ERROR_KINDS 25

/* To and from one peer; or, for other devices than ours, all of them. */
struct flow {
	const char *key;
	const char *name;
	const char *interface;
	/* A peer that has left keeps its counts. */
	bool present;
	/* -1 if the device does not count them. */
	long long rdma_tx, rdma_rx;
	long long ip_tx, ip_rx;
	long long errors[ERROR_KINDS];
};

/* Soft-RoCE shares its interface's counters with IP. */
struct shared_wire {
	long long rdma_packets[2], packets[2], bytes[2];
	long long tcp_segments[2], loopback_packets;
};

struct traffic {
	double time;
	struct flow *flow;
	size_t count;
	bool includes_ip;
	bool estimated;
	int mtu;
	struct shared_wire wire;
};

struct traffic read_traffic(const struct device *device);
struct traffic traffic_between(const struct traffic *before,
			       const struct traffic *after);
const struct flow *find_flow(const struct traffic *traffic, const char *key);

/* Whether this counter of "errors" also moves on a healthy link. */
bool is_routine(const char *counter);
/* Those that are not, as in "link_resets 1, rail_failures 2"; NULL if none. */
const char *flow_errors(const struct flow *flow);
void describe_flow(json_object *object, const struct flow *flow);

/* Received plus sent. */
long long interface_bytes(const char *interface);

#endif
