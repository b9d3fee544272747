// SPDX-License-Identifier: GPL-2.0-only
/*
 * The CPU copies every frame, so a dma-buf has to be mapped into the kernel.
 * The RDMA core's own import maps it for a DMA device, which we lack.
 */

#include <linux/dma-resv.h>
#include <linux/module.h>

#include "kernel/compat/compat.h"
#include "kernel/verbs/dmabuf.h"
#include "kernel/verbs/refuse.h"

TBV_IMPORT_NS(DMA_BUF);

/* A pinned buffer stays where it is. */
static void __maybe_unused ignore_move(struct dma_buf_attachment *attachment)
{
}

/* With no peer-to-peer, a GPU's driver pins the buffer in system memory. */
static const struct dma_buf_attach_ops importer_ops = {
	.allow_peer2peer = false, TBV_MOVE_NOTIFY(ignore_move)
};

static int pin(struct dma_buf_attachment *attachment)
{
	int err = dma_resv_lock_interruptible(attachment->dmabuf->resv, NULL);

	if (err)
		return err;
	err = dma_buf_pin(attachment);
	dma_resv_unlock(attachment->dmabuf->resv);
	return err;
}

static void unpin(struct dma_buf_attachment *attachment)
{
	dma_resv_lock(attachment->dmabuf->resv, NULL);
	dma_buf_unpin(attachment);
	dma_resv_unlock(attachment->dmabuf->resv);
}

/* As with a card, waiting for its own work on the GPU is up to the program. */
static int map(struct dma_buf *dmabuf, struct iosys_map *mapping)
{
	/* Pinning may have started a move. */
	long left = dma_resv_wait_timeout(dmabuf->resv, DMA_RESV_USAGE_KERNEL,
					  true, MAX_SCHEDULE_TIMEOUT);
	int err = left < 0 ? left : dma_buf_vmap_unlocked(dmabuf, mapping);

	/* amdgpu pins again to map, where it prefers, and says -EINVAL for VRAM. */
	if (err ? err != -EINVAL : !mapping->is_iomem)
		return err;
	/* Device memory takes neither plain copies nor atomics. */
	if (!err)
		dma_buf_vunmap_unlocked(dmabuf, mapping);
	pr_warn_ratelimited(
		"%s will not give the CPU this dma-buf in system memory, as with GPU memory that belongs in VRAM; register host memory instead, such as hipHostMalloc()'s\n",
		dmabuf->exp_name);
	return -EOPNOTSUPP;
}

static int check(struct ib_device *ibdev, const struct dma_buf *dmabuf,
		 u64 least_size, bool writable)
{
	if (dmabuf->size < least_size)
		return tbv_refuse(
			ibdev, -EINVAL,
			"the dma-buf has %zu bytes, and the region ends at %llu",
			dmabuf->size, least_size);
	if (writable && !(dmabuf->file->f_mode & FMODE_WRITE))
		return tbv_refuse(ibdev, -EACCES,
				  "the dma-buf is not open for writing");
	if (!dmabuf->ops->vmap)
		return tbv_refuse(ibdev, -EOPNOTSUPP,
				  "%s cannot map a dma-buf for the CPU",
				  dmabuf->exp_name);
	return 0;
}

int tbv_dmabuf_get(struct tbv_dmabuf *buffer, struct ib_device *ibdev, int fd,
		   u64 least_size, bool writable)
{
	struct dma_buf *dmabuf = dma_buf_get(fd);
	struct dma_buf_attachment *attachment;
	int err;

	if (IS_ERR(dmabuf))
		return tbv_refuse(ibdev, PTR_ERR(dmabuf),
				  "the descriptor %d is no dma-buf", fd);
	err = check(ibdev, dmabuf, least_size, writable);
	if (err)
		goto put;
	attachment = dma_buf_dynamic_attach(dmabuf, ibdev->dev.parent,
					    &importer_ops, NULL);
	err = PTR_ERR_OR_ZERO(attachment);
	if (err)
		goto explain;
	err = pin(attachment);
	if (err)
		goto detach;
	err = map(dmabuf, &buffer->map);
	if (err)
		goto unpin;
	buffer->attachment = attachment;
	return 0;

unpin:
	unpin(attachment);
detach:
	dma_buf_detach(dmabuf, attachment);
explain:
	ibdev_dbg(ibdev, "%s did not attach, pin and map the dma-buf (%d)\n",
		  dmabuf->exp_name, err);
put:
	dma_buf_put(dmabuf);
	return err;
}

void tbv_dmabuf_put(struct tbv_dmabuf *buffer)
{
	struct dma_buf *dmabuf;

	if (!buffer->attachment)
		return;
	dmabuf = buffer->attachment->dmabuf;
	dma_buf_vunmap_unlocked(dmabuf, &buffer->map);
	unpin(buffer->attachment);
	dma_buf_detach(dmabuf, buffer->attachment);
	dma_buf_put(dmabuf);
}
