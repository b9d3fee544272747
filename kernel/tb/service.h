/* SPDX-License-Identifier: GPL-2.0-only */
/* The Thunderbolt service driver: it is bound to each cable to a peer. */
#ifndef TBV_KERNEL_TB_SERVICE_H
#define TBV_KERNEL_TB_SERVICE_H

int tbv_cables_init(void);
void tbv_cables_exit(void);

#endif
