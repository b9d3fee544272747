/* SPDX-License-Identifier: GPL-2.0-only */
/* A dma-buf, pinned and mapped for the CPU. */
#ifndef TBV_KERNEL_VERBS_DMABUF_H
#define TBV_KERNEL_VERBS_DMABUF_H

#include <linux/dma-buf.h>
#include <rdma/ib_verbs.h>

/* Zeroed when it holds none. */
struct tbv_dmabuf {
	struct dma_buf_attachment *attachment;
	struct iosys_map map;
};

int tbv_dmabuf_get(struct tbv_dmabuf *buffer, struct ib_device *ibdev, int fd,
		   u64 least_size, bool writable);
void tbv_dmabuf_put(struct tbv_dmabuf *buffer);

#endif
