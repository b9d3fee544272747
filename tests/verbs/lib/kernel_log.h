/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the kernel logs during a test. It needs root. */
#ifndef KERNEL_LOG_H
#define KERNEL_LOG_H

#include <stdbool.h>

void kernel_log_start(void);
/* Whether a line since the start, or since the last call, holds @text. */
bool kernel_log_has(const char *text);

#endif
