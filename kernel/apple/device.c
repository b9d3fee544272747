// SPDX-License-Identifier: GPL-2.0-only
/* usb4_appleN: the verbs that Apple's wire can carry, and no others. */

#include "kernel/apple/device.h"
#include "kernel/identity.h"
#include "kernel/link/netdev.h"

/* Programs for Macs pass it on, and expect it not to be 0. */
#define LID 1

static struct tbv_apple_dev *to_apple_dev(struct ib_device *ibdev)
{
	return container_of(tbv_device_of(ibdev), struct tbv_apple_dev, device);
}

/* thunderbolt-net's on the Mac's cable, with a reference, or NULL. */
static struct net_device *find_netdev(struct tbv_apple_dev *apple)
{
	const struct device *cable = READ_ONCE(apple->cable);
	struct net_device *netdev, *found = NULL;

	rcu_read_lock();
	for_each_netdev_rcu(&init_net, netdev)
		if (cable && netdev->dev.parent &&
		    netdev->dev.parent->parent == cable)
			found = netdev;
	dev_hold(found);
	rcu_read_unlock();
	return found;
}

static struct net_device *get_netdev(struct ib_device *ibdev, u32 port)
{
	return find_netdev(to_apple_dev(ibdev));
}

bool tbv_apple_dev_has_ip(struct tbv_apple_dev *apple)
{
	return tbv_netdev_check_up_and_put(find_netdev(apple));
}

static bool is_active(struct tbv_device *device)
{
	struct tbv_apple_dev *apple =
		container_of(device, struct tbv_apple_dev, device);

	return READ_ONCE(apple->wire.open) && tbv_apple_dev_has_ip(apple);
}

static int query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	tbv_describe_device(ibdev, attr);
	attr->max_qp = 1;
	return 0;
}

static int query_port(struct ib_device *ibdev, u32 port,
		      struct ib_port_attr *attr)
{
	struct tbv_apple_dev *apple = to_apple_dev(ibdev);

	tbv_describe_port(attr, is_active(&apple->device),
			  READ_ONCE(apple->gbps));
	attr->lid = LID;
	attr->max_msg_sz = TBV_RAW_MAX_MESSAGE;
	return 0;
}

/* With no MADs, so that rdma_cm and the kernel's consumers keep away. */
static int get_port_immutable(struct ib_device *ibdev, u32 port,
			      struct ib_port_immutable *immutable)
{
	tbv_describe_immutable(immutable);
	return 0;
}

static const struct rdma_stat_desc counters[TBV_APPLE_COUNTERS] = {
	[TBV_APPLE_TX_FRAMES] = { .name = "data_tx_posted" },
	[TBV_APPLE_TX_BYTES] = { .name = "rdma_tx_bytes" },
	[TBV_APPLE_RX_FRAMES] = { .name = "data_rx_completed" },
	[TBV_APPLE_RX_BYTES] = { .name = "rdma_rx_bytes" },
	[TBV_APPLE_DROP_DAMAGED] = { .name = "drop_damaged" },
	[TBV_APPLE_DROP_NO_QP] = { .name = "drop_no_qp" },
};

static struct rdma_hw_stats *alloc_stats(struct ib_device *ibdev, u32 port)
{
	return rdma_alloc_hw_stats_struct(counters, TBV_APPLE_COUNTERS, 0);
}

static int get_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats,
		     u32 port, int index)
{
	for (u32 i = 0; i < TBV_APPLE_COUNTERS; i++)
		stats->value[i] =
			READ_ONCE(to_apple_dev(ibdev)->wire.counters[i]);
	return tbv_stats_updated(stats, index);
}

/* An errno alone would not say which of the wire's limits was met. */
static int refuse_verb(const struct ib_qp *ibqp, int err, const char *why)
{
	dev_info_ratelimited(&ibqp->device->dev, "%s\n", why);
	return err;
}

static int create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
		     struct ib_udata *udata)
{
	struct tbv_apple_wire *wire = &to_apple_dev(ibqp->device)->wire;
	int err;

	if (init->qp_type != IB_QPT_UC || init->srq || !udata)
		return refuse_verb(ibqp, -EOPNOTSUPP,
				   "a Mac talks only to a process's UC QP");
	/* It writes to the process, which the wire's lock must not wait for. */
	err = tbv_qp_create(ibqp, init, udata, true);
	if (err)
		return err;
	ibqp->qp_num = TBV_APPLE_QPN;
	mutex_lock(&wire->setup_lock);
	if (wire->qp)
		err = refuse_verb(ibqp, -EBUSY,
				  "the one QP to this Mac is in use");
	else
		tbv_apple_wire_attach(wire, to_qp(ibqp));
	mutex_unlock(&wire->setup_lock);
	if (err)
		tbv_qp_destroy(ibqp, udata);
	return err;
}

static int destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct tbv_apple_wire *wire = &to_apple_dev(ibqp->device)->wire;

	mutex_lock(&wire->setup_lock);
	tbv_apple_wire_attach(wire, NULL);
	mutex_unlock(&wire->setup_lock);
	return tbv_qp_destroy(ibqp, udata);
}

/* Remote access flags are accepted, as JACCL sets them, and grant nothing. */
static int modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		     struct ib_udata *udata)
{
	struct tbv_apple_wire *wire = &to_apple_dev(ibqp->device)->wire;
	int err;

	if (mask & IB_QP_DEST_QPN && attr->dest_qp_num >> 8 != TBV_APPLE_HOPID)
		return refuse_verb(
			ibqp, -EINVAL,
			"only the Mac's first QP, 0x900, can be reached");
	mutex_lock(&wire->setup_lock);
	if (mask & IB_QP_AV && !wire->open)
		err = refuse_verb(ibqp, -ENETDOWN, "the Mac is not connected");
	else
		err = tbv_qp_modify(to_qp(ibqp), attr, mask);
	if (!err && mask & IB_QP_STATE && attr->qp_state == IB_QPS_RESET)
		tbv_apple_wire_attach(wire, to_qp(ibqp));
	mutex_unlock(&wire->setup_lock);
	tbv_apple_wire_kick(wire);
	return err;
}

/* The doorbell. A process writes its requests into the queue itself. */
static int post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr)
{
	struct tbv_qp *qp = &to_qp(ibqp)->core;
	int err = tbv_qp_state(qp) < TBV_QP_RTS ? -EINVAL : 0;

	local_bh_disable();
	tbv_raw_kick(qp);
	tbv_apple_wire_kick(&to_apple_dev(ibqp->device)->wire);
	local_bh_enable();
	*bad_wr = wr;
	return wr ? -EOPNOTSUPP : err;
}

static const struct ib_device_ops own_ops = {
	.alloc_hw_port_stats = alloc_stats,
	.create_qp = create_qp,
	.destroy_qp = destroy_qp,
	.get_hw_stats = get_stats,
	.get_netdev = get_netdev,
	.get_port_immutable = get_port_immutable,
	.modify_qp = modify_qp,
	.post_send = post_send,
	.query_device = query_device,
	.query_port = query_port,
};

static const struct ib_device_ops *const ops[] = { &own_ops, NULL };

struct tbv_apple_dev *tbv_apple_dev_create(u32 number)
{
	struct tbv_apple_dev *apple = kzalloc(sizeof(*apple), GFP_KERNEL);
	int err;

	if (!apple)
		return ERR_PTR(-ENOMEM);
	snprintf(apple->device.name, sizeof(apple->device.name), "usb4_apple%u",
		 number);
	apple->device.description = "RDMA over USB4 to a Mac";
	apple->device.guid = tbv_self.guid ^ (u64)(number + 1) << 48;
	apple->device.ops = ops;
	apple->device.is_active = is_active;
	tbv_apple_wire_init(&apple->wire);
	err = tbv_device_add(&apple->device);
	if (!err)
		return apple;
	tbv_apple_wire_destroy(&apple->wire);
	kfree(apple);
	return ERR_PTR(err);
}

void tbv_apple_dev_destroy(struct tbv_apple_dev *apple)
{
	tbv_device_remove(&apple->device);
	tbv_apple_wire_destroy(&apple->wire);
	kfree(apple);
}
