/* SPDX-License-Identifier: GPL-2.0-only */
/* The device that leads to one Mac. */
#ifndef TBV_KERNEL_APPLE_DEVICE_H
#define TBV_KERNEL_APPLE_DEVICE_H

#include "kernel/apple/wire.h"
#include "kernel/verbs/device.h"

/* It stays until the module goes, so that an unplug takes no mapping away. */
struct tbv_apple_dev {
	struct tbv_device device;
	struct tbv_apple_wire wire;
	/* Of the cable, or NULL. Others than its service only compare it. */
	const struct device *cable;
	u32 gbps;
	uuid_t uuid; /* of the Mac that had it last */
};

struct tbv_apple_dev *tbv_apple_dev_create(u32 number);
void tbv_apple_dev_destroy(struct tbv_apple_dev *apple);
bool tbv_apple_dev_has_ip(struct tbv_apple_dev *apple);

#endif
