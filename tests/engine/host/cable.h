/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A cable with one rail, whose two ends log in over a control channel. */
#ifndef TBV_SIM_CABLE_H
#define TBV_SIM_CABLE_H

#include "network.h"
#include "relay_host.h"

#define CABLE_MEMORY 32U

/* One end. The settings are those of the hellos that it sends. */
struct cable {
	struct tbv_login login;
	struct relay_host *host;
	struct wire *wire;
	struct cable *far;

	u32 loss_ppm;
	u32 repeat_ppm;
	u32 replay_ppm; /* an earlier hello goes as well */
	u64 delay_ns; /* up to this */

	bool bound; /* its driver runs */
	bool in_link;
	u32 tag; /* the last that its rail had */
	struct timer work;
	bool has_mail;
	struct tbv_hello_wire mail;
	/* The last so many that it sent, of which the newest are on their way. */
	struct tbv_hello_wire sent[CABLE_MEMORY];
	u32 sent_count;
	u32 delivered;
	struct timer delivery;
};

void cable_init(struct cable *cable, struct relay_host *host, struct wire *wire,
		struct cable *far);
struct tbv_cable_id cable_id(const struct cable *cable);
/* None of these may race. */
void cable_bind(struct cable *cable);
/* The goodbye is sent only if the cable is not cut. */
void cable_unbind(struct cable *cable, bool for_good);
/* Hands the far end a hello, as if this end had sent it. */
void cable_inject(struct cable *cable, const struct tbv_hello_wire *hello);

#endif
