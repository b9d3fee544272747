/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The environment that makes programs use a job's RDMA ports. */
#ifndef TBV_CMD_ENV_SETTINGS_H
#define TBV_CMD_ENV_SETTINGS_H

#include "model/device.h"

struct settings {
	/* NAME=VALUE, the same on every node that is built alike. */
	struct list common;
	/* NAME=VALUE that name this node's devices and interface. */
	struct list names;
	/* NAME=VALUE that hold this node's GID index and address. */
	struct list numbers;
};

/* The interface for programs' set-up traffic, unless @wanted names one. */
const char *setup_interface(const struct device *device, const char *wanted);
/* Its address, or NULL. */
const char *setup_address(const struct device *device, const char *wanted);
/* Whether the ports are RoCE's, and may each lead to another host. */
bool may_lead_apart(const struct devices *ports);
/* Dies if a port has no GID that a peer could reach. */
struct settings node_settings(const struct devices *ports, const char *wanted);
/* Moves PyTorch's Gloo groups from TCP to verbs. */
void add_gloo_verbs(struct settings *settings, const struct device *device);
void export_settings(const struct list *settings);

#endif
