// SPDX-License-Identifier: GPL-2.0-only
/*
 * Posting with no system call. While a receiver polls on a spare CPU, it also
 * reads the doorbells of the QPs that have just called the kernel.
 * include/tbv-abi.h has the protocol.
 */

#include "kernel/verbs/doorbell.h"
#include "kernel/verbs/verbs.h"

static_assert(offsetof(struct tbv_doorbell, watched) ==
	      offsetof(struct rxe_queue_buf, pad_1));
static_assert(offsetof(struct tbv_doorbell, rings) ==
	      offsetof(struct rxe_queue_buf, pad_2));

/* Each costs the receiver a load every round. */
#define MAX_WATCHED 16

static struct tbv_doorbell_poll {
	/* Guards the rest, except that the receiver sets @cpu without it. */
	spinlock_t lock;
	int cpu; /* where the receiver polls, or -1 */
	struct tbv_channel *channel;
	u32 count;
	struct tbv_watched {
		struct tbv_vqp *qp;
		u32 rings;
		u64 rung_at;
	} places[MAX_WATCHED];
} ____cacheline_aligned polls[TBV_MAX_NAPIS] = {
	[0 ... TBV_MAX_NAPIS - 1] = { .lock = __SPIN_LOCK_UNLOCKED(polls.lock),
				      .cpu = -1 },
};

/* A receiver on this CPU is not running, and would have to wait for us. */
static bool has_room(const struct tbv_doorbell_poll *poll)
{
	int cpu = READ_ONCE(poll->cpu);

	return cpu >= 0 && cpu != smp_processor_id() &&
	       READ_ONCE(poll->count) < MAX_WATCHED;
}

void tbv_doorbell_offer(struct tbv_channel *channel, struct tbv_vqp *qp)
{
	struct tbv_doorbell_poll *poll = &polls[to_napi(channel)->index];
	struct tbv_doorbell *doorbell = tbv_doorbell_of(qp);
	u32 rings = READ_ONCE(doorbell->rings);

	if (!rings || !has_room(poll))
		return;
	spin_lock(&poll->lock);
	if (has_room(poll) && !cmpxchg(&qp->poll, NULL, poll)) {
		poll->channel = channel;
		/* One behind: another thread may have rung since our kick. */
		poll->places[poll->count] =
			(struct tbv_watched){ .qp = qp, .rings = rings - 1 };
		WRITE_ONCE(poll->count, poll->count + 1);
		WRITE_ONCE(doorbell->watched, true);
	}
	spin_unlock(&poll->lock);
}

/* Returns whether the QP has new sends for this channel. */
static bool answer(struct tbv_doorbell_poll *poll, struct tbv_watched *place)
{
	struct tbv_qp *core = &place->qp->core;
	struct tbv_channel *channel;
	u32 rings;

	lockdep_assert_held(&poll->lock);
	/* Pairs with the provider's release: the producer moved first. */
	rings = smp_load_acquire(&tbv_doorbell_of(place->qp)->rings);
	if (rings == place->rings)
		return false;
	place->rings = rings;
	channel = tbv_qp_kick(core);
	/* A QP that has failed, or is connected anew, stays listed a while. */
	if (!channel)
		tbv_qp_flush(core);
	else if (channel != poll->channel)
		tbv_qp_ops(core)->wake(channel);
	return channel == poll->channel;
}

/* Gives @place to the last of the list. */
static bool dismiss(struct tbv_doorbell_poll *poll, struct tbv_watched *place)
{
	bool rung;

	WRITE_ONCE(tbv_doorbell_of(place->qp)->watched, false);
	/* Pairs with the provider's, between ringing and reading the flag. */
	smp_mb();
	rung = answer(poll, place);
	/* Pairs with tbv_doorbell_forget(): we are done with the QP. */
	smp_store_release(&place->qp->poll, NULL);
	WRITE_ONCE(poll->count, poll->count - 1);
	*place = poll->places[poll->count];
	return rung;
}

/* A QP that has sent nothing for @patience makes room for others. */
static bool look(struct tbv_napi *napi, u64 now, u64 patience)
{
	struct tbv_doorbell_poll *poll = &polls[napi->index];
	bool rung = false;

	if (poll->cpu != smp_processor_id())
		WRITE_ONCE(poll->cpu, smp_processor_id());
	if (!READ_ONCE(poll->count))
		return false;
	spin_lock(&poll->lock);
	for (u32 i = poll->count; i--;) {
		struct tbv_watched *place = &poll->places[i];

		if (answer(poll, place)) {
			place->rung_at = now;
			rung = true;
		} else if (now - place->rung_at > patience) {
			rung |= dismiss(poll, place);
		}
	}
	spin_unlock(&poll->lock);
	return rung;
}

static bool end(struct tbv_napi *napi)
{
	struct tbv_doorbell_poll *poll = &polls[napi->index];
	bool rung = false;

	if (poll->cpu < 0)
		return false;
	spin_lock(&poll->lock);
	WRITE_ONCE(poll->cpu, -1);
	while (poll->count)
		rung |= dismiss(poll, poll->places);
	spin_unlock(&poll->lock);
	return rung;
}

const struct tbv_poll_hook tbv_doorbell_hook = { .look = look, .end = end };

/* For a QP that can be offered no more. */
void tbv_doorbell_forget(struct tbv_vqp *qp)
{
	/* Pairs with the release in dismiss(). */
	struct tbv_doorbell_poll *poll = smp_load_acquire(&qp->poll);

	if (!poll)
		return;
	spin_lock(&poll->lock);
	for (u32 i = poll->count; i--;)
		if (poll->places[i].qp == qp)
			dismiss(poll, &poll->places[i]);
	spin_unlock(&poll->lock);
}
