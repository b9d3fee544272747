/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the files of the link share, and nobody else needs. */
#ifndef TBV_ENGINE_LINK_PRIVATE_H
#define TBV_ENGINE_LINK_PRIVATE_H

#include "engine/link/link.h"

/* A detour's questions cost every relay, and each of its cables repairs itself. */
static inline u64 tbv_first_ask_ns(const struct tbv_rail *rail)
{
	return rail->detour ? 16 * TBV_MSEC : 500 * TBV_USEC;
}

static inline bool tbv_rail_works(const struct tbv_rail *rail)
{
	return rail->tx.up && !rail->tx.health.resting;
}

/* A rail that does not even answer is not worth a trial. */
static inline bool tbv_rail_has_rested(const struct tbv_rail *rail, u64 now)
{
	return unlikely(rail->tx.health.resting) && !rail->tx.silence &&
	       now >= rail->tx.health.rest_until;
}

static inline bool tbv_rail_has_unacked(const struct tbv_link *link,
					const struct tbv_rail *rail)
{
	return link->tx.next - rail->tx.data_end <
	       link->tx.next - link->tx.acked;
}

static inline bool tbv_sent_is_queued(const struct tbv_sent *sent)
{
	const struct tbv_rail *rail = sent->rail;

	return rail && (u16)(rail->tx.seq - sent->rail_seq) <= rail->tx.queued;
}

void tbv_link_take_ack(struct tbv_link *link);
void tbv_link_mark_lost(struct tbv_link *link, u32 seq);
void tbv_link_amend(struct tbv_link *link, u32 seq);
void tbv_link_await_refill(struct tbv_link *link, const struct tbv_rail *rail);
int tbv_rail_room(const struct tbv_rail *rail);
void tbv_rail_send(struct tbv_link *link, struct tbv_rail *rail,
		   struct tbv_link_header *header, union tbv_stamp stamp,
		   u32 buffer, u32 length);

/* health.c, under the send lock. */
void tbv_rail_note_question(struct tbv_link *link, struct tbv_rail *rail);
void tbv_rail_note_silence(struct tbv_link *link, struct tbv_rail *rail);
void tbv_rail_note_report(struct tbv_link *link, struct tbv_rail *rail,
			  u16 progress, u64 missed);
void tbv_link_judge_rails(struct tbv_link *link);
void tbv_rail_end_rest(struct tbv_rail *rail);

#endif
