/* SPDX-License-Identifier: GPL-2.0-only */
/* What engine/env.h asks for to trace events. */
#ifndef TBV_KERNEL_COMPAT_TBV_TRACE_H
#define TBV_KERNEL_COMPAT_TBV_TRACE_H

#include <kernel/trace.h>

#define tbv_trace(event, ...) trace_tbv_##event(__VA_ARGS__)

#endif
