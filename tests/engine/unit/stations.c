// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The table of MACs behind the peers. */

#include "engine/login/stations.h"
#include "unit.h"

#define SOME_MAC 0x020000000001ULL

static struct tbv_stations stations;

TEST(station_is_found_where_it_was_last_heard)
{
	memset(&stations, 0, sizeof(stations));
	assert_int_equal(tbv_station_find(&stations, SOME_MAC),
			 TBV_STATION_UNKNOWN);
	tbv_station_learn(&stations, SOME_MAC, 0, 1);
	tbv_station_learn(&stations, SOME_MAC + 1, 2, 1);
	assert_int_equal(tbv_station_find(&stations, SOME_MAC), 0);
	tbv_station_learn(&stations, SOME_MAC, 3, 2);
	assert_int_equal(tbv_station_find(&stations, SOME_MAC), 3);
	tbv_stations_forget_place(&stations, 3);
	assert_int_equal(tbv_station_find(&stations, SOME_MAC),
			 TBV_STATION_UNKNOWN);
	assert_int_equal(tbv_station_find(&stations, SOME_MAC + 1), 2);

	tbv_station_learn(&stations, 0xffffffffffff, 1, 3);
	assert_int_equal(tbv_station_find(&stations, 0xffffffffffff),
			 TBV_STATION_UNKNOWN);
	assert_int_equal(tbv_station_find(&stations, 0), TBV_STATION_UNKNOWN);
}

TEST(flood_of_macs_spares_ours_and_those_that_talk)
{
	memset(&stations, 0, sizeof(stations));
	tbv_station_learn(&stations, SOME_MAC, TBV_STATION_HERE, 1);
	for (u64 i = 0; i < 100000; i++) {
		tbv_station_learn(&stations, SOME_MAC + 1, 1, 2 * i + 3);
		tbv_station_learn(&stations, SOME_MAC + (i ? i + 1 : 0), 2,
				  2 * i + 2);
		assert_int_equal(tbv_station_find(&stations, SOME_MAC + 1), 1);
	}
	assert_int_equal(tbv_station_find(&stations, SOME_MAC),
			 TBV_STATION_HERE);
	tbv_station_forget(&stations, SOME_MAC);
	assert_int_equal(tbv_station_find(&stations, SOME_MAC),
			 TBV_STATION_UNKNOWN);
}

TEST(flood_of_macs_spares_those_that_rdma_uses)
{
	memset(&stations, 0, sizeof(stations));
	tbv_station_learn(&stations, SOME_MAC, 1, 1);
	assert_int_equal(tbv_station_keep(&stations, SOME_MAC), 1);
	for (u64 i = 1; i < 100000; i++)
		tbv_station_learn(&stations, SOME_MAC + i, 2, i + 1);
	assert_int_equal(tbv_station_find(&stations, SOME_MAC), 1);

	/* A table that is full of such still learns. */
	for (u64 i = 100000; i < 200000; i++) {
		tbv_station_learn(&stations, SOME_MAC + i, 3, i + 1);
		assert_int_equal(tbv_station_keep(&stations, SOME_MAC + i), 3);
	}
}

int test_stations(void)
{
	const struct CMUnitTest stations_tests[] = {
		cmocka_unit_test(station_is_found_where_it_was_last_heard),
		cmocka_unit_test(flood_of_macs_spares_ours_and_those_that_talk),
		cmocka_unit_test(flood_of_macs_spares_those_that_rdma_uses),
	};

	return cmocka_run_group_tests_name("stations", stations_tests, NULL,
					   NULL);
}
