/* SPDX-License-Identifier: GPL-2.0-only */
/* The two contexts that run a channel: one receives and one sends. */
#ifndef TBV_KERNEL_LINK_NAPI_H
#define TBV_KERNEL_LINK_NAPI_H

#include <linux/netdevice.h>

#include "engine/engine.h"
#include "engine/login/peers.h"

/* One for each peer, and the last for loopback. */
#define TBV_MAX_NAPIS (TBV_MAX_PEERS + 1)

struct tbv_napi;

/**
 * struct tbv_poll_hook - what a receiver does besides, while it polls
 * @look: Called each round. Whatever has been idle for @patience may be left.
 * @end: The receiver polls no more.
 *
 * Both return whether the channel has new sends.
 */
struct tbv_poll_hook {
	bool (*look)(struct tbv_napi *napi, u64 now, u64 patience);
	bool (*end)(struct tbv_napi *napi);
};

/* A rail that can be received from. Both calls hold the receive lock. */
struct tbv_source {
	struct tbv_rail rail;
	struct tbv_frame *(*next)(struct tbv_source *source);
	/* Turns the interrupt on. Returns false if it was on already. */
	bool (*rearm)(struct tbv_source *source);
	struct tbv_napi *napi;
};

struct tbv_napi {
	struct tbv_channel channel;
	void *buffers[TBV_TX_WINDOW];
	/* Called under the link's send lock when a rail goes up or down. */
	void (*rails_changed)(struct tbv_napi *napi);

	struct napi_struct receiver;
	u64 last_frame_at;
	int busy_cpu; /* where the receiver has bulk to place, or -1 */
	bool interrupted; /* since the last rescue attempt */
	bool rescuing;
	const struct tbv_poll_hook *hook;
	u32 index;

	struct napi_struct sender ____cacheline_aligned;
	call_single_data_t remote_wake;
	struct hrtimer timer;
	u64 timer_at;
	u64 deadline; /* written under the link's send lock */
};

int tbv_napi_init(struct tbv_napi *napi, u32 index, struct tbv_engine *engine,
		  const struct tbv_poll_hook *hook);
void tbv_napi_destroy(struct tbv_napi *napi);
void tbv_napi_rescue(struct tbv_napi *napi);

/* These need softirqs off. */
void tbv_napi_interrupt(struct tbv_napi *napi);
void tbv_napi_wake(struct tbv_channel *channel);
void tbv_napi_send(struct tbv_channel *channel);
void tbv_napi_rails_changed(struct tbv_napi *napi);
void tbv_source_changed(struct tbv_rail *rail);

static inline struct tbv_napi *to_napi(struct tbv_channel *channel)
{
	return container_of(channel, struct tbv_napi, channel);
}

#endif
