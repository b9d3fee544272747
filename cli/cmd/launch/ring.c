// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sorts the hosts of a launcher into the order of their cables. */
#include "cmd/launch/ring.h"

static const char *guid_of(const struct agent *agent)
{
	json_object *host;

	for_each_item(host, get_value(agent->topology, "hosts"))
		if (!get_whole(host, "hops"))
			return get_text(host, "guid");
	return NULL;
}

static const char *guid_at(json_object *hosts, size_t place)
{
	return get_text(json_object_array_get_idx(hosts,
						  place % array_length(hosts)),
			"guid");
}

bool sort_into_ring(struct crew *crew)
{
	json_object *hosts = get_value(crew->agent->topology, "hosts");
	struct agent *sorted = scratch(crew->count * sizeof(*sorted));
	size_t places = array_length(hosts), start = 0, count = 0;

	if (same(get_text(crew->agent->topology, "shape"), "mesh"))
		return false;
	while (start < places &&
	       !same(guid_at(hosts, start), guid_of(crew->agent)))
		start++;
	for (size_t place = start; place < start + places; place++)
		for (size_t i = 0; i < crew->count && count < crew->count; i++)
			if (same(guid_at(hosts, place),
				 guid_of(&crew->agent[i])))
				sorted[count++] = crew->agent[i];
	if (count < crew->count)
		return false;
	crew->agent = sorted;
	return true;
}

/* It puts its own host first and compares the others' addresses as text. */
void check_rank_order(const struct crew *crew)
{
	bool rising = true, falling = true;
	struct list names = {};

	for (size_t i = 2; i < crew->count; i++) {
		int order = strcmp(crew->agent[i - 1].address,
				   crew->agent[i].address);

		rising &= order < 0;
		falling &= order > 0;
	}
	if (rising || falling)
		return;
	for (size_t i = 0; i < crew->count; i++)
		list_add(&names, crew->agent[i].remote.host);
	notice("on Ray, vLLM ranks hosts by address, so its ring will not follow the cables, and more is relayed; to mend that, run tbv up 192.168.77.N/24 with N counting from 1 along %s",
	       list_join(&names, ", "));
}
