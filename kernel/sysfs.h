/* SPDX-License-Identifier: GPL-2.0-only */
/* State and counters in sysfs and debugfs; docs/dev/sysfs.md lists them. */
#ifndef TBV_KERNEL_SYSFS_H
#define TBV_KERNEL_SYSFS_H

#include "kernel/link/peer.h"

int tbv_sysfs_init(struct device *parent);
void tbv_sysfs_exit(void);
int tbv_sysfs_add_peer(struct tbv_kpeer *peer);

#endif
