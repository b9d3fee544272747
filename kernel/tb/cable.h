/* SPDX-License-Identifier: GPL-2.0-only */
/* What the two ends of a cable agree on, and the lanes that follow from it. */
#ifndef TBV_KERNEL_TB_CABLE_H
#define TBV_KERNEL_TB_CABLE_H

#include "kernel/tb/control.h"
#include "kernel/tb/rail.h"
#include "kernel/link/peer.h"

enum tbv_login_state {
	TBV_LOGIN_WAITING,
	TBV_LOGIN_OTHER_VERSION,
	TBV_LOGIN_SAME_GUID,
	TBV_LOGIN_REFUSED,
	TBV_LOGIN_JOINED,
	TBV_LOGIN_LEFT, /* the peer has said goodbye */
};

/* One context at a time runs a login. sysfs reads single words of it. */
struct tbv_login {
	struct tb_xdomain *xd;
	enum tbv_login_state state;
	struct tbv_hello ours; /* as last sent */
	struct tbv_hello theirs; /* the last that echoed our nonce */
	u64 nonce;
	u32 first_serial; /* of ours, since the peer's nonce last changed */
	u32 their_versions; /* the lowest in the high half */
	u32 refusals;
	u32 lane_limit;
	u32 rails_agreed;
	int lane_error; /* as last logged */
	unsigned long repeat_at;
	unsigned long repeat_interval;
	struct tbv_leg leg;
	struct tbv_cable_rail lanes[TBV_CABLE_RAILS];
};

/* They find a cable as their device's data. */
extern const struct attribute_group *tbv_cable_groups[];

void tbv_login_start(struct tbv_login *login, struct tb_xdomain *xd);
unsigned long tbv_login_run(struct tbv_login *login,
			    const struct tbv_hello *hello,
			    enum tbv_hello_check check);
bool tbv_login_leave(struct tbv_login *login, bool for_good);
bool tbv_login_farewell_seen(const struct tbv_login *login,
			     const struct tbv_hello *hello);
void tbv_login_end(struct tbv_login *login);

#endif
