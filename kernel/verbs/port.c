// SPDX-License-Identifier: GPL-2.0-only
/* What every device and its port report alike. */

#include <rdma/ib_mad.h>

#include "kernel/verbs/device.h"
#include "kernel/verbs/verbs.h"

/* The Linux Foundation's, as for the kernel's other virtual hardware. */
#define VENDOR_ID 0x1d6b
#define PART_ID 0x5442
#define GID_TABLE_SIZE 32

void tbv_describe_device(struct ib_device *ibdev, struct ib_device_attr *attr)
{
	*attr = (struct ib_device_attr){
		.sys_image_guid = ibdev->node_guid,
		.vendor_id = VENDOR_ID,
		.vendor_part_id = PART_ID,
		.device_cap_flags = IB_DEVICE_SYS_IMAGE_GUID |
				    IB_DEVICE_PORT_ACTIVE_EVENT,
		.max_mr_size = U64_MAX,
		.page_size_cap = TBV_PAGE_SIZE | PAGE_SIZE,
		.max_qp_wr = TBV_MAX_WR,
		.max_send_sge = TBV_MAX_SGE,
		.max_recv_sge = TBV_MAX_SGE,
		.max_cq = tbv_object_limit(TBV_OBJECT_CQ),
		.max_cqe = TBV_MAX_CQE,
		.max_mr = tbv_object_limit(TBV_OBJECT_MR),
		.max_pd = tbv_object_limit(TBV_OBJECT_PD),
		.max_pkeys = 1,
	};
}

/* The fastest that InfiniBand's codes can say without exaggerating. */
static void describe_speed(struct ib_port_attr *attr, u32 gbps)
{
	static const struct {
		u16 gbps;
		u8 width;
		u16 speed;
	} rates[] = {
		{ 0, IB_WIDTH_1X, IB_SPEED_SDR },
		{ 10, IB_WIDTH_1X, IB_SPEED_QDR },
		{ 20, IB_WIDTH_2X, IB_SPEED_QDR },
		{ 30, IB_WIDTH_12X, IB_SPEED_SDR },
		{ 40, IB_WIDTH_4X, IB_SPEED_QDR },
		{ 50, IB_WIDTH_2X, IB_SPEED_EDR },
		{ 60, IB_WIDTH_12X, IB_SPEED_DDR },
		{ 80, IB_WIDTH_8X, IB_SPEED_QDR },
		{ 100, IB_WIDTH_4X, IB_SPEED_EDR },
		{ 120, IB_WIDTH_12X, IB_SPEED_QDR },
		{ 200, IB_WIDTH_8X, IB_SPEED_EDR },
	};
	u32 i = ARRAY_SIZE(rates) - 1;

	while (rates[i].gbps > gbps)
		i--;
	attr->active_width = rates[i].width;
	attr->active_speed = rates[i].speed;
}

void tbv_describe_port(struct ib_port_attr *attr, bool active, u32 gbps)
{
	attr->state = active ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = active ? IB_PORT_PHYS_STATE_LINK_UP :
				    IB_PORT_PHYS_STATE_POLLING;
	/* It limits datagrams, and never sizes a frame. */
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = IB_MTU_4096;
	attr->gid_tbl_len = GID_TABLE_SIZE;
	attr->ip_gids = true;
	attr->pkey_tbl_len = 1;
	attr->max_vl_num = 1;
	describe_speed(attr, gbps);
}

void tbv_describe_immutable(struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_CAP_PROT_ROCE_UDP_ENCAP |
				    RDMA_CORE_CAP_ETH_AH;
	immutable->gid_tbl_len = GID_TABLE_SIZE;
	immutable->pkey_tbl_len = 1;
}

static int query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	if (index)
		return tbv_refuse(ibdev, -EINVAL,
				  "the P_Key index is %u, not 0", index);
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *ibdev, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

const struct ib_device_ops tbv_port_ops = {
	.get_link_layer = get_link_layer,
	.query_pkey = query_pkey,
};
