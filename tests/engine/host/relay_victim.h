/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Makes the victim relay. The test is its neighbour, and speaks for the far
 * host too. Its other neighbour is silent, so what is queued for it stays.
 */
#ifndef TBV_FUZZ_RELAY_VICTIM_H
#define TBV_FUZZ_RELAY_VICTIM_H

#include "relay_host.h"
#include "victim.h"

enum {
	GUID_TEST = 1,
	GUID_SILENT,
	GUID_LOWER_VICTIM,
	GUID_FAR,
	GUID_HIGHER_VICTIM,
	GUID_BETWEEN,
	GUID_COUNT,
};

#define VICTIM_RELAY_QUEUE 16U

struct relay_victim {
	struct relay_host host;
	struct tbv_channel far_channel;
	struct relay_peer *far;
	u64 guid;
};

extern struct relay_victim relay_victim;

/* Both go inside victim_start() and victim_stop(). */
void relay_victim_start(u64 guid, bool enabled);
void relay_victim_stop(void);
/* Reviews, and runs the far host's link and then the test's. */
void relay_victim_run(u64 after_ns);

/* Tells of a line of hosts, which starts with the victim and the test. */
void send_line(const struct tbv_itinerary *line);
void send_parcel_bytes(const void *bytes, u32 size);
/* @way starts with the parcel's sender. */
void send_parcel(const struct tbv_itinerary *way, enum tbv_parcel_kind kind,
		 const void *body, u32 length);
/* Sends it from the far end of @detour. */
void send_back(const struct tbv_detour *detour, enum tbv_parcel_kind kind,
	       const void *body, u32 length);

/* That a link would have which @hello founds. */
struct tbv_secret founding_token(const struct tbv_hello *hello);
/* With the far link's token if there is one, and else with a new one. */
struct tbv_hello honest_hello(const struct tbv_detour *detour, u64 nonce);
void send_hello(const struct tbv_detour *detour, const struct tbv_hello *hello);
/* A status that has seen all of the victim's frames, and brings the rail up. */
void answer_on(const struct tbv_detour *detour);

#endif
