/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The RDMA ports that a job uses, on a host that may have several. */
#ifndef TBV_MODEL_PORTS_H
#define TBV_MODEL_PORTS_H

#include "model/device.h"

#define DEVICES_LIST(target)                        \
	LIST("device", "DEVICE[:PORT],...", target, \
	     "the RDMA ports; by default the best active one and its equals")

/* Those in @wanted, or else the best and its equals. Dies if one is missing. */
struct devices choose_ports(const struct list *wanted);
/* The same, but NCCL_IB_HCA decides if nothing is @wanted. */
struct devices ports_of_job(const struct list *wanted);
/* The active ones of the same kind that are not among @chosen. */
struct devices ports_left_out(const struct devices *chosen);
/* Whether NCCL uses @device with this value of NCCL_IB_HCA. */
bool hca_selects(const char *setting, const struct device *device);
bool has_port(const struct devices *ports, const struct device *port);

#endif
