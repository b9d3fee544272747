/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Signs a login's hellos, and checks who has signed those that arrive. */
#ifndef TBV_ENGINE_LOGIN_HANDSHAKE_H
#define TBV_ENGINE_LOGIN_HANDSHAKE_H

#include "engine/login/peers.h"

/* Another host's key, and the secret that only it and we can work out. */
struct tbv_pairing {
	struct tbv_login_key theirs;
	struct tbv_login_key secret;
};

/* It starts from zeroed memory, and belongs to whoever runs the login. */
struct tbv_handshake {
	struct tbv_login_key ours;
	bool ours_lasts;
	struct tbv_pairing partner; /* the sender of the last fresh hello */
	struct tbv_pairing caller; /* the last other host that was heard */
	u64 paid_until; /* for the pairings so far */
};

bool tbv_handshake_is_ready(struct tbv_handshake *shake,
			    struct tbv_peers *peers);
bool tbv_handshake_meet(struct tbv_handshake *shake, struct tbv_peers *peers,
			const struct tbv_login_key *theirs, u64 now);
void tbv_handshake_keep(struct tbv_handshake *shake,
			const struct tbv_login_key *theirs);
void tbv_handshake_sign(const struct tbv_handshake *shake,
			const struct tbv_leg *leg,
			const struct tbv_login_key *to,
			struct tbv_hello_wire *hello);
bool tbv_handshake_verify(const struct tbv_handshake *shake,
			  const struct tbv_leg *leg,
			  const struct tbv_hello_wire *hello);

#endif
