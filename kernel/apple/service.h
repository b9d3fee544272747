/* SPDX-License-Identifier: GPL-2.0-only */
/* The transport for Macs; docs/dev/mac.md describes it. */
#ifndef TBV_KERNEL_APPLE_SERVICE_H
#define TBV_KERNEL_APPLE_SERVICE_H

/* Both do nothing unless the profile serves Macs. */
int tbv_apple_init(void);
void tbv_apple_exit(void);

#endif
