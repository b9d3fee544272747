/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The limit on locked memory, which RDMA's registrations count against. */
#ifndef TBV_SETUP_MEMLOCK_H
#define TBV_SETUP_MEMLOCK_H

void lift_memlock(void);

#endif
