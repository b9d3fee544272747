/* SPDX-License-Identifier: GPL-2.0-only */
/* The membership, as the administrator sees and changes it. */
#ifndef TBV_KERNEL_MEMBERSHIP_H
#define TBV_KERNEL_MEMBERSHIP_H

#include <linux/device.h>

#include "engine/login/trust.h"

int tbv_membership_init(struct device *parent);
void tbv_membership_exit(void);
void tbv_membership_announce(void);
void tbv_membership_log_refusal(const struct tbv_refusal *refusal);

#endif
