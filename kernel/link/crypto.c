// SPDX-License-Identifier: GPL-2.0-only
/* Keeps this host's secret key, and gives the engine X25519, BLAKE2s and SipHash. */

#include <crypto/blake2s.h>
#include <crypto/curve25519.h>
#include <keys/user-type.h>
#include <linux/siphash.h>

#include "kernel/link/crypto.h"

#define KEY_DESCRIPTION KBUILD_MODNAME ":identity"

static_assert(sizeof(struct tbv_login_key) == CURVE25519_KEY_SIZE);

/* Under the peers' mutex, once there are logins. */
static struct tbv_login_key secret;

/* Makes the passing key, which serves until the host's own is loaded. */
int tbv_secret_make(struct tbv_login_key *public)
{
	curve25519_generate_secret(secret.bytes);
	return curve25519_generate_public(public->bytes, secret.bytes) ? 0 :
									 -EIO;
}

static int take_payload(struct tbv_peers *peers,
			const struct user_key_payload *payload)
{
	struct tbv_login_key given, public;
	bool good;

	if (!payload || payload->datalen != sizeof(given))
		return -EKEYREJECTED;
	memcpy(&given, payload->data, sizeof(given));
	curve25519_clamp_secret(given.bytes);
	good = curve25519_generate_public(public.bytes, given.bytes);
	if (good) {
		mutex_lock(&peers->lock);
		secret = given;
		tbv_trust_set_key(peers, &public, true);
		mutex_unlock(&peers->lock);
	}
	memzero_explicit(&given, sizeof(given));
	return good ? 0 : -EKEYREJECTED;
}

/* Takes it from the caller's keyrings, as a kind that no process can read back. */
int tbv_secret_load(struct tbv_peers *peers)
{
	struct key *key = request_key(&key_type_logon, KEY_DESCRIPTION, NULL);
	int err;

	if (IS_ERR(key))
		return PTR_ERR(key);
	down_read(&key->sem);
	err = take_payload(peers, user_key_payload_locked(key));
	up_read(&key->sem);
	key_put(key);
	return err;
}

void tbv_secret_wipe(void)
{
	memzero_explicit(&secret, sizeof(secret));
}

u64 tbv_hash(const struct tbv_secret *key, const void *data, size_t size)
{
	return siphash(
		data, size,
		&(const siphash_key_t){ { key->words[0], key->words[1] } });
}

void tbv_authenticate(const struct tbv_login_key *key, const void *data,
		      size_t size, struct tbv_login_key *result)
{
	struct blake2s_ctx hash;

	blake2s_init_key(&hash, sizeof(*result), key, sizeof(*key));
	blake2s_update(&hash, data, size);
	blake2s_final(&hash, result->bytes);
}

bool tbv_agree(struct tbv_peers *peers, const struct tbv_login_key *theirs,
	       struct tbv_login_key *result)
{
	lockdep_assert_held(&peers->lock);
	return curve25519(result->bytes, secret.bytes, theirs->bytes);
}
