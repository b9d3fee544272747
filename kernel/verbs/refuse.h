/* SPDX-License-Identifier: GPL-2.0-only */
/* An errno alone does not tell a program's author which argument was wrong. */
#ifndef TBV_KERNEL_VERBS_REFUSE_H
#define TBV_KERNEL_VERBS_REFUSE_H

#include <rdma/ib_verbs.h>

/* Yields @err. The reason is at debug level, so that no user can flood the log. */
#define tbv_refuse(ibdev, err, why, ...)                   \
	({                                                 \
		ibdev_dbg(ibdev, why "\n", ##__VA_ARGS__); \
		(err);                                     \
	})

#endif
