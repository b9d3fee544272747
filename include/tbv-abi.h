/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the module and our own provider add to the stock provider's ABI. */
#ifndef TBV_ABI_H
#define TBV_ABI_H

#include <linux/types.h>

/*
 * The start of a send queue. Our words lie in the padding of rxe_queue_buf,
 * which the stock provider leaves at zero.
 *
 * After a post the provider adds one to @rings, does a full barrier, and calls
 * the kernel unless @watched is set. The kernel clears @watched, does a full
 * barrier, and reads @rings once more. So at least one of them acts.
 */
struct tbv_doorbell {
	/* The kernel writes this cache line, and seldom. */
	__u32 geometry[2];
	__u32 watched;
	__u32 failed; /* the QP is in the error state */
	__u32 unused[28];
	/* The process writes this one. */
	__u32 producer;
	__u32 rings;
};

/*
 * The start of a CQ. While @unattended is set, no core polls for a link that is in
 * use. A program that finds the CQ empty may then send the command to poll it, in
 * which the kernel receives what has arrived. It returns no completions itself.
 */
struct tbv_cq_header {
	__u32 geometry[2];
	__u32 unattended;
};

#endif
