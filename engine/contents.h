/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The packets in a data frame: one, or several and then a table of them. */
#ifndef TBV_ENGINE_CONTENTS_H
#define TBV_ENGINE_CONTENTS_H

#include "engine/wire.h"

/* A walk over a frame that may be lying, or changing. */
struct tbv_contents {
	const u8 *at;
	const u8 *end; /* of the packets */
	const __le16 *entries; /* or NULL for a lone packet */
	u32 left; /* the frame is malformed if the walk ends before this is 0 */
	/* Of the packet that was returned last. */
	u32 size;
	u32 group;
};

static inline u32 tbv_padded(u32 size)
{
	return (size + 7) & ~7U;
}

static inline u32 tbv_table_size(u32 packets)
{
	return tbv_padded(packets * sizeof(__le16));
}

/* @body follows the link header, whose stamp says @packed. */
static inline void tbv_contents_open(struct tbv_contents *walk,
				     const void *body, u32 size, u32 packed)
{
	u32 table = tbv_table_size(packed);

	*walk = (struct tbv_contents){ .at = body, .end = body };
	walk->left = packed ?: 1;
	if (packed && (size % 8 || size < table))
		return;
	walk->end += size - table;
	if (packed)
		walk->entries = (const __le16 *)walk->end;
}

static inline const struct tbv_packet *
tbv_contents_next(struct tbv_contents *walk)
{
	const struct tbv_packet *packet = (const void *)walk->at;
	u32 room = walk->end - walk->at;

	if (!walk->left || room < sizeof(*packet))
		return NULL;
	room -= sizeof(*packet);
	walk->size = room;
	if (walk->entries) {
		u32 entry = le16_to_cpu(READ_ONCE(*walk->entries));

		walk->entries++;
		walk->size = entry % TBV_ENTRY_GROUP;
		walk->group = entry / TBV_ENTRY_GROUP;
		if (walk->size > room)
			return NULL;
		walk->at = packet->payload + tbv_padded(walk->size);
	}
	walk->left--;
	return packet;
}

#endif
