/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The memory of one work request, and what the oracle asks about it. */
#ifndef TBV_SIM_AREA_H
#define TBV_SIM_AREA_H

#include "network.h"

#define MAX_SIM_MESSAGE (4U << 20)

/*
 * Each SGE has a region of its own, a little larger than itself, whose pages
 * lie apart. An area starts as zeroes, and no message has a zero byte.
 */
struct area {
	struct host *host;
	u32 length;
	u32 count;
	struct tbv_sge *sge;
	struct tbv_region *regions;
};

/* Some place in a stock of MAX_SIM_MESSAGE random bytes. */
const u8 *message_bytes(u32 serial);

struct area *area_create(struct host *host, u32 length, u32 parts, u32 access,
			 u32 alignment);
/* Checks that nothing beside the SGEs has changed. NULL is no area. */
void area_free(struct area *area);

/* Closes the region of one SGE. Its pages move, so that a late access is reported. */
void area_close(struct area *area, u32 part);
/* Takes the rights from the region that has this byte. */
void area_withhold(struct area *area, u32 offset);

/* With NULL for @bytes, these mean zeroes. */
void area_store(struct area *area, const void *bytes, u32 length);
bool area_holds(const struct area *area, u32 offset, const void *bytes,
		u32 length);
const u8 *area_start(const struct area *area);
/* How far from @offset on it holds no zero. */
u32 area_filled_to(const struct area *area, u32 offset);

#endif
