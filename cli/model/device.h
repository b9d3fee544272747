/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* RDMA ports of any make, as sysfs shows them. */
#ifndef TBV_MODEL_DEVICE_H
#define TBV_MODEL_DEVICE_H

#include "util/json.h"

#define USB4_MODULE "thunderbolt_ibverbs"
#define USB4_FOLDER "/sys/devices/platform/" USB4_MODULE
#define USB4_INTERFACE "tbv0"
/* As kernel/apple/device.c gives it. */
#define APPLE_DESCRIPTION "RDMA over USB4 to a Mac"
#define JUMBO_MTU 9000

enum device_kind {
	KIND_CARD,
	KIND_USB4,
	KIND_SOFTWARE,
	KIND_APPLE
};

/* What is not known is NULL or -1. */
struct device {
	const char *name;
	int port;
	enum device_kind kind;
	const char *folder;
	const char *port_folder;
	/* The nearest PCI device above it, and that one's driver. */
	const char *pci_folder;
	const char *driver;

	/* Such as "ACTIVE" and "LinkUp". */
	const char *state;
	const char *physical_state;
	const char *link_layer;
	bool active;
	bool infiniband;
	double gbps;

	/* The best GID: RoCE v2 before v1, then IPv4, IPv6, link-local. */
	int gid_index;
	const char *gid;
	const char *gid_type;
	const char *interface;
	/* NULL if that GID is only link-local. On InfiniBand, IPoIB's. */
	const char *address;
	int mtu;
};

struct devices {
	struct device *item;
	size_t count;
};

static inline bool is_our_modules(const struct device *device)
{
	return device->kind == KIND_USB4 || device->kind == KIND_APPLE;
}

/* Our frames have one size, whatever the interface's MTU. */
static inline bool rdma_follows_mtu(const struct device *device)
{
	return !is_our_modules(device);
}

/* Of our module; NULL if it is not loaded. */
const char *module_parameter(const char *name);
bool module_serves_apple(void);
bool module_serves_only_apple(void);

/* "DEVICE:PORT", and several of them with commas between. */
const char *port_name(const struct device *device);
const char *port_names(const struct devices *ports);

struct devices list_devices(void);
/* @wanted is DEVICE[:PORT], an interface, or NULL for the best. May give NULL. */
const struct device *find_device(const char *wanted);
/* Dies, naming the devices that there are. */
const struct device *need_device(const char *wanted);

/* The device is seen everywhere, but its interface in one namespace alone. */
bool is_out_of_namespace(const struct device *device);

double pcie_lanes_gbps(double gigatransfers, double lanes);
/* What the slowest PCIe link up to the root carries, or -1. */
double pcie_gbps(const struct device *device);
/* The lesser of the port's rate and that. */
double device_ceiling_gbps(const struct device *device);
/* The path MTU that the kernel derives from the interface's, or -1. */
int device_rdma_mtu(const struct device *device);
void describe_device(json_object *object, const struct device *device);

/* NULL and errno on failure; ENODEV means that no provider claims it. */
struct ibv_context *open_verbs(const struct device *device);

/* From counters/ or hw_counters/; -1 if neither has it. */
long long port_counter(const struct device *device, const char *name);

#endif
