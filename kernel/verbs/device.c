// SPDX-License-Identifier: GPL-2.0-only
/*
 * Registers the devices. They have soft-RoCE's driver ID so that the stock
 * provider drives them. Unloading rdma_rxe therefore removes them, and we
 * register anew. None may call ib_device_set_netdev(): rdma_rxe would find it
 * by netdev and driver ID, and take it for its own.
 */

#include <linux/module.h>

#include "kernel/verbs/device.h"
#include "kernel/verbs/verbs.h"

#define RXE_ABI_VERSION 2

struct tbv_device {
	struct ib_device ibdev;
	struct tbv_card *card;
	bool leaving;
	/* The card's own, which flush_and_destroy_qp() stands in front of. */
	int (*destroy_qp)(struct ib_qp *ibqp, struct ib_udata *udata);
};

struct tbv_context {
	struct ib_ucontext context;
};

struct tbv_pd {
	struct ib_pd ibpd;
};

/* Guards the list and each card's registration. */
static DEFINE_MUTEX(cards_lock);
static LIST_HEAD(cards);
static struct device *parent_device;

static void review(struct work_struct *work);
static DECLARE_WORK(review_work, review);
static void restore(struct work_struct *work);
static DECLARE_WORK(restore_work, restore);

static struct tbv_device *to_device(struct ib_device *ibdev)
{
	return container_of(ibdev, struct tbv_device, ibdev);
}

struct tbv_card *tbv_card_of(struct ib_device *ibdev)
{
	return to_device(ibdev)->card;
}

/* Call when a port may have changed its state. */
void tbv_cards_review(void)
{
	queue_work(system_long_wq, &review_work);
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
	struct tbv_card *card = tbv_card_of(ibdev);

	if (ibdev == READ_ONCE(card->ibdev))
		WRITE_ONCE(card->taken_away, true);
}

/*
 * A program can post between client_remove() and the moment that uverbs stops
 * answering it. uverbs then destroys its QPs, which is our last chance.
 */
static int flush_and_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct tbv_device *device = to_device(ibqp->device);

	if (ibqp->uobject && READ_ONCE(device->leaving))
		tbv_flush_posted(to_qp(ibqp));
	return device->destroy_qp(ibqp, udata);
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
	INIT_RDMA_OBJ_SIZE(ib_pd, tbv_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, tbv_context, context),
};

static void set_ops(struct ib_device *ibdev,
		    const struct ib_device_ops *const *ops)
{
	/* The first to give an operation keeps it. */
	while (*ops)
		ib_set_device_ops(ibdev, *ops++);
}

static int add_device(struct tbv_card *card)
{
	static const struct ib_device_ops *const shared_ops[] = {
		&device_ops,	  &tbv_port_ops,     &tbv_mr_ops,   &tbv_cq_ops,
		&tbv_qp_life_ops, &tbv_qp_state_ops, &tbv_post_ops, NULL,
	};
	struct tbv_device *added = ib_alloc_device(tbv_device, ibdev);
	struct ib_device *ibdev;
	int err;

	lockdep_assert_held(&cards_lock);
	if (!added)
		return -ENOMEM;
	added->card = card;
	ibdev = &added->ibdev;
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->node_guid = cpu_to_be64(card->guid);
	strscpy(ibdev->node_desc, card->description, sizeof(ibdev->node_desc));
	ibdev->phys_port_cnt = 1;
	ibdev->num_comp_vectors = num_possible_cpus();
	ibdev->dev.parent = parent_device;
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				  BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	set_ops(ibdev, card->ops);
	set_ops(ibdev, shared_ops);
	added->destroy_qp = ibdev->ops.destroy_qp;
	ibdev->ops.destroy_qp = flush_and_destroy_qp;

	/* These come first, since it can be removed before this returns. */
	get_device(&ibdev->dev);
	WRITE_ONCE(card->taken_away, false);
	WRITE_ONCE(card->ibdev, ibdev);
	card->was_active = card->is_active(card);
	err = ib_register_device(ibdev, card->name, NULL);
	if (err) {
		WRITE_ONCE(card->ibdev, NULL);
		put_device(&ibdev->dev);
		ib_dealloc_device(ibdev);
	}
	return err;
}

/* If another has begun to unregister it, this waits for the end of that. */
static void remove_device(struct tbv_card *card)
{
	struct ib_device *ibdev = card->ibdev;

	lockdep_assert_held(&cards_lock);
	if (!ibdev)
		return;
	WRITE_ONCE(card->ibdev, NULL);
	ib_unregister_device(ibdev);
	put_device(&ibdev->dev);
}

static void register_again(struct tbv_card *card)
{
	int err;

	remove_device(card);
	err = add_device(card);
	if (err)
		pr_err("unloading rdma_rxe removed %s, and adding it again failed (%pe); reload this module\n",
		       card->name, ERR_PTR(err));
	else
		pr_info("unloading rdma_rxe removed %s; it is back, but its programs must be restarted\n",
			card->name);
}

static void review_port(struct tbv_card *card)
{
	struct ib_event event = {
		.device = card->ibdev,
		.element.port_num = TBV_PORT,
		.event = card->was_active ? IB_EVENT_PORT_ERR :
					    IB_EVENT_PORT_ACTIVE,
	};

	lockdep_assert_held(&cards_lock);
	if (card->was_active == card->is_active(card) ||
	    !ib_device_try_get(card->ibdev))
		return;
	card->was_active = !card->was_active;
	ib_dispatch_event(&event);
	ib_device_put(card->ibdev);
}

static void review(struct work_struct *work)
{
	struct tbv_card *card;

	mutex_lock(&cards_lock);
	list_for_each_entry(card, &cards, node)
		if (card->ibdev)
			review_port(card);
	mutex_unlock(&cards_lock);
}

static void restore(struct work_struct *work)
{
	struct tbv_card *card;

	mutex_lock(&cards_lock);
	list_for_each_entry(card, &cards, node)
		if (card->ibdev && READ_ONCE(card->taken_away))
			register_again(card);
	mutex_unlock(&cards_lock);
}

/* Any sooner, and rdma_rxe's walk over the devices could remove them again. */
static int module_changed(struct notifier_block *block, unsigned long state,
			  void *module)
{
	if (state == MODULE_STATE_GOING)
		queue_work(system_long_wq, &restore_work);
	return NOTIFY_DONE;
}

static struct notifier_block module_notifier = {
	.notifier_call = module_changed,
};

int tbv_card_add(struct tbv_card *card)
{
	int err;

	mutex_lock(&cards_lock);
	err = add_device(card);
	if (!err)
		list_add_tail(&card->node, &cards);
	mutex_unlock(&cards_lock);
	return err;
}

void tbv_card_remove(struct tbv_card *card)
{
	mutex_lock(&cards_lock);
	remove_device(card);
	list_del(&card->node);
	mutex_unlock(&cards_lock);
}

/* The core looks only when an interface changes, not when a card gets one. */
void tbv_card_find_gids(struct tbv_card *card)
{
	mutex_lock(&cards_lock);
	if (card->ibdev && ib_device_try_get(card->ibdev)) {
		rdma_roce_rescan_device(card->ibdev);
		ib_device_put(card->ibdev);
	}
	mutex_unlock(&cards_lock);
}

static int netdev_changed(struct notifier_block *block, unsigned long what,
			  void *info)
{
	tbv_cards_review();
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = {
	.notifier_call = netdev_changed,
};

static int client_add(struct ib_device *ibdev)
{
	return ibdev->ops.dealloc_driver == dealloc_driver ? 0 : -EOPNOTSUPP;
}

/*
 * A program that only polls its CQ would never learn of a removal. Clients go
 * newest first, so this runs before uverbs takes the program's queues away.
 */
static void client_remove(struct ib_device *ibdev, void *data)
{
	WRITE_ONCE(to_device(ibdev)->leaving, true);
	tbv_qps_lose_device(ibdev);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = client_add,
	.remove = client_remove,
};

int tbv_cards_init(struct device *parent)
{
	int err = ib_register_client(&client);

	if (err)
		return err;
	parent_device = parent;
	err = register_module_notifier(&module_notifier);
	if (err)
		goto unregister_client;
	err = register_netdevice_notifier(&netdev_notifier);
	if (err)
		goto unregister_notifier;
	return 0;

unregister_notifier:
	unregister_module_notifier(&module_notifier);
	cancel_work_sync(&restore_work);
	cancel_work_sync(&review_work);
unregister_client:
	ib_unregister_client(&client);
	return err;
}

/* The cards are gone, and nobody asks for a review any more. */
void tbv_cards_exit(void)
{
	unregister_netdevice_notifier(&netdev_notifier);
	unregister_module_notifier(&module_notifier);
	cancel_work_sync(&restore_work);
	cancel_work_sync(&review_work);
	ib_unregister_client(&client);
}
