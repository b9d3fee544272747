// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes and reads the control message. */

#include "engine/login/hello.h"

/* The rest of the byte of flags. */
#define KEY_LASTS (1 << 3)
#define STANDING_SHIFT 4
#define STANDING_MASK 3

static_assert(sizeof(struct tbv_hello_wire) == 184);

/* It leaves the signature blank. */
void tbv_hello_build(struct tbv_hello_wire *wire, const struct tbv_hello *hello)
{
	*wire = (struct tbv_hello_wire){
		.version_min = cpu_to_le16(TBV_WIRE_VERSION),
		.version_max = cpu_to_le16(TBV_WIRE_VERSION),
		.flags = hello->flags | (hello->key_lasts ? KEY_LASTS : 0) |
			 hello->standing << STANDING_SHIFT,
		.rails_wanted = hello->rails_wanted,
		.rails_ready = hello->rails_ready,
		.rails_refused = hello->rails_refused,
		.host_id = cpu_to_le64(hello->host_id),
		.nonce = cpu_to_le64(hello->nonce),
		.echo = cpu_to_le64(hello->echo),
		.proof = cpu_to_le64(hello->proof),
		.serial = cpu_to_le32(hello->serial),
		.serial_seen = cpu_to_le32(hello->serial_seen),
		.key = hello->key,
	};
	for (u32 rail = 0; rail < TBV_CABLE_RAILS; rail++)
		wire->hopids[rail] = cpu_to_le16(hello->hopids[rail]);
	memcpy(wire->mac, hello->mac, sizeof(wire->mac));
	memcpy(wire->gid_mac, hello->gid_mac, sizeof(wire->gid_mac));
	for (u32 i = 0; i < TBV_NAME_SIZE && hello->name[i]; i++)
		wire->name[i] = hello->name[i];
}

/* The name ends up in logs and terminals, so it keeps to what a host's has. */
static char tame(u8 c)
{
	bool plain = (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') ||
		     (c >= 'a' && c <= 'z') || c == '-' || c == '.';

	return plain ? (char)c : '_';
}

/* Reads up to %TBV_NAME_SIZE bytes into @name, which has been zeroed. */
void tbv_name_tame(char *name, const u8 *bytes)
{
	for (u32 i = 0; i < TBV_NAME_SIZE && bytes[i]; i++)
		name[i] = tame(bytes[i]);
}

static bool read_rails(struct tbv_hello *hello,
		       const struct tbv_hello_wire *wire)
{
	hello->rails_wanted = wire->rails_wanted;
	hello->rails_ready = wire->rails_ready;
	hello->rails_refused = wire->rails_refused;
	for (u32 rail = 0; rail < TBV_CABLE_RAILS; rail++) {
		u16 hopid = le16_to_cpu(wire->hopids[rail]);

		if (hopid ? hopid < TBV_FIRST_HOPID :
			    hello->rails_ready >> rail & 1)
			return false;
		hello->hopids[rail] = hopid;
	}
	return hello->rails_wanted <= TBV_CABLE_RAILS &&
	       !(hello->rails_ready >> TBV_CABLE_RAILS);
}

/* What a longer message adds belongs to features that we lack. */
enum tbv_hello_check tbv_hello_parse(struct tbv_hello *hello, const void *data,
				     size_t size)
{
	struct tbv_hello_wire wire = {};

	memset(hello, 0, sizeof(*hello));
	memcpy(&wire, data, min(size, sizeof(wire)));
	hello->version_min = le16_to_cpu(wire.version_min);
	hello->version_max = le16_to_cpu(wire.version_max);
	if (!hello->version_min || hello->version_min > hello->version_max)
		return TBV_HELLO_MALFORMED;
	if (hello->version_min > TBV_WIRE_VERSION ||
	    hello->version_max < TBV_WIRE_VERSION)
		return TBV_HELLO_OTHER_VERSION;
	if (size < sizeof(wire) || !read_rails(hello, &wire))
		return TBV_HELLO_MALFORMED;

	hello->flags = wire.flags & (KEY_LASTS - 1);
	hello->key_lasts = wire.flags & KEY_LASTS;
	hello->standing = wire.flags >> STANDING_SHIFT & STANDING_MASK;
	hello->key = wire.key;
	hello->host_id = le64_to_cpu(wire.host_id);
	hello->nonce = le64_to_cpu(wire.nonce);
	hello->echo = le64_to_cpu(wire.echo);
	hello->proof = le64_to_cpu(wire.proof);
	hello->serial = le32_to_cpu(wire.serial);
	hello->serial_seen = le32_to_cpu(wire.serial_seen);
	memcpy(hello->mac, wire.mac, sizeof(wire.mac));
	memcpy(hello->gid_mac, wire.gid_mac, sizeof(wire.gid_mac));
	tbv_name_tame(hello->name, wire.name);

	/* An odd first byte is a multicast address. */
	if (!hello->host_id || !hello->nonce || !tbv_is_key(&hello->key) ||
	    (hello->mac[0] | hello->gid_mac[0]) & 1)
		return TBV_HELLO_MALFORMED;
	return TBV_HELLO_GOOD;
}

/* Keeps a message for its login, unless it is malformed. */
bool tbv_hello_accept(struct tbv_hello_wire *wire, const void *data,
		      size_t size)
{
	struct tbv_hello hello;

	if (tbv_hello_parse(&hello, data, size) == TBV_HELLO_MALFORMED)
		return false;
	memset(wire, 0, sizeof(*wire));
	memcpy(wire, data, min(size, sizeof(*wire)));
	return true;
}
