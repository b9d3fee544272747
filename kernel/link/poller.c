// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a link's workers do. The poller takes the place of the interrupts, which
 * stay masked until it stops. A helper shares copies.
 */

#include "kernel/link/contexts.h"

static struct tbv_napi *napi_of(struct tbv_worker *worker)
{
	return container_of(worker->owner, struct tbv_napi, cores);
}

static bool keeps_polling(struct tbv_napi *napi, u64 now)
{
	const struct tbv_poll_limits limits = tbv_poll_limits();

	return tbv_channel_keeps_polling(&napi->channel, &limits, now);
}

static bool poller_is_needed(struct tbv_worker *worker)
{
	return keeps_polling(napi_of(worker), ktime_get_ns());
}

/* A job's QPs are watched across its gaps too. */
static bool look_at_doorbells(struct tbv_napi *napi, u64 now)
{
	const struct tbv_poll_limits limits = tbv_poll_limits();

	return napi->hook->look(napi, now,
				max(limits.least_ns, limits.most_ns));
}

/* Returns whether the rings may hold more. */
static bool poll_once(struct tbv_napi *napi, u64 now)
{
	struct tbv_link *link = &napi->channel.link;
	int frames;
	bool posted;

	local_bh_disable();
	spin_lock(&link->rx.lock);
	frames = tbv_napi_receive(napi, NAPI_POLL_WEIGHT, now);
	spin_unlock(&link->rx.lock);
	posted = look_at_doorbells(napi, now);
	if (frames || posted || now >= READ_ONCE(napi->deadline))
		tbv_napi_answer(napi, frames);
	local_bh_enable();
	return frames >= NAPI_POLL_WEIGHT;
}

static void poll(struct tbv_worker *worker)
{
	struct tbv_napi *napi = napi_of(worker);
	u64 now = ktime_get_ns(), until;

	WRITE_ONCE(napi->polled, true);
	trace_tbv_polling(&napi->channel, true);
	/* Outside a job, no frame may come to make it worth the registers. */
	if (tbv_channel_has_job(&napi->channel, now, tbv_poll_limits().most_ns))
		tbv_napi_mask(napi);
	do {
		until = now + tbv_channel_poll_pause(&napi->channel);
		if (poll_once(napi, now))
			until = 0;
		if (!tbv_worker_pause(until))
			break;
		now = ktime_get_ns();
	} while (keeps_polling(napi, now));
	WRITE_ONCE(napi->polled, false);
	trace_tbv_polling(&napi->channel, false);

	local_bh_disable();
	napi->hook->end(napi);
	if (tbv_napi_receive_and_rest(napi, NAPI_POLL_WEIGHT) < 0)
		napi_schedule(&napi->receiver);
	local_bh_enable();
}

/*
 * For a program that has found its CQ empty. Returns whether it is worth calling
 * again: the link is in use, and no poller has a core. The interrupts stay on,
 * since the program may stop at any moment.
 */
bool tbv_napi_stand_in(struct tbv_napi *napi)
{
	struct tbv_link *link = &napi->channel.link;
	u64 now = ktime_get_ns();
	int frames;

	if (READ_ONCE(napi->polled) || !keeps_polling(napi, now))
		return false;
	if (!spin_trylock(&link->rx.lock))
		return true;
	frames = tbv_napi_receive(napi, NAPI_POLL_WEIGHT, now);
	spin_unlock(&link->rx.lock);
	if (frames)
		tbv_napi_answer(napi, frames);
	return true;
}

static bool helper_is_needed(struct tbv_worker *worker)
{
	return ktime_get_ns() < READ_ONCE(napi_of(worker)->help_wanted_at) +
					TBV_HELPER_PATIENCE_NS;
}

/* With softirqs off, or a leader on this core could wait for our own claim. */
static bool help_once(struct tbv_link *link)
{
	bool helped;

	local_bh_disable();
	helped = tbv_crew_help(&link->rx.crew);
	helped |= tbv_crew_help(&link->tx.crew);
	local_bh_enable();
	return helped;
}

static void help(struct tbv_worker *worker)
{
	struct tbv_napi *napi = napi_of(worker);
	struct tbv_link *link = &napi->channel.link;
	u64 now = ktime_get_ns(), helped_at = now;

	tbv_crew_join(&link->rx.crew);
	tbv_crew_join(&link->tx.crew);
	for (; now < helped_at + TBV_HELPER_PATIENCE_NS && tbv_worker_pause(0);
	     now = ktime_get_ns())
		if (help_once(link))
			helped_at = ktime_get_ns();
	tbv_crew_leave(&link->rx.crew);
	tbv_crew_leave(&link->tx.crew);
}

static void steer(struct tbv_cores *cores)
{
	tbv_napi_steer(container_of(cores, struct tbv_napi, cores));
}

const struct tbv_cores_ops tbv_napi_cores_ops = {
	.poller = { .is_needed = poller_is_needed, .spin = poll },
	.helper = { .is_needed = helper_is_needed, .spin = help },
	.steer = steer,
};
