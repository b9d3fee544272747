// SPDX-License-Identifier: GPL-2.0-only
/* usb4_rdma0, which reaches all Linux peers: its limits and its state. */

#include <rdma/ib_mad.h>

#include "kernel/identity.h"
#include "kernel/link/netdev.h"
#include "kernel/link/peer.h"
#include "kernel/verbs/device.h"
#include "kernel/verbs/verbs.h"

/* 4.096 us << this bounds an acknowledgement's delay on a working link. */
#define ACK_DELAY_CODE 15

static int query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	tbv_describe_device(ibdev, attr);
	attr->device_cap_flags |= IB_DEVICE_RC_RNR_NAK_GEN |
				  IB_DEVICE_SRQ_RESIZE | IB_DEVICE_MEM_WINDOW |
				  IB_DEVICE_MEM_WINDOW_TYPE_2B |
				  IB_DEVICE_MEM_MGT_EXTENSIONS | TBV_NEWER_CAPS;
	attr->max_qp = tbv_object_limit(TBV_OBJECT_QP);
	attr->max_sge_rd = TBV_MAX_SGE;
	attr->max_mw = tbv_object_limit(TBV_OBJECT_MW);
	attr->max_ah = tbv_object_limit(TBV_OBJECT_AH);
	attr->max_qp_rd_atom = TBV_MAX_READS;
	attr->max_qp_init_rd_atom = TBV_MAX_READS;
	attr->max_res_rd_atom = TBV_MAX_READS * attr->max_qp;
	attr->atomic_cap = IB_ATOMIC_GLOB;
	attr->max_mcast_grp = TBV_MAX_MULTICAST;
	attr->max_mcast_qp_attach = TBV_MAX_MULTICAST;
	attr->max_total_mcast_qp_attach = TBV_MAX_MULTICAST;
	attr->max_srq = tbv_object_limit(TBV_OBJECT_SRQ);
	attr->max_srq_wr = TBV_MAX_WR;
	attr->max_srq_sge = TBV_MAX_SGE;
	attr->max_fast_reg_page_list_len = TBV_MAX_FAST_PAGES;
	attr->local_ca_ack_delay = ACK_DELAY_CODE;
	return 0;
}

static bool is_active(struct tbv_device *device)
{
	struct tbv_peer_totals totals;

	tbv_peers_count(&totals);
	return tbv_netdev_check_up_and_put(tbv_gid_netdev()) &&
	       totals.reachable;
}

static int query_port(struct ib_device *ibdev, u32 port,
		      struct ib_port_attr *attr)
{
	struct tbv_peer_totals totals;

	tbv_peers_count(&totals);
	tbv_describe_port(attr, is_active(tbv_device_of(ibdev)), totals.gbps);
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->max_msg_sz = TBV_MAX_MESSAGE;
	return 0;
}

static int get_port_immutable(struct ib_device *ibdev, u32 port,
			      struct ib_port_immutable *immutable)
{
	tbv_describe_immutable(immutable);
	immutable->core_cap_flags |= RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static struct net_device *get_netdev(struct ib_device *ibdev, u32 port)
{
	return tbv_gid_netdev();
}

static const struct ib_device_ops own_ops = {
	.get_netdev = get_netdev,
	.get_port_immutable = get_port_immutable,
	.query_device = query_device,
	.query_port = query_port,
};

static const struct ib_device_ops *const ops[] = {
	&own_ops,	&tbv_counter_ops, &tbv_key_ops, &tbv_ah_ops,
	&tbv_mcast_ops, &tbv_srq_ops,	  NULL,
};

static struct tbv_device device = {
	.name = "usb4_rdma0",
	.description = "RDMA over USB4",
	.ops = ops,
	.is_active = is_active,
};

int tbv_usb4_rdma_add(void)
{
	device.guid = tbv_self.guid;
	return tbv_device_add(&device);
}

void tbv_usb4_rdma_remove(void)
{
	tbv_device_remove(&device);
}
