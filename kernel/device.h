/* SPDX-License-Identifier: GPL-2.0-only */
/* usb4_rdma0 and its one port. */
#ifndef TBV_KERNEL_DEVICE_H
#define TBV_KERNEL_DEVICE_H

#include <rdma/ib_verbs.h>

#include "engine/host.h"

/* device.c */
int tbv_device_init(struct device *parent);
void tbv_device_exit(void);
void tbv_device_review_port(void);

/* port.c */
extern const struct ib_device_ops tbv_port_ops;
bool tbv_port_is_active(void);

/* host.c */
extern struct tbv_host tbv_host;

#endif
