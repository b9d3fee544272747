// SPDX-License-Identifier: GPL-2.0-only
/*
 * Registers usb4_rdma0. It has soft-RoCE's driver ID so that the stock provider
 * drives it. Unloading rdma_rxe therefore removes it, and we register anew.
 */

#include <linux/module.h>

#include "device.h"
#include "identity.h"
#include "peer.h"
#include "verbs.h"

#define RXE_ABI_VERSION 2
/* The Linux Foundation's, as for the kernel's other virtual hardware. */
#define VENDOR_ID 0x1d6b
#define PART_ID 0x5442
/* 4.096 us << this bounds an acknowledgement's delay on a working link. */
#define ACK_DELAY_CODE 15

struct tbv_device {
	struct ib_device ibdev;
};

struct tbv_context {
	struct ib_ucontext context;
};

struct tbv_pd {
	struct ib_pd ibpd;
};

/* Guards @device, on which we hold a reference, and @was_active. */
static DEFINE_MUTEX(registration_lock);
static struct ib_device *device;
static bool was_active;
static struct device *parent_device;

static void register_again(struct work_struct *work);
static DECLARE_WORK(register_work, register_again);
static void review_port(struct work_struct *work);
static DECLARE_WORK(port_work, review_port);

static int query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	*attr = (struct ib_device_attr){
		.sys_image_guid = ibdev->node_guid,
		.vendor_id = VENDOR_ID,
		.vendor_part_id = PART_ID,
		.device_cap_flags =
			IB_DEVICE_RC_RNR_NAK_GEN | IB_DEVICE_SYS_IMAGE_GUID |
			IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SRQ_RESIZE |
			IB_DEVICE_MEM_WINDOW | IB_DEVICE_MEM_WINDOW_TYPE_2B |
			IB_DEVICE_MEM_MGT_EXTENSIONS | TBV_NEWER_CAPS,
		.max_mr_size = U64_MAX,
		.page_size_cap = TBV_PAGE_SIZE | PAGE_SIZE,
		.max_qp = tbv_object_limit(TBV_OBJECT_QP),
		.max_qp_wr = TBV_MAX_WR,
		.max_send_sge = TBV_MAX_SGE,
		.max_recv_sge = TBV_MAX_SGE,
		.max_sge_rd = TBV_MAX_SGE,
		.max_cq = tbv_object_limit(TBV_OBJECT_CQ),
		.max_cqe = TBV_MAX_CQE,
		.max_mr = tbv_object_limit(TBV_OBJECT_MR),
		.max_mw = tbv_object_limit(TBV_OBJECT_MW),
		.max_pd = tbv_object_limit(TBV_OBJECT_PD),
		.max_ah = tbv_object_limit(TBV_OBJECT_AH),
		.max_qp_rd_atom = TBV_MAX_READS,
		.max_qp_init_rd_atom = TBV_MAX_READS,
		.max_res_rd_atom =
			TBV_MAX_READS * tbv_object_limit(TBV_OBJECT_QP),
		.atomic_cap = IB_ATOMIC_GLOB,
		.max_mcast_grp = TBV_MAX_MULTICAST,
		.max_mcast_qp_attach = TBV_MAX_MULTICAST,
		.max_total_mcast_qp_attach = TBV_MAX_MULTICAST,
		.max_srq = tbv_object_limit(TBV_OBJECT_SRQ),
		.max_srq_wr = TBV_MAX_WR,
		.max_srq_sge = TBV_MAX_SGE,
		.max_fast_reg_page_list_len = TBV_MAX_FAST_PAGES,
		.max_pkeys = 1,
		.local_ca_ack_delay = ACK_DELAY_CODE,
	};
	return 0;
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
	return tbv_object_get(TBV_OBJECT_PD);
}

static int dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	tbv_object_put(TBV_OBJECT_PD);
	return 0;
}

static void dealloc_driver(struct ib_device *ibdev)
{
	if (ibdev == READ_ONCE(device))
		queue_work(system_long_wq, &register_work);
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_RXE,
	.uverbs_abi_ver = RXE_ABI_VERSION,

	.alloc_pd = alloc_pd,
	.alloc_ucontext = alloc_ucontext,
	.dealloc_driver = dealloc_driver,
	.dealloc_pd = dealloc_pd,
	.dealloc_ucontext = release_ucontext,
	.disassociate_ucontext = release_ucontext,
	.mmap = tbv_queue_mmap,
	.mmap_free = tbv_queue_mmap_free,
	.query_device = query_device,
	INIT_RDMA_OBJ_SIZE(ib_pd, tbv_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, tbv_context, context),
};

static int add_device(void)
{
	static const struct ib_device_ops *const ops[] = {
		&device_ops,	  &tbv_port_ops,     &tbv_mr_ops,
		&tbv_cq_ops,	  &tbv_ah_ops,	     &tbv_srq_ops,
		&tbv_qp_life_ops, &tbv_qp_state_ops, &tbv_post_ops,
	};
	struct tbv_device *added = ib_alloc_device(tbv_device, ibdev);
	struct ib_device *ibdev;
	int err;

	lockdep_assert_held(&registration_lock);
	if (!added)
		return -ENOMEM;
	ibdev = &added->ibdev;
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->node_guid = cpu_to_be64(tbv_self.guid);
	strscpy(ibdev->node_desc, "RDMA over USB4", sizeof(ibdev->node_desc));
	ibdev->phys_port_cnt = 1;
	ibdev->num_comp_vectors = num_possible_cpus();
	ibdev->dev.parent = parent_device;
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				  BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	for (u32 i = 0; i < ARRAY_SIZE(ops); i++)
		ib_set_device_ops(ibdev, ops[i]);

	/* Both come first, since it can be removed before this returns. */
	get_device(&ibdev->dev);
	WRITE_ONCE(device, ibdev);
	was_active = tbv_port_is_active();
	err = ib_register_device(ibdev, "usb4_rdma0", NULL);
	if (err) {
		WRITE_ONCE(device, NULL);
		put_device(&ibdev->dev);
		ib_dealloc_device(ibdev);
	}
	return err;
}

/* If another has begun to unregister it, this waits for the end of that. */
static bool remove_device(void)
{
	struct ib_device *ibdev = device;

	lockdep_assert_held(&registration_lock);
	if (!ibdev)
		return false;
	WRITE_ONCE(device, NULL);
	ib_unregister_device(ibdev);
	put_device(&ibdev->dev);
	return true;
}

static void register_again(struct work_struct *work)
{
	int err;

	mutex_lock(&registration_lock);
	if (remove_device()) {
		err = add_device();
		if (err)
			pr_err("unloading rdma_rxe removed usb4_rdma0, and adding it again failed (%pe); reload this module\n",
			       ERR_PTR(err));
		else
			pr_info("unloading rdma_rxe removed usb4_rdma0; it is back, but its programs must be restarted\n");
	}
	mutex_unlock(&registration_lock);
}

static void review_port(struct work_struct *work)
{
	struct ib_event event = { .element.port_num = TBV_PORT };

	mutex_lock(&registration_lock);
	if (device && was_active != tbv_port_is_active() &&
	    ib_device_try_get(device)) {
		was_active = !was_active;
		event.device = device;
		event.event = was_active ? IB_EVENT_PORT_ACTIVE :
					   IB_EVENT_PORT_ERR;
		ib_dispatch_event(&event);
		ib_device_put(device);
	}
	mutex_unlock(&registration_lock);
}

void tbv_device_review_port(void)
{
	if (READ_ONCE(device))
		queue_work(system_long_wq, &port_work);
}

static int netdev_changed(struct notifier_block *block, unsigned long what,
			  void *info)
{
	tbv_device_review_port();
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = {
	.notifier_call = netdev_changed,
};

static int client_add(struct ib_device *ibdev)
{
	return ibdev->ops.query_device == query_device ? 0 : -EOPNOTSUPP;
}

/*
 * A program that only polls its CQ would never learn of a removal. Clients go
 * newest first, so this runs before uverbs takes the program's queues away.
 */
static void client_remove(struct ib_device *ibdev, void *data)
{
	tbv_qps_fail(NULL);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = client_add,
	.remove = client_remove,
};

int tbv_device_init(struct device *parent)
{
	int err = ib_register_client(&client);

	if (err)
		return err;
	err = register_netdevice_notifier(&netdev_notifier);
	if (err) {
		ib_unregister_client(&client);
		return err;
	}
	parent_device = parent;
	mutex_lock(&registration_lock);
	err = add_device();
	mutex_unlock(&registration_lock);
	if (err)
		tbv_device_exit();
	return err;
}

void tbv_device_exit(void)
{
	unregister_netdevice_notifier(&netdev_notifier);
	mutex_lock(&registration_lock);
	remove_device();
	mutex_unlock(&registration_lock);
	ib_unregister_client(&client);
	/* A peer that saw the device has queued its work by the end of this. */
	tbv_peers_lock();
	tbv_peers_unlock();
	cancel_work_sync(&register_work);
	cancel_work_sync(&port_work);
}
