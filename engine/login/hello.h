/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The one control message. It carries the sender's whole state for a cable, so
 * it can be lost or repeated freely. docs/dev/wire-format.md explains each field.
 */
#ifndef TBV_ENGINE_LOGIN_HELLO_H
#define TBV_ENGINE_LOGIN_HELLO_H

#include "engine/env.h"

#define TBV_WIRE_VERSION 3
#define TBV_CABLE_RAILS 4U
#define TBV_NAME_SIZE 64U
#define TBV_SIGNATURE_SIZE 16U
/* Lower HopIDs are the protocol's own. */
#define TBV_FIRST_HOPID 8

enum tbv_hello_flag {
	TBV_HELLO_WANTS_REPLY = 1 << 0,
	/* The sender is quiet, and about to disable its paths. */
	TBV_HELLO_LEAVING = 1 << 1,
	/* With that: it will not come back to this link. */
	TBV_HELLO_FOR_GOOD = 1 << 2,
};

/* Whether the sender admits the receiver, and why not. */
enum tbv_standing {
	TBV_WELCOME,
	TBV_STRANGER,
	TBV_OTHER_KEY, /* it has a member's GUID or name */
	TBV_KEY_NOT_LOADED, /* it has a member's GUID, and a passing key */
};

/* A host's public key, or a secret of that size. */
struct tbv_login_key {
	u8 bytes[32];
};

/* No version moves the first two fields. */
struct tbv_hello_wire {
	__le16 version_min;
	__le16 version_max;
	u8 flags;
	u8 rails_wanted;
	u8 rails_ready;
	u8 rails_refused;
	__le64 host_id;
	__le64 nonce;
	__le64 echo;
	__le64 proof;
	__le32 serial;
	__le32 serial_seen;
	__le16 hopids[TBV_CABLE_RAILS];
	u8 mac[6];
	u8 gid_mac[6];
	u8 name[TBV_NAME_SIZE];
	__le32 features; /* none is defined, so it is sent as 0 and ignored */
	struct tbv_login_key key;
	u8 signature[TBV_SIGNATURE_SIZE];
};

struct tbv_hello {
	u16 version_min;
	u16 version_max;
	u8 flags;
	u8 rails_wanted;
	u8 rails_ready; /* a bit for each rail that may be sent to */
	u8 rails_refused; /* a bit for each whose HopID is taken at the sender */
	u64 host_id;
	u64 nonce; /* the sender's for this cable, new with each login */
	u64 echo; /* the receiver's, which shows that this is no replay */
	u64 proof; /* that the sender has the link's token, or 0 */
	u32 serial; /* changes with the sender's state */
	u32 serial_seen; /* the receiver's that the sender has acted on */
	u16 hopids[TBV_CABLE_RAILS]; /* that each rail sends on, or 0 */
	u8 mac[6];
	u8 gid_mac[6];
	char name[TBV_NAME_SIZE + 1];
	struct tbv_login_key key;
	bool key_lasts; /* else it is a passing one, and goes with the driver */
	enum tbv_standing standing;
};

enum tbv_hello_check {
	TBV_HELLO_GOOD,
	TBV_HELLO_MALFORMED,
	TBV_HELLO_OTHER_VERSION, /* only the versions are filled in */
};

void tbv_hello_build(struct tbv_hello_wire *wire,
		     const struct tbv_hello *hello);
enum tbv_hello_check tbv_hello_parse(struct tbv_hello *hello, const void *data,
				     size_t size);
bool tbv_hello_accept(struct tbv_hello_wire *wire, const void *data,
		      size_t size);
void tbv_name_tame(char *name, const u8 *bytes);

/* For public keys alone, as it does not take constant time. */
static inline bool tbv_same_key(const struct tbv_login_key *a,
				const struct tbv_login_key *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static inline bool tbv_is_key(const struct tbv_login_key *key)
{
	return !tbv_same_key(key, &(const struct tbv_login_key){});
}

#endif
