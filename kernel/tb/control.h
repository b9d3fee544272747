/* SPDX-License-Identifier: GPL-2.0-only */
/* Hello messages on a cable's control channel. */
#ifndef TBV_KERNEL_TB_CONTROL_H
#define TBV_KERNEL_TB_CONTROL_H

#include <linux/thunderbolt.h>

#include "engine/login/hello.h"

/* Holds the newest message from one cable. Each replaces all before it. */
struct tbv_inbox {
	struct list_head node;
	struct tb_xdomain *xd;
	/* Runs in ring 0's receive work, so it must not wait. */
	void (*arrived)(struct tbv_inbox *inbox);
	/* Under the lock of the list. */
	bool full;
	struct tbv_hello_wire hello;
};

extern const uuid_t tbv_protocol_uuid;
extern atomic_long_t tbv_bad_hellos;

int tbv_control_init(struct work_struct *on_stray);
void tbv_control_exit(void);
void tbv_inbox_open(struct tbv_inbox *inbox);
void tbv_inbox_close(struct tbv_inbox *inbox);
bool tbv_inbox_take(struct tbv_inbox *inbox, struct tbv_hello_wire *hello);
void tbv_inboxes_wake(void);
void tbv_control_send(struct tb_xdomain *xd,
		      const struct tbv_hello_wire *hello);

#endif
