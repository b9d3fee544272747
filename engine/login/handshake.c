// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The handshake is a Diffie-Hellman agreement of the two hosts' static keys, which
 * each end confirms with a MAC over both nonces. Every hello is such a
 * confirmation, so hellos can still be lost and repeated.
 */

#include "engine/login/handshake.h"

/* Whoever sends ever new keys gets a few pairings at once, and then ten a second. */
#define PAIRING_COST_NS (100 * TBV_MSEC)
#define PAIRING_CREDIT_NS (3 * PAIRING_COST_NS)

#define SIGNED_SIZE offsetof(struct tbv_hello_wire, signature)

/* Fails for a key that would make the secret public. */
static bool pair(const struct tbv_handshake *shake, struct tbv_peers *peers,
		 struct tbv_pairing *pairing,
		 const struct tbv_login_key *theirs)
{
	bool first = memcmp(&shake->ours, theirs, sizeof(*theirs)) < 0;
	const struct {
		char label[32];
		struct tbv_login_key lower, higher;
	} context = {
		.label = "thunderbolt-ibverbs login",
		.lower = first ? shake->ours : *theirs,
		.higher = first ? *theirs : shake->ours,
	};
	struct tbv_login_key agreed;
	bool good;

	tbv_assert_held(&peers->lock);
	good = peers->ops->agree(peers, theirs, &agreed);
	if (good) {
		pairing->theirs = *theirs;
		peers->ops->authenticate(&agreed, &context, sizeof(context),
					 &pairing->secret);
	}
	memzero_explicit(&agreed, sizeof(agreed));
	return good;
}

/* Takes up the host's key, which may have changed. Returns whether it may log in. */
bool tbv_handshake_is_ready(struct tbv_handshake *shake,
			    struct tbv_peers *peers)
{
	const struct tbv_trust *trust = &peers->trust;
	bool ready;

	tbv_mutex_lock(&peers->lock);
	if (!tbv_same_key(&shake->ours, &trust->key)) {
		shake->ours = trust->key;
		memzero_explicit(&shake->caller, sizeof(shake->caller));
		if (tbv_is_key(&shake->partner.theirs))
			pair(shake, peers, &shake->partner,
			     &shake->partner.theirs);
	}
	shake->ours_lasts = trust->key_lasts;
	/* The members are loaded before the key, and would be refused till then. */
	ready = !trust->loading;
	tbv_mutex_unlock(&peers->lock);
	return ready;
}

static const struct tbv_pairing *
find_pairing(const struct tbv_handshake *shake,
	     const struct tbv_login_key *theirs)
{
	if (!tbv_is_key(theirs))
		return NULL;
	if (tbv_same_key(&shake->partner.theirs, theirs))
		return &shake->partner;
	return tbv_same_key(&shake->caller.theirs, theirs) ? &shake->caller :
							     NULL;
}

/* Returns whether hellos to and from the holder of @theirs can now be signed. */
bool tbv_handshake_meet(struct tbv_handshake *shake, struct tbv_peers *peers,
			const struct tbv_login_key *theirs, u64 now)
{
	bool paired;

	if (find_pairing(shake, theirs))
		return true;
	if (shake->paid_until > now + PAIRING_CREDIT_NS)
		return false;
	shake->paid_until = max(shake->paid_until, now) + PAIRING_COST_NS;
	tbv_mutex_lock(&peers->lock);
	paired = pair(shake, peers, &shake->caller, theirs);
	tbv_mutex_unlock(&peers->lock);
	return paired;
}

/* For a key that has just been met. No other caller can then push it out. */
void tbv_handshake_keep(struct tbv_handshake *shake,
			const struct tbv_login_key *theirs)
{
	if (!tbv_same_key(&shake->partner.theirs, theirs))
		shake->partner = shake->caller;
}

/* With the way, so that no relay can pass a detour's hello off as a cable's. */
static struct tbv_login_key signature_of(const struct tbv_pairing *pairing,
					 const struct tbv_leg *leg,
					 const struct tbv_hello_wire *hello)
{
	struct {
		u8 hello[SIGNED_SIZE];
		struct tbv_way way;
	} text = { .way = leg->way };
	struct tbv_login_key signature;

	memcpy(text.hello, hello, sizeof(text.hello));
	leg->peers->ops->authenticate(&pairing->secret, &text, sizeof(text),
				      &signature);
	return signature;
}

/* A hello to a host that we have not met stays unsigned, and is only answered. */
void tbv_handshake_sign(const struct tbv_handshake *shake,
			const struct tbv_leg *leg,
			const struct tbv_login_key *to,
			struct tbv_hello_wire *hello)
{
	const struct tbv_pairing *pairing = find_pairing(shake, to);
	struct tbv_login_key signature = {};

	if (pairing)
		signature = signature_of(pairing, leg, hello);
	memcpy(hello->signature, &signature, sizeof(hello->signature));
}

bool tbv_handshake_verify(const struct tbv_handshake *shake,
			  const struct tbv_leg *leg,
			  const struct tbv_hello_wire *hello)
{
	const struct tbv_pairing *pairing = find_pairing(shake, &hello->key);
	struct tbv_login_key expected;

	if (!pairing)
		return false;
	expected = signature_of(pairing, leg, hello);
	return !crypto_memneq(&expected, hello->signature,
			      sizeof(hello->signature));
}
