/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The environment that makes programs use one RDMA port. */
#ifndef TBV_CMD_ENV_H
#define TBV_CMD_ENV_H

#include "model/device.h"

struct settings {
	/* NAME=VALUE, the same on every node that is built alike. */
	struct list common;
	/* NAME=VALUE that name this node's device and interface. */
	struct list names;
	/* NAME=VALUE that hold this node's GID index and address. */
	struct list numbers;
};

/* The interface for programs' set-up traffic, unless @wanted names one. */
const char *setup_interface(const struct device *device, const char *wanted);
/* Its address, or NULL. */
const char *setup_address(const struct device *device, const char *wanted);
/* Dies if the port has no GID that a peer could reach. */
struct settings node_settings(const struct device *device, const char *wanted);
void export_settings(const struct list *settings);

#endif
