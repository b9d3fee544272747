/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The loops that move payload. They check nothing; access.c has done that. */
#ifndef TBV_ENGINE_MEMORY_COPY_H
#define TBV_ENGINE_MEMORY_COPY_H

#include "engine/env.h"

void tbv_copy_upwards(u8 *to, const u8 *from, u32 length);
void tbv_copy_to_combined(u8 *to, const u8 *from, u32 length, bool relaxed);

#endif
