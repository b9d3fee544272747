// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Learns which peer a MAC is behind, as a switch does, in a table of fixed size. */

#include "engine/login/stations.h"

#define PLACE_BITS 8
#define MULTICAST_BIT (1ULL << 40)

static u32 place_in(u64 entry)
{
	return entry % (1U << PLACE_BITS);
}

static struct tbv_station *set_of(struct tbv_stations *stations, u64 mac)
{
	return stations
		->sets[(tbv_mix(stations->key, mac) >> 32) % TBV_STATION_SETS];
}

/* Sets *@place to where its entry says that it is. */
static struct tbv_station *look_up(struct tbv_stations *stations, u64 mac,
				   u32 *place)
{
	struct tbv_station *set = set_of(stations, mac);

	*place = TBV_STATION_UNKNOWN;
	for (u32 way = 0; mac && way < TBV_STATION_WAYS; way++) {
		u64 entry = READ_ONCE(set[way].entry);

		if (entry >> PLACE_BITS == mac) {
			*place = place_in(entry);
			return &set[way];
		}
	}
	return NULL;
}

u32 tbv_station_find(struct tbv_stations *stations, u64 mac)
{
	u32 place;

	look_up(stations, mac, &place);
	return place;
}

/* Finds it too. It then gives way only where its whole set is kept. */
u32 tbv_station_keep(struct tbv_stations *stations, u64 mac)
{
	u32 place;
	struct tbv_station *station = look_up(stations, mac, &place);

	if (station && !READ_ONCE(station->kept))
		WRITE_ONCE(station->kept, true);
	return place;
}

/* The least is given up first. */
static u64 worth_of(const struct tbv_station *station)
{
	u64 kept = READ_ONCE(station->kept);

	return kept << 63 | READ_ONCE(station->heard_at);
}

/* Its own entry, or else the one that has been silent longest. */
static struct tbv_station *choose_way(struct tbv_station *set, u64 mac)
{
	struct tbv_station *oldest = set;

	for (u32 way = 0; way < TBV_STATION_WAYS; way++) {
		if (READ_ONCE(set[way].entry) >> PLACE_BITS == mac)
			return &set[way];
		if (worth_of(&set[way]) < worth_of(oldest))
			oldest = &set[way];
	}
	return oldest;
}

/* No peer can take the entry of a station that is here. @now is in any unit. */
void tbv_station_learn(struct tbv_stations *stations, u64 mac, u32 place,
		       u64 now)
{
	struct tbv_station *station = choose_way(set_of(stations, mac), mac);
	u64 heard_at = place == TBV_STATION_HERE ? TBV_NEVER : now;
	u64 entry = mac << PLACE_BITS | place;

	if (!mac || mac & MULTICAST_BIT ||
	    READ_ONCE(station->heard_at) == TBV_NEVER)
		return;
	if (READ_ONCE(station->entry) >> PLACE_BITS != mac)
		WRITE_ONCE(station->kept, false);
	if (READ_ONCE(station->entry) != entry)
		WRITE_ONCE(station->entry, entry);
	if (READ_ONCE(station->heard_at) != heard_at)
		WRITE_ONCE(station->heard_at, heard_at);
}

static void clear(struct tbv_station *station)
{
	WRITE_ONCE(station->entry, 0);
	WRITE_ONCE(station->heard_at, 0);
	WRITE_ONCE(station->kept, false);
}

void tbv_station_forget(struct tbv_stations *stations, u64 mac)
{
	u32 place;
	struct tbv_station *station = look_up(stations, mac, &place);

	if (station)
		clear(station);
}

void tbv_stations_forget_place(struct tbv_stations *stations, u32 place)
{
	for (u32 set = 0; set < TBV_STATION_SETS; set++)
		for (u32 way = 0; way < TBV_STATION_WAYS; way++)
			if (place_in(READ_ONCE(
				    stations->sets[set][way].entry)) == place)
				clear(&stations->sets[set][way]);
}
