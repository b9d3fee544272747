// SPDX-License-Identifier: GPL-2.0-only
/* Registers the devices, and tells programs when a port changes or one goes. */

#include <linux/module.h>

#include "kernel/verbs/device.h"
#include "kernel/verbs/verbs.h"

#define RXE_ABI_VERSION 2

struct tbv_registration {
	struct ib_device ibdev;
	struct tbv_device *device;
	bool leaving;
	/* The device's own, which flush_and_destroy_qp() stands in front of. */
	int (*destroy_qp)(struct ib_qp *ibqp, struct ib_udata *udata);
};

/* Guards the list and each device's registration. */
static DEFINE_MUTEX(devices_lock);
static LIST_HEAD(devices);
static struct device *parent_device;

static void review_ports(struct work_struct *work);
static DECLARE_WORK(review_work, review_ports);

static struct tbv_registration *to_registration(struct ib_device *ibdev)
{
	return container_of(ibdev, struct tbv_registration, ibdev);
}

struct tbv_device *tbv_device_of(struct ib_device *ibdev)
{
	return to_registration(ibdev)->device;
}

/* Call when a port may have changed its state. */
void tbv_devices_review(void)
{
	queue_work(system_dfl_wq, &review_work);
}

/*
 * A program can post between client_remove() and the moment that uverbs stops
 * answering it. uverbs then destroys its QPs, which is our last chance.
 */
static int flush_and_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct tbv_registration *registration = to_registration(ibqp->device);

	if (ibqp->uobject && READ_ONCE(registration->leaving))
		tbv_flush_posted(to_qp(ibqp));
	return registration->destroy_qp(ibqp, udata);
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	/* rxe_alias.c says what follows from this. */
	.driver_id = RDMA_DRIVER_RXE,
	.uverbs_abi_ver = RXE_ABI_VERSION,
};

static void set_ops(struct ib_device *ibdev,
		    const struct ib_device_ops *const *ops)
{
	/* The first to give an operation keeps it. */
	while (*ops)
		ib_set_device_ops(ibdev, *ops++);
}

static int register_device(struct tbv_device *device)
{
	static const struct ib_device_ops *const shared_ops[] = {
		&device_ops,	   &tbv_context_ops, &tbv_port_ops,
		&tbv_mr_ops,	   &tbv_cq_ops,	     &tbv_qp_life_ops,
		&tbv_qp_state_ops, &tbv_post_ops,    NULL,
	};
	struct tbv_registration *added =
		ib_alloc_device(tbv_registration, ibdev);
	struct ib_device *ibdev;
	int err;

	lockdep_assert_held(&devices_lock);
	if (!added)
		return -ENOMEM;
	added->device = device;
	ibdev = &added->ibdev;
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->node_guid = cpu_to_be64(device->guid);
	strscpy(ibdev->node_desc, device->description,
		sizeof(ibdev->node_desc));
	ibdev->phys_port_cnt = 1;
	ibdev->num_comp_vectors = num_possible_cpus();
	ibdev->dev.parent = parent_device;
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				  BIT_ULL(IB_USER_VERBS_CMD_POLL_CQ) |
				  BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	set_ops(ibdev, device->ops);
	set_ops(ibdev, shared_ops);
	added->destroy_qp = ibdev->ops.destroy_qp;
	ibdev->ops.destroy_qp = flush_and_destroy_qp;

	device->was_active = device->is_active(device);
	err = ib_register_device(ibdev, device->name, NULL);
	if (err)
		ib_dealloc_device(ibdev);
	else
		device->ibdev = ibdev;
	return err;
}

static void review_port(struct tbv_device *device)
{
	struct ib_event event = {
		.device = device->ibdev,
		.element.port_num = TBV_PORT,
		.event = device->was_active ? IB_EVENT_PORT_ERR :
					      IB_EVENT_PORT_ACTIVE,
	};

	lockdep_assert_held(&devices_lock);
	if (device->was_active == device->is_active(device))
		return;
	device->was_active = !device->was_active;
	ib_dispatch_event(&event);
}

static void review_ports(struct work_struct *work)
{
	struct tbv_device *device;

	mutex_lock(&devices_lock);
	list_for_each_entry(device, &devices, node)
		review_port(device);
	mutex_unlock(&devices_lock);
}

int tbv_device_add(struct tbv_device *device)
{
	int err;

	mutex_lock(&devices_lock);
	err = register_device(device);
	if (!err)
		list_add_tail(&device->node, &devices);
	mutex_unlock(&devices_lock);
	return err;
}

void tbv_device_remove(struct tbv_device *device)
{
	mutex_lock(&devices_lock);
	ib_unregister_device(device->ibdev);
	ib_dealloc_device(device->ibdev);
	device->ibdev = NULL;
	list_del(&device->node);
	mutex_unlock(&devices_lock);
}

/* The core looks only when an interface changes, not when a device gets one. */
void tbv_device_find_gids(struct tbv_device *device)
{
	mutex_lock(&devices_lock);
	if (device->ibdev)
		rdma_roce_rescan_device(device->ibdev);
	mutex_unlock(&devices_lock);
}

static int netdev_changed(struct notifier_block *block, unsigned long what,
			  void *info)
{
	tbv_devices_review();
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = {
	.notifier_call = netdev_changed,
};

static int client_add(struct ib_device *ibdev)
{
	return ibdev->ops.owner == THIS_MODULE ? 0 : -EOPNOTSUPP;
}

/*
 * A program that only polls its CQ would never learn of a removal. Clients go
 * newest first, so this runs before uverbs takes the program's queues away.
 */
static void client_remove(struct ib_device *ibdev, void *data)
{
	WRITE_ONCE(to_registration(ibdev)->leaving, true);
	tbv_qps_lose_device(ibdev);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = client_add,
	.remove = client_remove,
};

int tbv_devices_init(struct device *parent)
{
	int err = ib_register_client(&client);

	if (err)
		return err;
	parent_device = parent;
	err = tbv_alias_init();
	if (err)
		goto unregister_client;
	err = register_netdevice_notifier(&netdev_notifier);
	if (err)
		goto exit_alias;
	return 0;

exit_alias:
	tbv_alias_exit();
	cancel_work_sync(&review_work);
unregister_client:
	ib_unregister_client(&client);
	return err;
}

/* The devices are gone, and nobody asks for a review any more. */
void tbv_devices_exit(void)
{
	unregister_netdevice_notifier(&netdev_notifier);
	tbv_alias_exit();
	cancel_work_sync(&review_work);
	ib_unregister_client(&client);
}
