// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The table of MACs behind the peers. */

#include "engine/switch/fdb.h"
#include "unit.h"

#define SOME_MAC 0x020000000001ULL

static struct tbv_fdb fdb;

TEST(mac_is_found_where_it_was_last_heard)
{
	memset(&fdb, 0, sizeof(fdb));
	assert_int_equal(tbv_fdb_find(&fdb, SOME_MAC), TBV_FDB_UNKNOWN);
	tbv_fdb_learn(&fdb, SOME_MAC, 0, 1);
	tbv_fdb_learn(&fdb, SOME_MAC + 1, 2, 1);
	assert_int_equal(tbv_fdb_find(&fdb, SOME_MAC), 0);
	tbv_fdb_learn(&fdb, SOME_MAC, 3, 2);
	assert_int_equal(tbv_fdb_find(&fdb, SOME_MAC), 3);
	tbv_fdb_forget_place(&fdb, 3);
	assert_int_equal(tbv_fdb_find(&fdb, SOME_MAC), TBV_FDB_UNKNOWN);
	assert_int_equal(tbv_fdb_find(&fdb, SOME_MAC + 1), 2);

	tbv_fdb_learn(&fdb, 0xffffffffffff, 1, 3);
	assert_int_equal(tbv_fdb_find(&fdb, 0xffffffffffff), TBV_FDB_UNKNOWN);
	assert_int_equal(tbv_fdb_find(&fdb, 0), TBV_FDB_UNKNOWN);
}

TEST(flood_of_macs_spares_ours_and_those_that_talk)
{
	memset(&fdb, 0, sizeof(fdb));
	tbv_fdb_learn(&fdb, SOME_MAC, TBV_FDB_HERE, 1);
	for (u64 i = 0; i < 100000; i++) {
		tbv_fdb_learn(&fdb, SOME_MAC + 1, 1, 2 * i + 3);
		tbv_fdb_learn(&fdb, SOME_MAC + (i ? i + 1 : 0), 2, 2 * i + 2);
		assert_int_equal(tbv_fdb_find(&fdb, SOME_MAC + 1), 1);
	}
	assert_int_equal(tbv_fdb_find(&fdb, SOME_MAC), TBV_FDB_HERE);
	tbv_fdb_forget(&fdb, SOME_MAC);
	assert_int_equal(tbv_fdb_find(&fdb, SOME_MAC), TBV_FDB_UNKNOWN);
}

TEST(flood_of_macs_spares_those_that_rdma_uses)
{
	memset(&fdb, 0, sizeof(fdb));
	tbv_fdb_learn(&fdb, SOME_MAC, 1, 1);
	assert_int_equal(tbv_fdb_keep(&fdb, SOME_MAC), 1);
	for (u64 i = 1; i < 100000; i++)
		tbv_fdb_learn(&fdb, SOME_MAC + i, 2, i + 1);
	assert_int_equal(tbv_fdb_find(&fdb, SOME_MAC), 1);

	/* A table that is full of such still learns. */
	for (u64 i = 100000; i < 200000; i++) {
		tbv_fdb_learn(&fdb, SOME_MAC + i, 3, i + 1);
		assert_int_equal(tbv_fdb_keep(&fdb, SOME_MAC + i), 3);
	}
}

int test_fdb(void)
{
	const struct CMUnitTest fdb_tests[] = {
		cmocka_unit_test(mac_is_found_where_it_was_last_heard),
		cmocka_unit_test(flood_of_macs_spares_ours_and_those_that_talk),
		cmocka_unit_test(flood_of_macs_spares_those_that_rdma_uses),
	};

	return cmocka_run_group_tests_name("fdb", fdb_tests, NULL, NULL);
}
