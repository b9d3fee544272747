/* SPDX-License-Identifier: GPL-2.0-only */
/* Repairs the Thunderbolt core's view of its peers. */
#ifndef TBV_KERNEL_TB_QUIRKS_H
#define TBV_KERNEL_TB_QUIRKS_H

#include <linux/thunderbolt.h>

int tbv_register_service_driver(struct tb_service_driver *driver);
void tbv_unregister_service_driver(struct tb_service_driver *driver);
int tbv_follow_controller(struct tb_service *service);
void tbv_reopen_discovery(const struct tb_service_driver *driver);

#endif
