/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs the engine's relay, whose detours join links as cables do. */
#ifndef TBV_KERNEL_LINK_DETOURS_H
#define TBV_KERNEL_LINK_DETOURS_H

#include "kernel/link/peer.h"

int tbv_detours_init(void);
void tbv_detours_add_peer(struct tbv_kpeer *peer);
void tbv_detours_stop(void);
void tbv_detours_exit(void);
void tbv_detours_review(void);
ssize_t tbv_detours_show_topology(char *text);

#endif
