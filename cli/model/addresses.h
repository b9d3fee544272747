/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the address that other hosts have on their RDMA ports. */
#ifndef TBV_MODEL_ADDRESSES_H
#define TBV_MODEL_ADDRESSES_H

#include "model/device.h"

/*
 * One for each of @hosts, in their order. If one cannot be found, it says so
 * and gives an empty list. @ssh may be NULL.
 */
struct list rdma_addresses(const struct list *hosts, const struct device *port,
			   const char *ssh);

#endif
