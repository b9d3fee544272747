/* SPDX-License-Identifier: GPL-2.0-only */
/* The two contexts that run a channel: one receives and one sends. */
#ifndef TBV_KERNEL_LINK_NAPI_H
#define TBV_KERNEL_LINK_NAPI_H

#include <linux/netdevice.h>

#include "engine/engine.h"
#include "engine/nhi/ring.h"
#include "engine/login/peers.h"
#include "kernel/link/cores.h"
#include "kernel/link/frames.h"
#include "kernel/link/poller.h"
#include "kernel/params.h"

/* One for each peer, and the last for loopback. */
#define TBV_MAX_NAPIS (TBV_MAX_PEERS + 1)

struct tbv_napi;

/**
 * struct tbv_poll_hook - what the poller does besides
 * @look: Called each round. Whatever has been idle for @patience may be left.
 * @end: It polls no more.
 *
 * Both return whether the channel has new sends.
 */
struct tbv_poll_hook {
	bool (*look)(struct tbv_napi *napi, u64 now, u64 patience);
	bool (*end)(struct tbv_napi *napi);
};

/* A rail that can be received from. The calls hold the receive lock. */
struct tbv_source {
	struct tbv_rail rail;
	const struct tbv_descriptors *ring; /* that @next reads, or NULL */
	struct tbv_frame *(*next)(struct tbv_source *source);
	/* Turns the interrupt on. Returns false if it was on already. */
	bool (*rearm)(struct tbv_source *source);
	/* These turn it off, and send it to a core or back. Both may be NULL. */
	void (*mask)(struct tbv_source *source);
	void (*steer)(struct tbv_source *source, int cpu);
	struct tbv_napi *napi;
};

struct tbv_napi {
	struct tbv_channel channel;
	struct tbv_frames window;
	/* Called under the link's send lock when a rail goes up or down. */
	void (*rails_changed)(struct tbv_napi *napi);

	const struct tbv_poll_hook *hook;
	u32 index;
	bool polled; /* the poller is spinning */
	struct tbv_poller poller;
	struct tbv_cores cores;

	struct napi_struct receiver ____cacheline_aligned;
	bool rescuing; /* it was scheduled with no interrupt */
	struct hrtimer look_timer;
	/* Under the link's receive lock. */
	u64 look_at;
	bool poller_away; /* and it has left the interrupts off */

	struct napi_struct sender ____cacheline_aligned;
	bool sender_runs;
	call_single_data_t remote_wake;
	struct hrtimer timer;
	u64 timer_at;
	u64 deadline; /* written under the link's send lock */
};

int tbv_napi_init(struct tbv_napi *napi, u32 index, struct tbv_engine *engine,
		  const struct tbv_poll_hook *hook);
void tbv_napi_destroy(struct tbv_napi *napi);

/* These need softirqs off. */
void tbv_napi_interrupt(struct tbv_napi *napi);
void tbv_napi_rescue(struct tbv_napi *napi);
bool tbv_napi_stand_in(struct tbv_napi *napi);
void tbv_napi_wake(struct tbv_channel *channel);
void tbv_napi_send(struct tbv_channel *channel);
void tbv_napi_rails_changed(struct tbv_napi *napi);
void tbv_source_changed(struct tbv_rail *rail);

static inline bool tbv_napi_lacks_poller(const struct tbv_napi *napi)
{
	return !READ_ONCE(napi->polled) && READ_ONCE(tbv_params.poll_us) &&
	       tbv_channel_has_rings(&napi->channel);
}

static inline struct tbv_napi *to_napi(struct tbv_channel *channel)
{
	return container_of(channel, struct tbv_napi, channel);
}

#endif
