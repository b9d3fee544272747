/* SPDX-License-Identifier: GPL-2.0-only */
/* Write-combined memory, in which GPUs keep the buffers that they share. */
#ifndef TBV_KERNEL_COMPAT_WC_COPY_H
#define TBV_KERNEL_COMPAT_WC_COPY_H

#include <linux/types.h>

bool tbv_is_write_combined(const void *address);
void tbv_read_combined(void *to, const void *from, size_t length);

#endif
