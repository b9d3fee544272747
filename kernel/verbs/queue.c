// SPDX-License-Identifier: GPL-2.0-only
/* Allocates queues and maps them into processes. */

#include <linux/vmalloc.h>
#include <rdma/uverbs_ioctl.h>

#include "kernel/verbs/queue.h"

#define COPY_BATCH 64

static_assert(sizeof(struct rxe_queue_buf) == 384);
static_assert(sizeof(struct rxe_send_wqe) == 208);
static_assert(sizeof(struct rxe_recv_wqe) == 40);

/* Owns the memory, since an mmap() may be under way when the queue goes. */
struct tbv_mapping {
	struct rdma_user_mmap_entry entry;
	void *memory;
};

static struct tbv_mapping *to_mapping(struct rdma_user_mmap_entry *entry)
{
	return container_of(entry, struct tbv_mapping, entry);
}

static int publish(struct tbv_queue *queue, size_t size, struct ib_udata *udata,
		   struct mminfo *info)
{
	struct uverbs_attr_bundle *attrs =
		container_of(udata, struct uverbs_attr_bundle, driver_udata);
	struct tbv_mapping *mapping;
	int err;

	mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);
	if (!mapping)
		return -ENOMEM;
	mapping->memory = queue->shared;
	err = rdma_user_mmap_entry_insert(attrs->context, &mapping->entry,
					  size);
	if (err) {
		kfree(mapping);
		return err;
	}
	queue->mapping = &mapping->entry;
	info->offset = rdma_user_mmap_get_offset(&mapping->entry);
	info->size = size;
	return 0;
}

/* Writes every byte, since a process will see them all. */
static void initialise(struct tbv_queue *queue, size_t size)
{
	for (size_t at = 0; at < size; at += PAGE_SIZE) {
		memset((u8 *)queue->shared + at, TBV_UNWRITTEN, PAGE_SIZE);
		cond_resched();
	}
	memset(queue->shared, 0, sizeof(*queue->shared));
	queue->shared->log2_elem_size = queue->slot_shift;
	queue->shared->index_mask = queue->mask;
}

/* With @udata, @info tells the process where to map it. */
int tbv_queue_create(struct ib_device *ibdev, struct tbv_queue *queue,
		     u32 entries, size_t slot_size, struct ib_udata *udata,
		     struct mminfo *info)
{
	u32 slots = roundup_pow_of_two(entries + 1);
	size_t size;
	int err;

	*queue = (struct tbv_queue){
		.slot_shift = order_base_2(slot_size),
		.mask = slots - 1,
	};
	size = PAGE_ALIGN(sizeof(*queue->shared) +
			  ((size_t)slots << queue->slot_shift));
	queue->shared = __vmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!queue->shared)
		return tbv_refuse(ibdev, -ENOMEM,
				  "no memory for a queue of %zu bytes", size);
	initialise(queue, size);

	err = udata ? publish(queue, size, udata, info) : 0;
	if (!err)
		return 0;
	tbv_queue_destroy(queue);
	return tbv_refuse(ibdev, err,
			  "a queue of %zu bytes cannot be offered for mapping",
			  size);
}

/* Also takes a queue that was never created. */
void tbv_queue_destroy(struct tbv_queue *queue)
{
	if (queue->mapping)
		rdma_user_mmap_entry_remove(queue->mapping);
	else
		vfree(queue->shared);
	*queue = (struct tbv_queue){};
}

/* A resize can copy many megabytes, so this lets others run. */
void tbv_queue_copy(struct tbv_queue *to, u32 at, const struct tbv_queue *from,
		    u32 first, u32 count)
{
	might_sleep();
	for (u32 i = 0; i < count; i++) {
		tbv_queue_copy_slot(to, at + i, from, first + i);
		if (i % COPY_BATCH == COPY_BATCH - 1)
			cond_resched();
	}
}

/* The mapping holds the pages and nothing of ours, so it outlives the module. */
int tbv_queue_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry;
	int err = 0;

	entry = rdma_user_mmap_entry_get(context, vma);
	if (!entry)
		return tbv_refuse(
			context->device, -EINVAL,
			"no queue has the offset and size of this mmap()");
	for (size_t at = 0; !err && at < entry->npages * PAGE_SIZE;
	     at += PAGE_SIZE) {
		err = vm_insert_page(
			vma, vma->vm_start + at,
			vmalloc_to_page(to_mapping(entry)->memory + at));
		cond_resched();
	}
	rdma_user_mmap_entry_put(entry);
	return err;
}

void tbv_queue_mmap_free(struct rdma_user_mmap_entry *entry)
{
	vfree(to_mapping(entry)->memory);
	kfree(to_mapping(entry));
}

/* Tells a process what was made for it. The kernel's consumers need nothing. */
int tbv_respond(struct ib_device *ibdev, struct ib_udata *udata,
		const void *response, size_t size)
{
	if (!udata)
		return 0;
	if (udata->outlen < size)
		return tbv_refuse(
			ibdev, -EINVAL,
			"the provider left %zu bytes for a response of %zu",
			udata->outlen, size);
	if (ib_copy_to_udata(udata, (void *)response, size))
		return tbv_refuse(ibdev, -EFAULT,
				  "the provider's response cannot be written");
	return 0;
}
