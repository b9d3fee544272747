/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* FRR configurations for a leaf-spine fabric with unnumbered eBGP. */
#ifndef TBV_CMD_PLAN_FRR_H
#define TBV_CMD_PLAN_FRR_H

#include "util/text.h"

/* Each leaf's nodes take addresses from one /24. */
#define MAX_LEAVES 250

struct clos {
	long leaves;
	long spines;
	long nodes_per_leaf;
	/* Between each leaf and each spine. */
	long links;
};

/* "leaf1" and on, then "spine1" and on. */
struct list switch_names(const struct clos *clos);
/* @index counts in that list. */
const char *frr_config(const struct clos *clos, long index);

#endif
