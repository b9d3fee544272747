// SPDX-License-Identifier: GPL-2.0-only
/* Holds each kind of verbs object to the number that the device reports. */

#include "verbs.h"

#define LIMIT(id, name, limit) [TBV_OBJECT_##id] = limit,
static const u32 limits[] = { TBV_OBJECTS(LIMIT) };
static atomic_t counts[TBV_OBJECT_COUNT];

int tbv_object_get(enum tbv_object kind)
{
	return atomic_add_unless(&counts[kind], 1, limits[kind]) ? 0 : -ENOMEM;
}

void tbv_object_put(enum tbv_object kind)
{
	atomic_dec(&counts[kind]);
}

u32 tbv_object_count(enum tbv_object kind)
{
	return atomic_read(&counts[kind]);
}

u32 tbv_object_limit(enum tbv_object kind)
{
	return limits[kind];
}
