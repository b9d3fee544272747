// SPDX-License-Identifier: GPL-2.0-only
/* Advertises our service, binds to the peer's, and runs each cable's login. */

#include <linux/module.h>

#include "kernel/tb/service.h"
#include "kernel/tb/directory.h"
#include "kernel/tb/quirks.h"
#include "kernel/tb/cable.h"
#include "kernel/params.h"

#define SERVICE_KEY "usb4rdma"
#define SERVICE_ID 1
#define REMINDER_MIN (2UL * HZ)
#define REMINDER_MAX (600UL * HZ)
#define GOODBYE_TRIES 8
#define GOODBYE_INTERVAL (HZ / 4)

struct tbv_cable {
	struct tbv_login login;
	struct tbv_inbox inbox;
	struct tb_service *service;
	struct delayed_work work;
	struct completion mail;
	unsigned long remind_at;
	unsigned long remind_interval; /* 0 once the peer has been heard */
	bool started; /* under the service's device lock */
	bool stopping; /* the work does nothing more */
};

static struct tb_property_dir *directory;
static bool unloading;

/* A peer that offers our service and says nothing may not know that we do too. */
static void remind_if_silent(struct tbv_cable *cable, bool has_mail)
{
	if (has_mail)
		cable->remind_interval = 0;
	if (!cable->remind_interval || time_before(jiffies, cable->remind_at))
		return;
	tbv_quirk_remind_peer(cable->service);
	cable->remind_at = jiffies + cable->remind_interval;
	cable->remind_interval = min(2 * cable->remind_interval, REMINDER_MAX);
}

static void run_login(struct work_struct *work)
{
	struct tbv_cable *cable =
		container_of(work, struct tbv_cable, work.work);
	enum tbv_hello_check check;
	struct tbv_hello hello;
	unsigned long delay;
	bool has_mail;

	if (READ_ONCE(cable->stopping))
		return;
	has_mail = tbv_inbox_take(&cable->inbox, &hello, &check);
	remind_if_silent(cable, has_mail);
	delay = tbv_login_run(&cable->login, has_mail ? &hello : NULL, check);
	queue_delayed_work(tbv_quirk_workqueue(cable->inbox.xd), &cable->work,
			   delay);
}

static void mail_arrived(struct tbv_inbox *inbox)
{
	struct tbv_cable *cable = container_of(inbox, struct tbv_cable, inbox);

	if (READ_ONCE(cable->stopping))
		complete(&cable->mail);
	else
		mod_delayed_work(tbv_quirk_workqueue(inbox->xd), &cable->work,
				 0);
}

static void start(struct tbv_cable *cable)
{
	tbv_login_start(&cable->login, cable->inbox.xd);
	cable->remind_interval = REMINDER_MIN;
	cable->remind_at = jiffies + REMINDER_MIN;
	cable->started = true;
	WRITE_ONCE(cable->stopping, false);
	tbv_inbox_open(&cable->inbox);
	queue_delayed_work(tbv_quirk_workqueue(cable->inbox.xd), &cable->work,
			   0);
}

static bool await_farewell(struct tbv_cable *cable)
{
	unsigned long left = GOODBYE_INTERVAL;
	enum tbv_hello_check check;
	struct tbv_hello hello;

	while ((left = wait_for_completion_timeout(&cable->mail, left)))
		if (tbv_inbox_take(&cable->inbox, &hello, &check) &&
		    tbv_login_farewell_seen(&cable->login, &hello))
			return true;
	return false;
}

/* The peer must be quiet before our paths go, or its router may wedge. */
static void say_goodbye(struct tbv_cable *cable)
{
	struct tb_xdomain *xd = cable->inbox.xd;

	tbv_inbox_open(&cable->inbox);
	for (int i = 0; i < GOODBYE_TRIES && !xd->is_unplugged; i++) {
		tbv_control_send(xd, &cable->login.ours);
		if (await_farewell(cable))
			break;
	}
	tbv_inbox_close(&cable->inbox);
}

static void stop(struct tbv_cable *cable, bool for_good)
{
	if (!cable->started)
		return;
	cable->started = false;
	tbv_inbox_close(&cable->inbox);
	WRITE_ONCE(cable->stopping, true);
	cancel_delayed_work_sync(&cable->work);
	if (tbv_login_leave(&cable->login, for_good))
		say_goodbye(cable);
	tbv_login_end(&cable->login);
}

static int TBV_PROBE(probe, struct tb_service *service)
{
	int err = tbv_quirk_follow_controller(service);
	struct tbv_cable *cable;

	if (err)
		return err;
	cable = devm_kzalloc(&service->dev, sizeof(*cable), GFP_KERNEL);
	if (!cable)
		return -ENOMEM;
	cable->service = service;
	cable->inbox.xd = tb_service_parent(service);
	cable->inbox.arrived = mail_arrived;
	INIT_DELAYED_WORK(&cable->work, run_login);
	init_completion(&cable->mail);
	tb_service_set_drvdata(service, &cable->login);
	start(cable);
	return 0;
}

static struct tbv_cable *cable_of(struct device *dev)
{
	return container_of(dev_get_drvdata(dev), struct tbv_cable, login);
}

static void remove(struct tb_service *service)
{
	stop(cable_of(&service->dev), READ_ONCE(unloading));
}

static void shutdown(struct tb_service *service)
{
	stop(cable_of(&service->dev), true);
}

/* Rings do not survive sleep. The link does, like any other outage. */
static int suspend(struct device *dev)
{
	stop(cable_of(dev), false);
	return 0;
}

static int resume(struct device *dev)
{
	start(cable_of(dev));
	return 0;
}

static DEFINE_SIMPLE_DEV_PM_OPS(pm_ops, suspend, resume);

static const struct tb_service_id ids[] = {
	{ TB_SERVICE(SERVICE_KEY, SERVICE_ID) },
	{},
};
MODULE_DEVICE_TABLE(tbsvc, ids);

static struct tb_service_driver driver = {
	.driver = {
		.owner = THIS_MODULE,
		.name = KBUILD_MODNAME,
		.pm = pm_sleep_ptr(&pm_ops),
		.dev_groups = tbv_cable_groups,
	},
	.probe = probe,
	.remove = remove,
	.shutdown = shutdown,
	.id_table = ids,
};

/* A peer has the service, though the core has not said so. Its reminder follows. */
static void heard_unbound_peer(struct work_struct *work)
{
	tbv_quirk_reopen_discovery(&driver);
}

static DECLARE_WORK(unbound_peer_work, heard_unbound_peer);

/* The wire version is agreed at login, so that a mismatch can be explained. */
static int advertise(void)
{
	static const struct tbv_property properties[] = {
		{ "prtcid", SERVICE_ID },
		{ "prtcvers", 1 },
		{ "prtcrevs", 1 },
		{ "prtcstns", 0 },
		{},
	};

	directory = tbv_advertise(SERVICE_KEY, &tbv_protocol_uuid, properties);
	return PTR_ERR_OR_ZERO(directory);
}

int tbv_cables_init(void)
{
	int err;

	if (!tbv_params.serves_linux)
		return 0;
	err = tbv_control_init(&unbound_peer_work);
	if (err)
		return err;
	err = tbv_quirk_register_driver(&driver);
	if (err)
		goto exit_control;
	err = advertise();
	if (err)
		goto unregister_driver;
	return 0;

unregister_driver:
	WRITE_ONCE(unloading, true);
	tbv_quirk_unregister_driver(&driver);
exit_control:
	tbv_control_exit();
	return err;
}

void tbv_cables_exit(void)
{
	if (!tbv_params.serves_linux)
		return;
	WRITE_ONCE(unloading, true);
	tbv_quirk_unregister_driver(&driver);
	tbv_withdraw(SERVICE_KEY, directory);
	tbv_control_exit();
}
