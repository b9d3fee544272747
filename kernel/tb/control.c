// SPDX-License-Identifier: GPL-2.0-only
/* Sends hello messages, and finds the cable that an arriving one came by. */

#include <linux/mutex.h>
#include <linux/slab.h>

#include "kernel/tb/control.h"
#include "kernel/tb/quirks.h"

/*
 * The core does not tell a handler where a message came from, and routes repeat
 * across controllers, so each message names both ends of its cable.
 */
struct tbv_envelope {
	u32 route_high;
	u32 route_low;
	u32 length; /* in dwords, from the next field on */
	uuid_t protocol;
	uuid_t from;
	uuid_t to;
};

struct tbv_message {
	struct tbv_envelope envelope;
	struct tbv_hello_wire hello;
} __packed;

const uuid_t tbv_protocol_uuid = UUID_INIT(0x5e0b7c41, 0x93d6, 0x4f2a, 0xb1,
					   0x58, 0x6c, 0x07, 0xe4, 0x2d, 0x9a,
					   0x35);

atomic_long_t tbv_bad_hellos;

/* Guards the list and the contents of each inbox. */
static DEFINE_SPINLOCK(inboxes_lock);
static LIST_HEAD(inboxes);
static struct work_struct *stray_work;

/*
 * The core copies a reply at once, but until a work item of its own has run, it
 * compares arriving packets with the original. So that cannot be on a stack,
 * nor in the module's image, where a read after unloading would fault.
 */
static struct tbv_message *outbox;
/* Guards the contents of the outbox until the core has copied them. */
static DEFINE_MUTEX(outbox_lock);

/* Requests would be matched with replies by route alone, so all are replies. */
void tbv_control_send(struct tb_xdomain *xd, const struct tbv_hello_wire *hello)
{
	const size_t uncounted = offsetof(struct tbv_envelope, protocol);
	const struct tbv_envelope envelope = {
		.route_high = upper_32_bits(xd->route),
		.route_low = lower_32_bits(xd->route),
		.length = (sizeof(*outbox) - uncounted) / 4,
		.protocol = tbv_protocol_uuid,
		.from = *xd->local_uuid,
		.to = *xd->remote_uuid,
	};

	mutex_lock(&outbox_lock);
	outbox->envelope = envelope;
	outbox->hello = *hello;
	/* One that fails is one that is lost, and is repeated like it. */
	tb_xdomain_response(xd, outbox, sizeof(*outbox),
			    TB_CFG_PKG_XDOMAIN_RESP);
	mutex_unlock(&outbox_lock);
}

static bool came_by(const struct tbv_envelope *envelope,
		    const struct tb_xdomain *xd)
{
	u64 route = (u64)envelope->route_high << 32 | envelope->route_low;

	return (route & ~BIT_ULL(63)) == xd->route &&
	       uuid_equal(&envelope->from, xd->remote_uuid) &&
	       uuid_equal(&envelope->to, xd->local_uuid);
}

static int receive(const void *buffer, size_t size, void *data)
{
	const struct tbv_envelope *envelope = buffer;
	struct tbv_hello_wire hello;
	bool good, stray = true;
	struct tbv_inbox *inbox;

	if (size < sizeof(*envelope))
		return 1;
	good = tbv_hello_accept(&hello, envelope + 1, size - sizeof(*envelope));

	spin_lock(&inboxes_lock);
	list_for_each_entry(inbox, &inboxes, node) {
		if (!came_by(envelope, inbox->xd))
			continue;
		stray = false;
		if (!good) {
			atomic_long_inc(&tbv_bad_hellos);
			break;
		}
		inbox->hello = hello;
		inbox->full = true;
		inbox->arrived(inbox);
	}
	spin_unlock(&inboxes_lock);
	if (stray)
		schedule_work(stray_work);
	return 1;
}

bool tbv_inbox_take(struct tbv_inbox *inbox, struct tbv_hello_wire *hello)
{
	bool full;

	spin_lock(&inboxes_lock);
	full = inbox->full;
	inbox->full = false;
	*hello = inbox->hello;
	spin_unlock(&inboxes_lock);
	return full;
}

/* Has the owner of each run, as if a message had come. */
void tbv_inboxes_wake(void)
{
	struct tbv_inbox *inbox;

	spin_lock(&inboxes_lock);
	list_for_each_entry(inbox, &inboxes, node)
		inbox->arrived(inbox);
	spin_unlock(&inboxes_lock);
}

void tbv_inbox_open(struct tbv_inbox *inbox)
{
	spin_lock(&inboxes_lock);
	inbox->full = false;
	list_add_tail(&inbox->node, &inboxes);
	spin_unlock(&inboxes_lock);
}

void tbv_inbox_close(struct tbv_inbox *inbox)
{
	spin_lock(&inboxes_lock);
	list_del(&inbox->node);
	spin_unlock(&inboxes_lock);
}

static struct tb_protocol_handler handler = {
	.uuid = &tbv_protocol_uuid,
	.callback = receive,
};

/* @on_stray runs after a message from a cable that has no inbox. */
int tbv_control_init(struct work_struct *on_stray)
{
	int err;

	stray_work = on_stray;
	outbox = kzalloc(sizeof(*outbox), GFP_KERNEL);
	if (!outbox)
		return -ENOMEM;

	err = tb_register_protocol_handler(&handler);
	if (err)
		kfree(outbox);
	return err;
}

void tbv_control_exit(void)
{
	tb_unregister_protocol_handler(&handler);
	tbv_quirk_await_handlers();
	cancel_work_sync(stray_work);
	kfree(outbox);
}
