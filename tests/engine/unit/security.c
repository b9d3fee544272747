// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Promises of docs/dev/threat-model.md that no other group shows. */

#include "engine/relay/map.h"
#include "unit.h"

static const u8 ones[8] = { 1, 1, 1, 1, 1, 1, 1, 1 };

static void write_ones(enum victim_qp qp, u32 key, u64 addr)
{
	struct tbv_packet packet =
		honest_packet(qp, TBV_PACKET_WRITE, sizeof(ones));

	packet.key = cpu_to_le32(key);
	packet.addr = cpu_to_le64(addr);
	send_packet(&packet, ones, sizeof(ones));
	victim_pump(TBV_MSEC);
}

TEST(dma_key_is_for_the_kernel_alone)
{
	struct tbv_actor actor = victim.qps[QP_RC].engine.actor;
	u64 word = 0;
	const struct tbv_sge range = { (uintptr_t)&word, sizeof(word),
				       victim.dma.key };

	assert_false(tbv_region_check(&actor, &range, TBV_LOCAL_READ));
	write_ones(QP_RC, range.key, range.addr);
	assert_int_equal(counter(TBV_DROP_DENIED), 1);
	assert_int_equal(word, 0);
	actor.privileged = true;
	assert_true(tbv_region_check(&actor, &range, TBV_LOCAL_READ));
}

TEST(wrong_key_spares_another_peers_qp)
{
	const struct tbv_region *region = victim.regions[REGION_OPEN];

	write_ones(QP_OF_OTHER_PEER, ~region->key, region->addr);
	write_ones(QP_RC, ~region->key, region->addr);
	assert_true(tbv_qp_can_receive(&victim.qps[QP_OF_OTHER_PEER].engine));
	assert_false(tbv_qp_can_receive(&victim.qps[QP_RC].engine));
}

/* Host 2 says that it is cabled to our other neighbour, and to a fourth host. */
TEST(no_detour_leads_to_a_neighbour)
{
	struct tbv_neighbour second = {
		.guid = 2,
		.map = { .count = 4,
			 .hosts = { 2, 1, 3, 4 },
			 .neighbours = { 0xe, 1, 1, 1 } },
	};
	struct tbv_neighbour third = {
		.guid = 3,
		.map = { .count = 2, .hosts = { 3, 1 }, .neighbours = { 2, 1 } },
	};
	struct tbv_neighbour *neighbours[] = { &second, &third };
	struct tbv_itinerary ways[TBV_MAX_ITINERARIES];
	u32 count, detours = 0;
	struct tbv_map map;

	tbv_map_survey(&map, 1, 0, neighbours, ARRAY_SIZE(neighbours));
	count = tbv_map_itineraries(&map, ways);
	for (u32 i = 0; i < count; i++) {
		if (ways[i].count < 3)
			continue;
		assert_int_equal(tbv_destination(&ways[i]), 4);
		detours++;
	}
	assert_int_equal(detours, 1);
}

int test_security(void)
{
	const struct CMUnitTest tests[] = {
		CASE(dma_key_is_for_the_kernel_alone),
		CASE(wrong_key_spares_another_peers_qp),
		CASE(no_detour_leads_to_a_neighbour),
	};

	return cmocka_run_group_tests_name("security", tests, NULL, NULL);
}
