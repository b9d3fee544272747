/* SPDX-License-Identifier: GPL-2.0-only */
/* The directories of properties by which other hosts find our services. */
#ifndef TBV_KERNEL_TB_DIRECTORY_H
#define TBV_KERNEL_TB_DIRECTORY_H

#include <linux/thunderbolt.h>

struct tbv_property {
	const char *key; /* NULL ends a list */
	u32 value;
};

struct tb_property_dir *tbv_advertise(const char *key, const uuid_t *uuid,
				      const struct tbv_property *properties);
void tbv_withdraw(const char *key, struct tb_property_dir *directory);

#endif
