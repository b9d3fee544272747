// SPDX-License-Identifier: GPL-2.0-only
/* Defines the tracepoints. */

#define CREATE_TRACE_POINTS
#include "kernel/trace.h"
