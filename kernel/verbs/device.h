/* SPDX-License-Identifier: GPL-2.0-only */
/* The RDMA devices, each with one port. */
#ifndef TBV_KERNEL_VERBS_DEVICE_H
#define TBV_KERNEL_VERBS_DEVICE_H

#include <rdma/ib_verbs.h>

#include "engine/ops.h"

/* A device as its owner sees it. */
struct tbv_device {
	char name[IB_DEVICE_NAME_MAX];
	const char *description;
	u64 guid;
	/* Ends with NULL. Goes before the operations that all devices share. */
	const struct ib_device_ops *const *ops;
	bool (*is_active)(struct tbv_device *device);

	/* Under the lock of the list. */
	struct list_head node;
	struct ib_device *ibdev;
	bool was_active;
};

/* device.c */
int tbv_devices_init(struct device *parent);
void tbv_devices_exit(void);
void tbv_devices_review(void);
int tbv_device_add(struct tbv_device *device);
void tbv_device_remove(struct tbv_device *device);
void tbv_device_find_gids(struct tbv_device *device);
struct tbv_device *tbv_device_of(struct ib_device *ibdev);

/* rxe_alias.c */
int tbv_alias_init(void);
void tbv_alias_exit(void);

/* port.c */
extern const struct ib_device_ops tbv_port_ops;
void tbv_describe_device(struct ib_device *ibdev, struct ib_device_attr *attr);
void tbv_describe_port(struct ib_port_attr *attr, bool active, u32 gbps);
void tbv_describe_immutable(struct ib_port_immutable *immutable);

/* counters.c */
extern const struct ib_device_ops tbv_counter_ops;

/* usb4_rdma.c */
int tbv_usb4_rdma_add(void);
void tbv_usb4_rdma_remove(void);

/*
 * What get_hw_stats returns. Told that all were updated, sysfs serves them
 * stale until the next tick. Netlink asks for index 0 and wants them all.
 */
static inline int tbv_stats_updated(const struct rdma_hw_stats *stats,
				    int index)
{
	return index ?: stats->num_counters;
}

#endif
