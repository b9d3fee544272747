// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Learns which peer a MAC is behind, as a switch does, in a table of fixed size. */

#include "engine/switch/fdb.h"

#define PLACE_BITS 8
#define MULTICAST_BIT (1ULL << 40)

static u32 place_in(u64 word)
{
	return word % (1U << PLACE_BITS);
}

static struct tbv_fdb_entry *set_of(struct tbv_fdb *fdb, u64 mac)
{
	return fdb->sets[(tbv_mix(fdb->key, mac) >> 32) % TBV_FDB_SETS];
}

/* Sets *@place to where its entry says that it is. */
static struct tbv_fdb_entry *look_up(struct tbv_fdb *fdb, u64 mac, u32 *place)
{
	struct tbv_fdb_entry *set = set_of(fdb, mac);

	*place = TBV_FDB_UNKNOWN;
	for (u32 way = 0; mac && way < TBV_FDB_WAYS; way++) {
		u64 word = READ_ONCE(set[way].word);

		if (word >> PLACE_BITS == mac) {
			*place = place_in(word);
			return &set[way];
		}
	}
	return NULL;
}

u32 tbv_fdb_find(struct tbv_fdb *fdb, u64 mac)
{
	u32 place;

	look_up(fdb, mac, &place);
	return place;
}

/* Finds it too. It then gives way only where its whole set is kept. */
u32 tbv_fdb_keep(struct tbv_fdb *fdb, u64 mac)
{
	u32 place;
	struct tbv_fdb_entry *entry = look_up(fdb, mac, &place);

	if (entry && !READ_ONCE(entry->kept))
		WRITE_ONCE(entry->kept, true);
	return place;
}

/* The least is given up first. */
static u64 worth_of(const struct tbv_fdb_entry *entry)
{
	u64 kept = READ_ONCE(entry->kept);

	return kept << 63 | READ_ONCE(entry->heard_at);
}

/* Its own entry, or else the one that has been silent longest. */
static struct tbv_fdb_entry *choose_way(struct tbv_fdb_entry *set, u64 mac)
{
	struct tbv_fdb_entry *oldest = set;

	for (u32 way = 0; way < TBV_FDB_WAYS; way++) {
		if (READ_ONCE(set[way].word) >> PLACE_BITS == mac)
			return &set[way];
		if (worth_of(&set[way]) < worth_of(oldest))
			oldest = &set[way];
	}
	return oldest;
}

/* No peer can take the entry of a MAC that is here. @now is in any unit. */
void tbv_fdb_learn(struct tbv_fdb *fdb, u64 mac, u32 place, u64 now)
{
	struct tbv_fdb_entry *entry = choose_way(set_of(fdb, mac), mac);
	u64 heard_at = place == TBV_FDB_HERE ? TBV_NEVER : now;
	u64 word = mac << PLACE_BITS | place;

	if (!mac || mac & MULTICAST_BIT ||
	    READ_ONCE(entry->heard_at) == TBV_NEVER)
		return;
	if (READ_ONCE(entry->word) >> PLACE_BITS != mac)
		WRITE_ONCE(entry->kept, false);
	if (READ_ONCE(entry->word) != word)
		WRITE_ONCE(entry->word, word);
	if (READ_ONCE(entry->heard_at) != heard_at)
		WRITE_ONCE(entry->heard_at, heard_at);
}

static void clear(struct tbv_fdb_entry *entry)
{
	WRITE_ONCE(entry->word, 0);
	WRITE_ONCE(entry->heard_at, 0);
	WRITE_ONCE(entry->kept, false);
}

void tbv_fdb_forget(struct tbv_fdb *fdb, u64 mac)
{
	u32 place;
	struct tbv_fdb_entry *entry = look_up(fdb, mac, &place);

	if (entry)
		clear(entry);
}

void tbv_fdb_forget_place(struct tbv_fdb *fdb, u32 place)
{
	for (u32 set = 0; set < TBV_FDB_SETS; set++)
		for (u32 way = 0; way < TBV_FDB_WAYS; way++)
			if (place_in(READ_ONCE(fdb->sets[set][way].word)) ==
			    place)
				clear(&fdb->sets[set][way]);
}
