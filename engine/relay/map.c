// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Makes a map from the neighbours' maps, and finds the shortest ways on it. */

#include "engine/relay/map.h"

/* Returns the map's count if it lacks @guid. */
static u32 index_of(const struct tbv_map *map, u64 guid)
{
	u32 index = 0;

	while (index < map->count && map->hosts[index] != guid)
		index++;
	return index;
}

void tbv_map_build(struct tbv_map_wire *wire, const struct tbv_map *map)
{
	for (u32 i = 0; i < TBV_MAX_HOSTS; i++) {
		wire->hosts[i] = cpu_to_le64(map->hosts[i]);
		wire->neighbours[i] = map->neighbours[i];
		wire->marks[i] = map->marks[i];
	}
}

bool tbv_map_parse(struct tbv_map *map, const void *data, u32 size)
{
	struct tbv_map_wire wire;

	if (size != sizeof(wire))
		return false;
	memcpy(&wire, data, sizeof(wire));
	memset(map, 0, sizeof(*map));
	for (u32 i = 0; i < TBV_MAX_HOSTS && wire.hosts[i]; i++) {
		if (index_of(map, le64_to_cpu(wire.hosts[i])) != i)
			return false;
		map->hosts[i] = le64_to_cpu(wire.hosts[i]);
		map->neighbours[i] = wire.neighbours[i];
		map->marks[i] = wire.marks[i];
		map->count++;
	}
	for (u32 i = 0; i < map->count; i++)
		if (map->neighbours[i] >> map->count ||
		    map->neighbours[i] >> i & 1)
			return false;
	return map->count;
}

bool tbv_map_equal(const struct tbv_map *a, const struct tbv_map *b)
{
	return !memcmp(a->hosts, b->hosts, sizeof(a->hosts)) &&
	       !memcmp(a->neighbours, b->neighbours, sizeof(a->neighbours)) &&
	       !memcmp(a->marks, b->marks, sizeof(a->marks));
}

/* Notes a cable from host @from. Returns whether it leads to a new host. */
static bool add_cable(struct tbv_map *map, u32 from, u64 guid)
{
	u32 to = index_of(map, guid);

	if (to == TBV_MAX_HOSTS)
		return false;
	map->neighbours[from] |= 1U << to;
	if (to < map->count)
		return false;
	map->hosts[to] = guid;
	map->distances[to] = map->distances[from] + 1;
	map->count++;
	return true;
}

void tbv_map_survey(struct tbv_map *map, u64 self, u8 marks,
		    struct tbv_neighbour *const *neighbours, u32 count)
{
	const struct tbv_map *witnesses[TBV_MAX_HOSTS] = {};

	*map = (struct tbv_map){ .count = 1,
				 .hosts = { self },
				 .marks = { marks } };
	for (u32 i = 0; i < count; i++)
		if (add_cable(map, 0, neighbours[i]->guid))
			witnesses[map->count - 1] = &neighbours[i]->map;

	for (u32 from = 1; from < map->count; from++) {
		const struct tbv_map *witness = witnesses[from];
		u32 there = index_of(witness, map->hosts[from]);

		if (there == witness->count)
			continue;
		map->marks[from] = witness->marks[there];
		for (u32 i = 0; i < witness->count; i++)
			if (witness->neighbours[there] >> i & 1 &&
			    add_cable(map, from, witness->hosts[i]))
				witnesses[map->count - 1] = witness;
	}
}

static bool leads_on(const struct tbv_map *map, u32 from, u32 to)
{
	return map->neighbours[from] >> to & 1 && map->neighbours[to] &&
	       map->distances[to] == map->distances[from] + 1;
}

/*
 * Fills @list, which has room for %TBV_MAX_ITINERARIES, with every shortest way
 * to each host that relays. Those that need no relay are among them.
 */
u32 tbv_map_itineraries(const struct tbv_map *map, struct tbv_itinerary *list)
{
	u32 count = 1;

	list[0] = (struct tbv_itinerary){ 1, { map->hosts[0] } };
	for (u32 i = 0; i < count; i++) {
		u32 from = index_of(map, tbv_destination(&list[i]));

		for (u32 to = 0; to < map->count; to++) {
			if (!leads_on(map, from, to) ||
			    count == TBV_MAX_ITINERARIES)
				continue;
			list[count] = list[i];
			list[count].hosts[list[count].count++] = map->hosts[to];
			count++;
		}
	}
	return count;
}
