/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Lines that Docker or journald has wrapped in JSON. */
#ifndef TBV_CMD_LOG_UNWRAP_H
#define TBV_CMD_LOG_UNWRAP_H

#include "cmd/log/lines.h"

/*
 * The callback of an outer line reader, whose @context is an inner one. That is
 * fed what a line wraps, and its callback gets any other line as it is.
 */
void unwrap_line(void *context, char *line);

#endif
