// SPDX-License-Identifier: GPL-2.0-only
/*
 * Our devices have soft-RoCE's driver ID, so that the stock provider drives them.
 * As rdma_rxe unloads it removes every device with that ID, so we hold a reference
 * on it whenever both modules are loaded. No device of ours may call
 * ib_device_set_netdev(): rdma_rxe would find it by netdev and driver ID, and take
 * it for its own.
 */

#include <linux/module.h>

#include "kernel/verbs/device.h"

#define RXE_MODULE "rdma_rxe"

/* Set with cmpxchg(), as the notifier and our start can both find it. */
static struct module *held_rxe;

static bool hold_rxe(struct module *rxe)
{
	if (!try_module_get(rxe))
		return false;
	if (cmpxchg(&held_rxe, NULL, rxe))
		module_put(rxe);
	return true;
}

/* A module cannot be unloaded before it has been announced as live. */
static int module_changed(struct notifier_block *block, unsigned long state,
			  void *data)
{
	struct module *module = data;

	if (state == MODULE_STATE_LIVE && !strcmp(module->name, RXE_MODULE))
		hold_rxe(module);
	return NOTIFY_DONE;
}

static struct notifier_block module_notifier = {
	.notifier_call = module_changed,
};

/* No exported call finds a module, but its folder in sysfs is beside ours. */
static bool hold_loaded_rxe(void)
{
	struct kobject *folder =
		kset_find_obj(THIS_MODULE->mkobj.kobj.kset, RXE_MODULE);
	struct module *rxe;
	bool safe;

	if (!folder)
		return true;
	rxe = container_of(folder, struct module_kobject, kobj)->mod;
	/* One that is built in never goes, and the notifier gets one that is coming. */
	safe = !rxe || READ_ONCE(rxe->state) == MODULE_STATE_COMING ||
	       hold_rxe(rxe);
	kobject_put(folder);
	return safe;
}

int tbv_alias_init(void)
{
	int err = register_module_notifier(&module_notifier);

	if (err || hold_loaded_rxe())
		return err;
	pr_err(RXE_MODULE
	       " is being unloaded; load this module again once that is done\n");
	tbv_alias_exit();
	return -EBUSY;
}

void tbv_alias_exit(void)
{
	unregister_module_notifier(&module_notifier);
	module_put(held_rxe);
}
