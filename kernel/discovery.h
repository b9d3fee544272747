/* SPDX-License-Identifier: GPL-2.0-only */
/* Repairs the Thunderbolt core's view of its peers' properties. */
#ifndef TBV_KERNEL_DISCOVERY_H
#define TBV_KERNEL_DISCOVERY_H

#include <linux/thunderbolt.h>

void tbv_reopen_discovery(const struct tb_service_driver *driver);

#endif
