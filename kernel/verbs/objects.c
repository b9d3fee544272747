// SPDX-License-Identifier: GPL-2.0-only
/* Limits the number of each kind of object, and makes those that hold nothing. */

#include <linux/seq_file.h>

#include "kernel/verbs/verbs.h"

struct tbv_context {
	struct ib_ucontext context;
};

struct tbv_pd {
	struct ib_pd ibpd;
};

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

int tbv_object_get(struct ib_device *ibdev, enum tbv_object kind)
{
	if (!atomic_add_unless(&kinds[kind].count, 1, kinds[kind].limit))
		return tbv_refuse(ibdev, -ENOMEM, "all %u %s are in use",
				  kinds[kind].limit, kinds[kind].name);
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

static int alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return 0;
}

/* As disassociate_ucontext, this lets the device go while it is open. */
static void release_ucontext(struct ib_ucontext *context)
{
}

static int alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return tbv_object_get(pd->device, TBV_OBJECT_PD);
}

static int dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	tbv_object_put(TBV_OBJECT_PD);
	return 0;
}

const struct ib_device_ops tbv_context_ops = {
	.alloc_pd = alloc_pd,
	.alloc_ucontext = alloc_ucontext,
	.dealloc_pd = dealloc_pd,
	.dealloc_ucontext = release_ucontext,
	.disassociate_ucontext = release_ucontext,
	.mmap = tbv_queue_mmap,
	.mmap_free = tbv_queue_mmap_free,
	INIT_RDMA_OBJ_SIZE(ib_pd, tbv_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, tbv_context, context),
};
