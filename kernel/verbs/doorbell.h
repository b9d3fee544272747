/* SPDX-License-Identifier: GPL-2.0-only */
/* The doorbells that a channel's receiver looks at while it polls. */
#ifndef TBV_KERNEL_VERBS_DOORBELL_H
#define TBV_KERNEL_VERBS_DOORBELL_H

#include "kernel/link/napi.h"

struct tbv_vqp;

extern const struct tbv_poll_hook tbv_doorbell_hook;

/* These need softirqs off, and none of the engine's locks held. */
void tbv_doorbell_offer(struct tbv_channel *channel, struct tbv_vqp *qp);
void tbv_doorbell_forget(struct tbv_vqp *qp);

#endif
