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

void tbv_watch_init(struct tbv_watch *watch, struct tbv_channel *channel)
{
	watch->channel = channel;
	spin_lock_init(&watch->lock);
	watch->cpu = -1;
}

/* A receiver on this CPU is not running, and would have to wait for us. */
static bool has_room(const struct tbv_watch *watch)
{
	int cpu = READ_ONCE(watch->cpu);

	return cpu >= 0 && cpu != smp_processor_id() &&
	       READ_ONCE(watch->count) < TBV_MAX_WATCHED;
}

void tbv_watch_offer(struct tbv_watch *watch, struct tbv_vqp *qp)
{
	struct tbv_doorbell *doorbell = tbv_doorbell_of(qp);
	u32 rings = READ_ONCE(doorbell->rings);

	if (!rings || !has_room(watch))
		return;
	spin_lock(&watch->lock);
	if (has_room(watch) && !cmpxchg(&qp->watch, NULL, watch)) {
		/* One behind: another thread may have rung since our kick. */
		watch->places[watch->count] =
			(struct tbv_watched){ .qp = qp, .rings = rings - 1 };
		WRITE_ONCE(watch->count, watch->count + 1);
		WRITE_ONCE(doorbell->watched, true);
	}
	spin_unlock(&watch->lock);
}

/* Returns whether the QP has new sends for this channel. */
static bool answer(struct tbv_watch *watch, struct tbv_watched *place)
{
	struct tbv_qp *core = &place->qp->core;
	struct tbv_channel *channel;
	u32 rings;

	lockdep_assert_held(&watch->lock);
	/* Pairs with the provider's release: the producer moved first. */
	rings = smp_load_acquire(&tbv_doorbell_of(place->qp)->rings);
	if (rings == place->rings)
		return false;
	place->rings = rings;
	channel = tbv_qp_kick(core);
	/* A QP that has failed, or is connected anew, stays listed a while. */
	if (!channel)
		tbv_qp_flush(core);
	else if (channel != watch->channel)
		tbv_qp_ops(core)->wake(channel);
	return channel == watch->channel;
}

/* Gives @place to the last of the list. */
static bool dismiss(struct tbv_watch *watch, struct tbv_watched *place)
{
	bool rung;

	WRITE_ONCE(tbv_doorbell_of(place->qp)->watched, false);
	/* Pairs with the provider's, between ringing and reading the flag. */
	smp_mb();
	rung = answer(watch, place);
	/* Pairs with tbv_watch_forget(): we are done with the QP. */
	smp_store_release(&place->qp->watch, NULL);
	WRITE_ONCE(watch->count, watch->count - 1);
	*place = watch->places[watch->count];
	return rung;
}

/* A QP that has sent nothing for @patience makes room for others. */
bool tbv_watch_look(struct tbv_watch *watch, u64 now, u64 patience)
{
	bool rung = false;

	if (watch->cpu != smp_processor_id())
		WRITE_ONCE(watch->cpu, smp_processor_id());
	if (!READ_ONCE(watch->count))
		return false;
	spin_lock(&watch->lock);
	for (u32 i = watch->count; i--;) {
		struct tbv_watched *place = &watch->places[i];

		if (answer(watch, place)) {
			place->rung_at = now;
			rung = true;
		} else if (now - place->rung_at > patience) {
			rung |= dismiss(watch, place);
		}
	}
	spin_unlock(&watch->lock);
	return rung;
}

bool tbv_watch_end(struct tbv_watch *watch)
{
	bool rung = false;

	if (watch->cpu < 0)
		return false;
	spin_lock(&watch->lock);
	WRITE_ONCE(watch->cpu, -1);
	while (watch->count)
		rung |= dismiss(watch, watch->places);
	spin_unlock(&watch->lock);
	return rung;
}

/* For a QP that can be offered no more. Watches outlive all QPs. */
void tbv_watch_forget(struct tbv_vqp *qp)
{
	/* Pairs with the release in dismiss(). */
	struct tbv_watch *watch = smp_load_acquire(&qp->watch);

	if (!watch)
		return;
	spin_lock(&watch->lock);
	for (u32 i = watch->count; i--;)
		if (watch->places[i].qp == qp)
			dismiss(watch, &watch->places[i]);
	spin_unlock(&watch->lock);
}
