// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Health is progress, and not merely an answer. Frames are delivered in order,
 * so a rail that half works holds up all the others. It is rested: it stays up
 * and is still asked, but gets no data until it is tried again. A link on which
 * nothing moves is stuck, however well its rails answer.
 */

#include <tbv_trace.h>

#include "engine/link/private.h"

/* A rail's loss is about that of its last so many frames. */
#define LOSS_FRAMES 64U
/* Below this, a rail adds more than its repairs take. */
#define LOSS_TO_REST (TBV_ALL_LOST / 4)
/* What a rested rail starts with, so that a trial that goes badly is short. */
#define LOSS_ON_TRIAL (LOSS_TO_REST * 3 / 4)
#define REST_MIN_NS (32 * TBV_MSEC)
#define REST_MAX_NS (8 * TBV_SEC)
/* A slow cable's full queue takes a second, and so does failing over. */
#define STUCK_MIN_NS (2 * TBV_SEC)

/* How far a rail's frames may lag behind those of another. */
static u64 skew_limit(const struct tbv_rail *rail)
{
	return 6 * tbv_first_ask_ns(rail);
}

/* The working rail with the least loss, other than @rail. */
static struct tbv_rail *best_other(struct tbv_link *link,
				   const struct tbv_rail *rail)
{
	struct tbv_rail *other, *best = NULL;

	tbv_for_each_rail(link, other)
		if (other != rail && tbv_rail_works(other) &&
		    (!best || other->tx.health.loss < best->tx.health.loss))
			best = other;
	return best;
}

/* Call just before the question is sent. */
void tbv_rail_note_question(struct tbv_link *link, struct tbv_rail *rail)
{
	struct tbv_health *health = &rail->tx.health;

	health->asked_at = link->tx.now;
	health->asked_seq = rail->tx.seq;
}

/*
 * Time alone cannot tell a deaf rail from a busy peer. An answer to a question
 * that another rail was given well after this one's frames had left can.
 */
void tbv_rail_note_silence(struct tbv_link *link, struct tbv_rail *rail)
{
	struct tbv_health *health = &rail->tx.health;
	struct tbv_rail *witness;

	if (!rail->tx.up || rail->tx.heard == rail->tx.seq ||
	    !tbv_rail_has_unacked(link, rail))
		return;
	if (!health->drained_at && !rail->tx.queued)
		health->drained_at = link->tx.now;
	if (!health->drained_at ||
	    link->tx.now < health->drained_at + skew_limit(rail))
		return;
	tbv_for_each_rail(link, witness)
		witness->tx.ask_due |= tbv_rail_works(witness);
}

/* The peer has got @progress frames further, and has @missed so many in all. */
void tbv_rail_note_report(struct tbv_link *link, struct tbv_rail *rail,
			  u16 progress, u64 missed)
{
	struct tbv_health *health = &rail->tx.health;
	u32 lost = min(missed - health->missed, (u64)progress);
	u32 weight = min((u32)progress, LOSS_FRAMES);

	health->missed = missed;
	/* News of a status that went before the data is no news of the data. */
	if (tbv_before16(health->data_from, rail->tx.heard)) {
		health->data_from = rail->tx.heard;
		health->drained_at = 0;
	}
	health->loss = (health->loss * (LOSS_FRAMES - weight) +
			lost * TBV_ALL_LOST / progress * weight) /
		       LOSS_FRAMES;
	/* What an outage took says nothing about the rail that returns. */
	if (rail->tx.up)
		tbv_add(&rail->tx.lost, lost);
	else
		health->loss = 0;
	if (health->asked_at &&
	    tbv_before16(health->asked_seq, rail->tx.heard)) {
		link->tx.answered_at =
			max(link->tx.answered_at, health->asked_at);
		health->asked_at = 0;
	}
}

static void rest(struct tbv_link *link, struct tbv_rail *rail)
{
	struct tbv_health *health = &rail->tx.health;

	if (health->resting)
		return;
	if (link->tx.now > health->rest_until + REST_MAX_NS)
		health->rest_ns = 0;
	health->rest_ns = min(4 * health->rest_ns ?: REST_MIN_NS, REST_MAX_NS);
	health->rest_until = link->tx.now + health->rest_ns;
	health->resting = true;
	tbv_trace(rail, link, rail);
	tbv_count(link, TBV_RAIL_RESTS, 1);
}

/* Only a later frame on the rail would show their loss, and none arrives. */
static void write_off(struct tbv_link *link, struct tbv_rail *rail)
{
	for (u32 seq = link->tx.acked; seq != link->tx.next; seq++) {
		const struct tbv_sent *sent =
			&link->tx.sent[seq % TBV_TX_WINDOW];

		if (sent->rail == rail && !tbv_sent_is_queued(sent))
			tbv_link_mark_lost(link, seq);
	}
	rail->tx.health.drained_at = 0;
	rail->tx.health.loss = max(rail->tx.health.loss, LOSS_TO_REST);
}

static void judge(struct tbv_link *link, struct tbv_rail *rail)
{
	const struct tbv_health *health = &rail->tx.health;
	bool overdue = health->drained_at &&
		       link->tx.answered_at >=
			       health->drained_at + skew_limit(rail);
	const struct tbv_rail *other;

	if (likely(!overdue && health->loss < LOSS_TO_REST))
		return;
	other = best_other(link, rail);
	if (!other)
		return;
	if (overdue)
		write_off(link, rail);
	/* Where all rails are bad, all are needed. */
	if (health->loss >= LOSS_TO_REST + other->tx.health.loss * 3 / 2 ||
	    overdue)
		rest(link, rail);
}

/* Call after each status. */
void tbv_link_judge_rails(struct tbv_link *link)
{
	struct tbv_rail *rail;

	tbv_assert_held(&link->tx.lock);
	tbv_for_each_rail(link, rail)
		if (rail->tx.up)
			judge(link, rail);
}

void tbv_rail_end_rest(struct tbv_rail *rail)
{
	struct tbv_health *health = &rail->tx.health;

	if (!health->resting)
		return;
	health->resting = false;
	health->loss = min(health->loss, LOSS_ON_TRIAL);
}

static u64 measure(struct tbv_standstill *still, u32 seq, bool waits,
		   u64 elapsed)
{
	/* It may have stopped right after the last look. */
	if (seq != still->seq || !waits)
		still->ns = 0;
	still->seq = seq;
	still->ns += elapsed;
	return waits ? still->ns : 0;
}

bool tbv_link_is_stuck(struct tbv_link *link, bool wants_to_send, u64 now,
		       u64 timeout_ns)
{
	struct tbv_link_tx *tx = &link->tx;
	/* A pause of our own is no fault of the link's. */
	u64 elapsed = min(now - tx->checked_at, 2 * TBV_CHECK_INTERVAL_NS);
	u32 next = READ_ONCE(link->rx.next);
	u64 outward, inward;
	bool blocked;

	tbv_link_take_ack(link);
	tx->checked_at = now;
	blocked = wants_to_send && tx->rails_up && !tbv_link_claim(link);
	outward = measure(&tx->outward, tx->acked,
			  tx->acked != tx->next || blocked, elapsed);
	inward = measure(&tx->inward, next,
			 tbv_before(next, READ_ONCE(link->rx.peer_next)),
			 elapsed);
	return tx->rails_up && timeout_ns &&
	       max(outward, inward) >= max(timeout_ns, STUCK_MIN_NS);
}
