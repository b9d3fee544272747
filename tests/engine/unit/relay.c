// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a relay refuses, and what a lying one cannot do to a link. */

#include "relay_victim.h"
#include "unit.h"

#define SELF GUID_LOWER_VICTIM
#define RELAY_CASE(name) \
	cmocka_unit_test_setup_teardown(name, set_up_relay, tear_down_relay)

static const struct tbv_itinerary through = {
	3, { GUID_TEST, SELF, GUID_SILENT }
};
static const struct tbv_itinerary long_way = {
	4, { SELF, GUID_TEST, GUID_BETWEEN, GUID_FAR }
};
static const struct tbv_itinerary short_way = { 3,
						{ SELF, GUID_TEST, GUID_FAR } };
static const struct tbv_link_tx *const far = &relay_victim.far_channel.link.tx;
static const u8 body[TBV_FRAME_SIZE];

static int set_up_relay(void **state)
{
	set_up(state);
	relay_victim_start(SELF, true);
	return 0;
}

static int tear_down_relay(void **state)
{
	relay_victim_stop();
	return tear_down(state);
}

static void send_along(const struct tbv_itinerary *way)
{
	send_parcel(way, TBV_PARCEL_FRAME, body, sizeof(body));
}

static struct tbv_detour *offer(const struct tbv_itinerary *way)
{
	struct tbv_detour *detour = relay_victim.host.engine.detours;

	send_line(way);
	relay_victim_run(0);
	for (u32 i = 0; i < TBV_MAX_DETOURS; i++, detour++)
		if (detour->itinerary.count == way->count &&
		    tbv_destination(&detour->itinerary) == GUID_FAR)
			return detour;
	check(false, "no detour is opened");
}

static void log_in(struct tbv_detour *detour, const struct tbv_hello *hello)
{
	send_hello(detour, hello);
	relay_victim_run(0);
	answer_on(detour);
	relay_victim_run(0);
	relay_victim_run(0);
}

static struct tbv_detour *raise_detour(const struct tbv_itinerary *way)
{
	struct tbv_detour *detour = offer(way);
	struct tbv_hello hello = honest_hello(detour, 1);

	log_in(detour, &hello);
	assert_true(detour->rail->tx.up);
	return detour;
}

TEST(relay_queue_is_bounded)
{
	for (u32 i = 0; i < VICTIM_RELAY_QUEUE + 5; i++)
		send_along(&through);
	assert_int_equal(counter(TBV_FRAMES_RELAYED), VICTIM_RELAY_QUEUE);
	assert_int_equal(counter(TBV_DROP_RELAY_FULL), 5);
	assert_int_equal(relay_victim.host.parcels, VICTIM_RELAY_QUEUE);
}

TEST(relay_refuses_false_and_looping_labels)
{
	static const struct tbv_itinerary bad[] = {
		{ 3, { GUID_FAR, SELF, GUID_SILENT } },
		{ 3, { GUID_TEST, GUID_FAR, GUID_SILENT } },
		{ 3, { GUID_TEST, SELF, GUID_FAR } },
		{ 4, { SELF, GUID_TEST, SELF, GUID_SILENT } },
		{ 5, { GUID_SILENT, SELF, GUID_TEST, SELF, GUID_SILENT } },
	};

	for (u32 i = 0; i < ARRAY_SIZE(bad); i++)
		send_along(&bad[i]);
	assert_int_equal(counter(TBV_DROP_NO_ROUTE), ARRAY_SIZE(bad));
	assert_int_equal(counter(TBV_FRAMES_RELAYED), 0);
}

TEST(relay_that_is_off_takes_no_part)
{
	relay_victim_start(SELF, false);
	send_line(&short_way);
	send_along(&through);
	relay_victim_run(TBV_SEC);
	assert_int_equal(counter(TBV_DROP_NO_ROUTE), 1);
	assert_int_equal(counter(TBV_DATA_TX_POSTED), 0);
	relay_victim_stop();
}

TEST(relayed_host_cannot_take_over_a_live_link)
{
	struct tbv_detour *honest = raise_detour(&long_way);
	struct tbv_detour *claimed = offer(&short_way);
	struct tbv_hello hello = honest_hello(claimed, 3);
	struct tbv_secret token = founding_token(&hello);

	/* As a host would that has never seen the link. */
	hello.proof = tbv_proof(&claimed->login.leg, &token, &hello);
	log_in(claimed, &hello);
	assert_null(claimed->channel);
	assert_true(honest->rail->tx.up);
	assert_int_equal(relay_victim.far->parting, TBV_NO_PARTING);
}

/* The far host has answered the victim's nonce, but on the long way. */
TEST(proof_holds_for_one_way_only)
{
	struct tbv_detour *honest = raise_detour(&long_way);
	struct tbv_detour *claimed = offer(&short_way);
	struct tbv_hello hello = honest_hello(claimed, 3);

	hello.proof = tbv_proof(&honest->login.leg,
				&relay_victim.far->core.token, &hello);
	log_in(claimed, &hello);
	assert_null(claimed->channel);
}

TEST(shorter_detour_replaces_a_longer_one)
{
	struct tbv_detour *longer = raise_detour(&long_way);

	raise_detour(&short_way);
	assert_int_equal(longer->itinerary.count, 0);
	assert_int_equal(far->detours_up, 1);
	assert_int_equal(
		relay_victim.far_channel.link.counters[TBV_LINK_RESETS], 0);
}

TEST(goodbye_on_the_last_detour_ends_the_link)
{
	struct tbv_detour *detour = raise_detour(&short_way);
	struct tbv_hello hello = honest_hello(detour, 1);

	hello.flags = TBV_HELLO_LEAVING | TBV_HELLO_FOR_GOOD;
	send_hello(detour, &hello);
	relay_victim_run(0);
	assert_int_equal(far->rails_up, 0);
	assert_int_equal(relay_victim.far->parting, TBV_PEER_SHUT_DOWN);
}

/* The far host has logged in twice, and a relay kept a hello of the first time. */
TEST(relay_cannot_replay_an_earlier_login)
{
	struct tbv_detour *detour = offer(&short_way);
	struct tbv_hello first = honest_hello(detour, 1), second;

	log_in(detour, &first);
	second = honest_hello(detour, 3);
	log_in(detour, &second);
	send_hello(detour, &first);
	relay_victim_run(0);
	assert_int_equal(detour->login.theirs.nonce, 3);
	assert_true(detour->rail->tx.up);
}

int test_relay(void)
{
	const struct CMUnitTest tests[] = {
		RELAY_CASE(relay_queue_is_bounded),
		RELAY_CASE(relay_refuses_false_and_looping_labels),
		CASE(relay_that_is_off_takes_no_part),
		RELAY_CASE(relayed_host_cannot_take_over_a_live_link),
		RELAY_CASE(proof_holds_for_one_way_only),
		RELAY_CASE(shorter_detour_replaces_a_longer_one),
		RELAY_CASE(goodbye_on_the_last_detour_ends_the_link),
		RELAY_CASE(relay_cannot_replay_an_earlier_login),
	};

	return cmocka_run_group_tests_name("relay", tests, NULL, NULL);
}
