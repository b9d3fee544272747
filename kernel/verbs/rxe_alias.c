// SPDX-License-Identifier: GPL-2.0-only
/*
 * Survives the unloading of rdma_rxe. Our devices have its driver ID, so that
 * the stock provider drives them. It therefore removes them as it goes, and we
 * register anew. None may call ib_device_set_netdev(): rdma_rxe would find it
 * by netdev and driver ID, and take it for its own.
 */

#include <linux/module.h>

#include "kernel/verbs/device.h"

/* As dealloc_driver, it follows every unregistration. */
void tbv_alias_note_removal(struct ib_device *ibdev)
{
	struct tbv_device *device = tbv_device_of(ibdev);

	if (ibdev == READ_ONCE(device->ibdev))
		WRITE_ONCE(device->taken_away, true);
}

static void register_again(struct tbv_device *device)
{
	int err;

	if (!READ_ONCE(device->taken_away))
		return;
	err = tbv_device_register_again(device);
	if (err)
		pr_err("unloading rdma_rxe removed %s, and adding it again failed (%pe); reload this module\n",
		       device->name, ERR_PTR(err));
	else
		pr_info("unloading rdma_rxe removed %s; it is back, but its programs must be restarted\n",
			device->name);
}

static void restore(struct work_struct *work)
{
	tbv_devices_visit(register_again);
}

static DECLARE_WORK(restore_work, restore);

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

int tbv_alias_init(void)
{
	return register_module_notifier(&module_notifier);
}

void tbv_alias_exit(void)
{
	unregister_module_notifier(&module_notifier);
	cancel_work_sync(&restore_work);
}
