/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The forwarding database of tbv0. It says where a MAC is that no host has named
 * in its hello: that of a container, a virtual machine, or something behind a
 * bridge. Any two hosts have a link, so nothing that arrives is sent on, and
 * there can be no loop.
 */
#ifndef TBV_ENGINE_SWITCH_FDB_H
#define TBV_ENGINE_SWITCH_FDB_H

#include "engine/login/peers.h"

#define TBV_FDB_SETS 256U
#define TBV_FDB_WAYS 4U
/* In place of a peer's place in the table. */
#define TBV_FDB_HERE TBV_MAX_PEERS
#define TBV_FDB_UNKNOWN (TBV_MAX_PEERS + 1)

/* It needs no lock: an entry is one word, and one that is lost is found again. */
struct tbv_fdb {
	u64 key; /* so that nobody can aim at a set */
	struct tbv_fdb_entry {
		u64 word; /* a MAC and its place, or 0 */
		u64 heard_at;
		bool kept; /* for RDMA, which cannot flood */
	} sets[TBV_FDB_SETS][TBV_FDB_WAYS];
};

u32 tbv_fdb_find(struct tbv_fdb *fdb, u64 mac);
u32 tbv_fdb_keep(struct tbv_fdb *fdb, u64 mac);
void tbv_fdb_learn(struct tbv_fdb *fdb, u64 mac, u32 place, u64 now);
void tbv_fdb_forget(struct tbv_fdb *fdb, u64 mac);
void tbv_fdb_forget_place(struct tbv_fdb *fdb, u32 place);

#endif
