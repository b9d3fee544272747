/* SPDX-License-Identifier: GPL-2.0-only */
/* This host's secret key, and the primitives that logins use. */
#ifndef TBV_KERNEL_LINK_CRYPTO_H
#define TBV_KERNEL_LINK_CRYPTO_H

#include "engine/login/peers.h"

int tbv_secret_make(struct tbv_login_key *public);
int tbv_secret_load(struct tbv_peers *peers);
void tbv_secret_wipe(void);

u64 tbv_hash(const struct tbv_secret *key, const void *data, size_t size);
void tbv_authenticate(const struct tbv_login_key *key, const void *data,
		      size_t size, struct tbv_login_key *result);
bool tbv_agree(struct tbv_peers *peers, const struct tbv_login_key *theirs,
	       struct tbv_login_key *result);

#endif
