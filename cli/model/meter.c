// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Our driver keeps a tally for a tree of processes. Other devices count only
 * whole ports, so their counts mean something only while nobody else is active.
 */
#include "model/meter.h"

#include "model/users.h"
#include "util/files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define TALLY_FILE "/proc/driver/" USB4_MODULE "_tally"
#define TALLY_BYTES (4 * KIB)

/* Made-up files have no kernel to ask. */
static bool must_look(const struct meter *meter)
{
	return meter->tally < 0 && !meter->whole_host && system_is_live();
}

static void look(struct meter *meter, enum user_kinds kinds)
{
	void *mark = scratch_mark();
	struct list users = {};

	for (size_t i = 0; i < meter->other_user_count; i++)
		list_add(&users, meter->other_users[i]);
	for (size_t i = 0; i < meter->ports.count && must_look(meter); i++)
		meter->users_unknown |=
			!add_other_users(&meter->ports.item[i], &users, kinds);
	for (size_t i = meter->other_user_count;
	     i < users.count && i < MAX_OTHER_USERS; i++)
		snprintf(meter->other_users[meter->other_user_count++],
			 sizeof(*meter->other_users), "%s", users.item[i]);
	scratch_release(mark);
}

/* Meanwhile, a QP with no owner may be that of a descendant which is exiting. */
void meter_look(struct meter *meter)
{
	look(meter, PROCESSES_TOO);
}

void meter_start(struct meter *meter)
{
	const struct devices *ports = &meter->ports;

	meter->tally = -1;
	meter->others_bytes = -1;
	if (ports->count == 1 && ports->item->kind == KIND_USB4 &&
	    !meter->whole_host && system_is_live())
		meter->tally = open(TALLY_FILE, O_RDONLY | O_CLOEXEC);
	meter->before = scratch(ports->count * sizeof(*meter->before));
	for (size_t i = 0; i < ports->count; i++)
		meter->before[i] = read_traffic(&ports->item[i]);
	look(meter, HIDDEN_TOO);
}

long long rdma_bytes(const struct traffic *traffic)
{
	long long bytes = 0;

	for (size_t i = 0; i < traffic->count; i++) {
		const struct flow *flow = &traffic->flow[i];

		if (flow->rdma_tx < 0 || flow->rdma_rx < 0)
			return -1;
		bytes += flow->rdma_tx + flow->rdma_rx;
	}
	return bytes;
}

/* It has a line "peerN SENT RECEIVED" for each peer. */
static void apply_tally(struct meter *meter, struct traffic *traffic)
{
	long long of_all = rdma_bytes(traffic);
	char *text = scratch(TALLY_BYTES);

	if (pread(meter->tally, text, TALLY_BYTES - 1, 0) < 0)
		die("the module was unloaded meanwhile: %s", strerror(errno));
	for (size_t i = 0; i < traffic->count; i++) {
		struct flow *flow = &traffic->flow[i];
		char *rest;

		flow->rdma_tx = strtoll(
			line_after(text, format("%s ", flow->key)) ?: "", &rest,
			10);
		flow->rdma_rx = strtoll(rest, NULL, 10);
	}
	of_all -= rdma_bytes(traffic);
	meter->others_bytes = of_all > 0 ? of_all : 0;
}

static void append_flows(struct traffic *all, const struct traffic *more)
{
	struct flow *flows =
		scratch((all->count + more->count) * sizeof(*flows));

	for (size_t i = 0; i < all->count + more->count; i++)
		flows[i] = i < all->count ? all->flow[i] :
					    more->flow[i - all->count];
	all->flow = flows;
	all->count += more->count;
	all->time = more->time;
	all->estimated |= more->estimated;
}

struct traffic meter_read(struct meter *meter)
{
	struct traffic all = {};

	for (size_t i = 0; i < meter->ports.count; i++) {
		const struct device *port = &meter->ports.item[i];
		struct traffic after = read_traffic(port);
		struct traffic change =
			traffic_between(&meter->before[i], &after);

		if (meter->ports.count > 1 && port->kind != KIND_USB4)
			change.flow->name = port_name(port);
		append_flows(&all, &change);
	}
	if (meter->tally >= 0)
		apply_tally(meter, &all);
	look(meter, HIDDEN_TOO);
	return all;
}

const char *meter_doubt(const struct meter *meter)
{
	struct list users = {};

	for (size_t i = 0; i < meter->other_user_count; i++)
		list_add(&users, meter->other_users[i]);
	if (users.count)
		return format(
			"%s used %s too, which cannot tell their bytes apart",
			list_join(&users, ", "), port_names(&meter->ports));
	if (meter->users_unknown)
		return format("the kernel does not tell who else used %s",
			      port_names(&meter->ports));
	return NULL;
}
