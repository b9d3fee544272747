/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An ordinary process traces nothing. */
#ifndef TBV_TRACE_H
#define TBV_TRACE_H

#define tbv_trace(event, ...) ((void)0)

#endif
