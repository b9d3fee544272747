/* SPDX-License-Identifier: GPL-2.0-only */
/* The membership, as the administrator sees and changes it. */
#ifndef TBV_KERNEL_TRUST_H
#define TBV_KERNEL_TRUST_H

#include <linux/device.h>

#include "engine/login/trust.h"

int tbv_trust_init(struct device *parent);
void tbv_trust_exit(void);
void tbv_trust_announce(void);
void tbv_trust_log_refusal(const struct tbv_refusal *refusal);

#endif
