/* SPDX-License-Identifier: GPL-2.0-only */
/* The doorbells that a channel's receiver looks at while it polls. */
#ifndef TBV_KERNEL_VERBS_DOORBELL_H
#define TBV_KERNEL_VERBS_DOORBELL_H

#include "engine/engine.h"

/* Each costs the receiver a load every round. */
#define TBV_MAX_WATCHED 16

struct tbv_vqp;

struct tbv_watch {
	struct tbv_channel *channel;
	/* Guards the rest, except that the receiver sets @cpu without it. */
	spinlock_t lock;
	int cpu; /* where the receiver polls, or -1 */
	u32 count;
	struct tbv_watched {
		struct tbv_vqp *qp;
		u32 rings;
		u64 rung_at;
	} places[TBV_MAX_WATCHED];
};

void tbv_watch_init(struct tbv_watch *watch, struct tbv_channel *channel);

/* These need softirqs off, and none of the engine's locks held. */
void tbv_watch_offer(struct tbv_watch *watch, struct tbv_vqp *qp);
void tbv_watch_forget(struct tbv_vqp *qp);
/* For the receiver. Both return whether the channel has new sends. */
bool tbv_watch_look(struct tbv_watch *watch, u64 now, u64 patience);
bool tbv_watch_end(struct tbv_watch *watch);

#endif
