// SPDX-License-Identifier: GPL-2.0-only
/* Holds each kind of verbs object to the number that the device reports. */

#include <linux/seq_file.h>

#include "kernel/verbs/verbs.h"

static struct {
	const char *name;
	u32 limit;
	atomic_t count;
} kinds[TBV_OBJECT_COUNT] = {
	[TBV_OBJECT_PD] = { "pds", 65536 },
	[TBV_OBJECT_MR] = { "mrs", 131072 },
	[TBV_OBJECT_MW] = { "mws", 32768 },
	[TBV_OBJECT_CQ] = { "cqs", 32768 },
	[TBV_OBJECT_QP] = { "qps", TBV_MAX_QPS - 2 },
	[TBV_OBJECT_SRQ] = { "srqs", 16384 },
	[TBV_OBJECT_AH] = { "ahs", 1048576 },
};

int tbv_object_get(enum tbv_object kind)
{
	if (!atomic_add_unless(&kinds[kind].count, 1, kinds[kind].limit))
		return -ENOMEM;
	return 0;
}

void tbv_object_put(enum tbv_object kind)
{
	atomic_dec(&kinds[kind].count);
}

u32 tbv_object_limit(enum tbv_object kind)
{
	return kinds[kind].limit;
}

void tbv_objects_show(struct seq_file *file)
{
	for (u32 i = 0; i < TBV_OBJECT_COUNT; i++)
		seq_printf(file, "verbs_%s: %d\n", kinds[i].name,
			   atomic_read(&kinds[i].count));
}
