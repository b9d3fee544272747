// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The control message's parser: what it accepts is safe, and means the same. */

#include "engine/login/hello.h"
#include "input.h"

static void check_good(const struct tbv_hello *hello)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyz0123456789"
				    "ABCDEFGHIJKLMNOPQRSTUVWXYZ-._";

	check(!hello->name[strspn(hello->name, plain)], "a name is not tamed");
	check(hello->host_id && hello->nonce && tbv_is_key(&hello->key),
	      "an identity is missing");
	check(!(hello->mac[0] & 1) && !(hello->gid_mac[0] & 1),
	      "a host has a multicast address");
	check(hello->rails_wanted <= TBV_CABLE_RAILS,
	      "too many lanes are wanted");
	for (u32 rail = 0; rail < 8; rail++)
		check(!(hello->rails_ready >> rail & 1) ||
			      (rail < TBV_CABLE_RAILS &&
			       hello->hopids[rail] >= TBV_FIRST_HOPID),
		      "a lane is ready and has no HopID");
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct tbv_hello_wire first, second;
	struct tbv_hello hello;
	enum tbv_hello_check result = tbv_hello_parse(&hello, data, size);
	bool shares_version = hello.version_min <= TBV_WIRE_VERSION &&
			      hello.version_max >= TBV_WIRE_VERSION;

	if (result == TBV_HELLO_MALFORMED)
		return 0;
	check(shares_version == (result == TBV_HELLO_GOOD),
	      "the versions are misjudged");
	if (result != TBV_HELLO_GOOD)
		return 0;

	check(size >= sizeof(first), "a short message is accepted");
	check_good(&hello);
	tbv_hello_build(&first, &hello);
	check(tbv_hello_parse(&hello, &first, sizeof(first)) == TBV_HELLO_GOOD,
	      "our own message is refused");
	tbv_hello_build(&second, &hello);
	check(!memcmp(&first, &second, sizeof(first)),
	      "a message changes on its way");
	return 0;
}
