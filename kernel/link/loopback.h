/* SPDX-License-Identifier: GPL-2.0-only */
/* This host as its own peer. */
#ifndef TBV_KERNEL_LINK_LOOPBACK_H
#define TBV_KERNEL_LINK_LOOPBACK_H

#include "kernel/link/napi.h"

struct tbv_napi *tbv_loopback_create(struct tbv_engine *engine,
				     const struct tbv_poll_hook *hook);
void tbv_loopback_destroy(struct tbv_napi *napi);

#endif
