/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Where a MAC is that no host has named in its hello: that of a container, a
 * virtual machine, or something behind a bridge. Any two hosts have a link, so
 * nothing that arrives is sent on, and there can be no loop.
 */
#ifndef TBV_ENGINE_LOGIN_STATIONS_H
#define TBV_ENGINE_LOGIN_STATIONS_H

#include "engine/login/peers.h"

#define TBV_STATION_SETS 256U
#define TBV_STATION_WAYS 4U
/* In place of a peer's place in the table. */
#define TBV_STATION_HERE TBV_MAX_PEERS
#define TBV_STATION_UNKNOWN (TBV_MAX_PEERS + 1)

/* It needs no lock: an entry is one word, and one that is lost is found again. */
struct tbv_stations {
	u64 key; /* so that nobody can aim at a set */
	struct tbv_station {
		u64 entry; /* a MAC and its place, or 0 */
		u64 heard_at;
		bool kept; /* for RDMA, which cannot flood */
	} sets[TBV_STATION_SETS][TBV_STATION_WAYS];
};

u32 tbv_station_find(struct tbv_stations *stations, u64 mac);
u32 tbv_station_keep(struct tbv_stations *stations, u64 mac);
void tbv_station_learn(struct tbv_stations *stations, u64 mac, u32 place,
		       u64 now);
void tbv_station_forget(struct tbv_stations *stations, u64 mac);
void tbv_stations_forget_place(struct tbv_stations *stations, u32 place);

#endif
