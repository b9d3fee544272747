/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Who is cabled to whom. Neighbours tell each other their whole map, and a host
 * believes about each other host only the neighbour that is nearest to it
 * (Gallager's shortest path topology algorithm). That needs no sequence numbers
 * and no ageing, so nothing that a host has said outlives its cable.
 */
#ifndef TBV_ENGINE_RELAY_MAP_H
#define TBV_ENGINE_RELAY_MAP_H

#include "engine/wire.h"

/* Eight hosts allow 23 shortest ways from one of them, the empty one included. */
#define TBV_MAX_ITINERARIES 24U

/* The nearest hosts, by distance; its maker comes first. All else is zero. */
struct tbv_map {
	u32 count;
	u64 hosts[TBV_MAX_HOSTS];
	/* A bit for each of @hosts. One that does not relay has none. */
	u8 neighbours[TBV_MAX_HOSTS];
	u8 marks[TBV_MAX_HOSTS]; /* of enum tbv_mark */
	u8 distances[TBV_MAX_HOSTS]; /* not on the wire */
};

/* Both ends of a way, and the hosts between them. */
struct tbv_itinerary {
	u32 count;
	u64 hosts[TBV_MAX_HOSTS];
};

/* A host at the other end of a working cable, and what it last told us. */
struct tbv_neighbour {
	u64 guid;
	struct tbv_map map;
};

static inline u64 tbv_destination(const struct tbv_itinerary *itinerary)
{
	return itinerary->hosts[itinerary->count - 1];
}

void tbv_map_build(struct tbv_map_wire *wire, const struct tbv_map *map);
bool tbv_map_parse(struct tbv_map *map, const void *data, u32 size);
bool tbv_map_equal(const struct tbv_map *a, const struct tbv_map *b);
void tbv_map_survey(struct tbv_map *map, u64 self, u8 marks,
		    struct tbv_neighbour *const *neighbours, u32 count);
u32 tbv_map_itineraries(const struct tbv_map *map, struct tbv_itinerary *list);

#endif
