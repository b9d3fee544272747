// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The control message. */

#include "engine/login/hello.h"
#include "unit.h"

static const struct tbv_hello sample = {
	.version_min = TBV_WIRE_VERSION,
	.version_max = TBV_WIRE_VERSION,
	.flags = TBV_HELLO_WANTS_REPLY,
	.rails_wanted = 2,
	.rails_ready = 2,
	.host_id = 0x0102030405060708,
	.nonce = 2,
	.echo = 3,
	.proof = 4,
	.serial = 5,
	.serial_seen = 6,
	.hopids = { 8, 9 },
	.mac = { 2, 1 },
	.gid_mac = { 2, 2 },
	.name = "host-1.example",
	.key = { { 7, 8, 9 } },
	.key_lasts = true,
	.standing = TBV_OTHER_KEY,
};

TEST(hello_keeps_every_field)
{
	struct tbv_hello_wire wire;
	struct tbv_hello hello;

	tbv_hello_build(&wire, &sample);
	assert_memory_equal((u8 *)&wire + 8, "\x08\x07\x06\x05\x04\x03\x02\x01",
			    8);
	assert_int_equal(tbv_hello_parse(&hello, &wire, sizeof(wire)),
			 TBV_HELLO_GOOD);
	assert_memory_equal(&hello, &sample, sizeof(hello));
	assert_int_equal(tbv_hello_parse(&hello, &wire, sizeof(wire) - 1),
			 TBV_HELLO_MALFORMED);
}

TEST(hello_of_another_version_gives_its_versions)
{
	struct tbv_hello hello;

	assert_int_equal(tbv_hello_parse(&hello, "\x07\x00\x09\x00", 4),
			 TBV_HELLO_OTHER_VERSION);
	assert_int_equal(hello.version_min, 7);
	assert_int_equal(hello.version_max, 9);
	assert_int_equal(tbv_hello_parse(&hello, "\x01\x00\x01\x00", 4),
			 TBV_HELLO_OTHER_VERSION);
}

TEST(hello_with_unknown_features_is_good)
{
	struct {
		struct tbv_hello_wire wire;
		u8 more[16];
	} longer = { .more = { 1 } };
	struct tbv_hello hello;

	tbv_hello_build(&longer.wire, &sample);
	longer.wire.features = cpu_to_le32(~0U);
	assert_int_equal(tbv_hello_parse(&hello, &longer, sizeof(longer)),
			 TBV_HELLO_GOOD);
}

TEST(hello_name_is_safe_to_print)
{
	struct tbv_hello_wire wire;
	struct tbv_hello hello;

	tbv_hello_build(&wire, &sample);
	memset(wire.name, 'x', sizeof(wire.name));
	memcpy(wire.name, "\033[2J\n", 5);
	assert_int_equal(tbv_hello_parse(&hello, &wire, sizeof(wire)),
			 TBV_HELLO_GOOD);
	assert_int_equal(strlen(hello.name), TBV_NAME_SIZE);
	assert_memory_equal(hello.name, "__2J_x", 6);
}

int test_hello(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hello_keeps_every_field),
		cmocka_unit_test(hello_of_another_version_gives_its_versions),
		cmocka_unit_test(hello_with_unknown_features_is_good),
		cmocka_unit_test(hello_name_is_safe_to_print),
	};

	return cmocka_run_group_tests_name("hello", tests, NULL, NULL);
}
