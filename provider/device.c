// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Recognises usb4_rdma0 and opens it. */

#include <stdio.h>

#include "provider.h"

#define RXE_ABI_VERSION 2
#define PARENT_MODALIAS "platform:thunderbolt_ibverbs"

static int query_device(struct ibv_context *context,
			const struct ibv_query_device_ex_input *input,
			struct ibv_device_attr_ex *attr, size_t attr_size)
{
	struct ib_uverbs_ex_query_device_resp response;
	size_t size = sizeof(response);
	int err = ibv_cmd_query_device_any(context, input, attr, attr_size,
					   &response, &size);

	/* There is no firmware. This is what the stock provider shows. */
	if (!err)
		snprintf(attr->orig_attr.fw_ver, sizeof(attr->orig_attr.fw_ver),
			 "0.0.0");
	return err;
}

static int query_port(struct ibv_context *context, uint8_t port,
		      struct ibv_port_attr *attr)
{
	struct ibv_query_port command;

	return ibv_cmd_query_port(context, port, attr, &command,
				  sizeof(command));
}

static void close_context(struct ibv_context *ibcontext)
{
	struct verbs_context *context = verbs_get_ctx(ibcontext);

	verbs_uninit_context(context);
	free(context);
}

static const struct verbs_context_ops context_ops = {
	.free_context = close_context,
	.query_device_ex = query_device,
	.query_port = query_port,
};

static struct verbs_context *open_context(struct ibv_device *device, int fd,
					  void *private_data)
{
	struct ib_uverbs_get_context_resp response;
	struct ibv_get_context command;
	struct {
		struct verbs_context verbs;
	} *context;
	int err;

	context = verbs_init_and_alloc_context(device, fd, context, verbs,
					       RDMA_DRIVER_RXE);
	if (!context)
		return NULL;
	err = tbv_cmd_get_context(&context->verbs, &command, &response);
	if (err) {
		verbs_uninit_context(&context->verbs);
		return tbv_discard(context, err);
	}
	verbs_set_ops(&context->verbs, &context_ops);
	verbs_set_ops(&context->verbs, &tbv_memory_ops);
	verbs_set_ops(&context->verbs, &tbv_cq_ops);
	verbs_set_ops(&context->verbs, &tbv_qp_ops);
	verbs_set_ops(&context->verbs, &tbv_receive_ops);
	verbs_set_ops(&context->verbs, &tbv_send_ops);
	return &context->verbs;
}

static struct verbs_device *alloc_device(struct verbs_sysfs_dev *found)
{
	return calloc(1, sizeof(struct verbs_device));
}

static void free_device(struct verbs_device *device)
{
	free(device);
}

/* Soft-RoCE has the same driver ID, and any device can be given any name. */
static bool is_ours(struct verbs_sysfs_dev *found)
{
	char modalias[sizeof(found->modalias)];

	return ibv_read_sysfs_file(found->ibdev_path, "device/modalias",
				   modalias, sizeof(modalias)) > 0 &&
	       !strcmp(modalias, PARENT_MODALIAS);
}

/* libibverbs first asks those that list the ID, in the order of loading. */
static const struct verbs_match_ent driver_ids[] = {
	VERBS_DRIVER_ID(RDMA_DRIVER_RXE),
	{},
};

static const struct verbs_device_ops device_ops = {
	.name = "usb4_rdma",
	.match_min_abi_version = RXE_ABI_VERSION,
	.match_max_abi_version = RXE_ABI_VERSION,
	.match_table = driver_ids,
	.match_device = is_ours,
	.alloc_device = alloc_device,
	.uninit_device = free_device,
	.alloc_context = open_context,
};
PROVIDER_DRIVER(usb4_rdma, device_ops)
