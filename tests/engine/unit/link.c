// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Corners of the link that random traffic seldom reaches. */

#include "engine/link/private.h"
#include "unit.h"

static struct tbv_link *const link = &victim.channel.link;

static void send_empty_write(struct victim_rail *rail,
			     const struct tbv_link_header *header)
{
	struct tbv_packet packet = honest_packet(QP_UC, TBV_PACKET_WRITE, 0);

	send_frame(rail, header, &packet, sizeof(*header) + sizeof(packet),
		   false);
}

/* Returns whether the victim has sent one more data frame. */
static bool offer_frame(void)
{
	u32 next = link->tx.next;

	victim_post_send(QP_UC, TBV_OP_SEND, 0, 0);
	victim_pump(0);
	return link->tx.next != next;
}

static struct victim_rail *rail_of_frame(u32 seq)
{
	return container_of(link->tx.sent[seq].rail, struct victim_rail, rail);
}

/* As when a frame is acknowledged while its second copy is queued. */
TEST(link_leaves_a_queued_buffer_alone)
{
	struct victim_rail *rail;

	assert_true(offer_frame());
	rail = rail_of_frame(0);
	rail->stalled = true;
	for (u32 i = 1; i < TBV_TX_WINDOW; i++) {
		send_status(victim.rails);
		assert_true(offer_frame());
	}
	send_status(victim.rails);
	assert_false(offer_frame());
	rail->stalled = false;
	assert_true(offer_frame());
}

TEST(link_voids_what_a_lost_rail_has_queued)
{
	const struct tbv_link_header *header = link->buffers[0];

	assert_true(offer_frame());
	send_status(victim.rails);
	victim_detach(rail_of_frame(0));
	assert_int_equal(header->stamp.word, 0);
	victim_pump(0);
	assert_int_equal(counter(TBV_FRAMES_RESENT), 0);
}

TEST(link_ignores_a_status_from_before_a_wrap)
{
	struct victim_rail *busy = &victim.rails[0],
			   *stalled = &victim.rails[1];
	struct tbv_link_header header =
		honest_header(stalled, TBV_FRAME_STATUS);
	struct tbv_status status;
	u32 length = sizeof(header) + honest_status(&status);

	victim_detach(&victim.rails[2]);
	stalled->stalled = true;
	while (busy->rail.tx.seq < 40000) {
		send_status(busy);
		if (!offer_frame())
			stalled->stalled = false;
	}
	send_status(busy);
	assert_true(offer_frame());

	status.losses = cpu_to_le32(1);
	send_frame(stalled, &header, &status, length, false);
	victim_pump(0);
	assert_int_equal(counter(TBV_DROP_STALE), 1);
	assert_int_equal(counter(TBV_FRAMES_RESENT), 0);
	assert_in_range(tbv_rail_room(&busy->rail), 0, TBV_RX_CAPACITY);
}

TEST(link_counts_each_drop_by_its_cause)
{
	struct victim_rail *rail = victim.rails;
	struct tbv_link_header old = honest_header(rail, TBV_FRAME_DATA),
			       header;

	send_empty_write(rail, &old);
	assert_int_equal(victim_drops(), 0);
	send_empty_write(rail, &old);
	assert_int_equal(counter(TBV_DROP_DUPLICATE), 1);
	send_frame(rail, &old, NULL, sizeof(old), true);
	assert_int_equal(counter(TBV_DROP_DAMAGED), 1);
	send_frame(rail, &old, NULL, sizeof(old) - 1, false);
	assert_int_equal(counter(TBV_DROP_MALFORMED), 1);

	header = honest_header(rail, TBV_FRAME_DATA);
	header.seq = cpu_to_le32(link->rx.next + TBV_TX_WINDOW);
	send_empty_write(rail, &header);
	header = honest_header(rail, TBV_FRAME_DATA);
	header.ack = cpu_to_le32(link->tx.next + 1);
	send_empty_write(rail, &header);
	assert_int_equal(counter(TBV_DROP_MALFORMED), 3);

	header = honest_header(rail, TBV_FRAME_DATA);
	victim_detach(rail);
	victim_attach(rail);
	send_empty_write(rail, &header);
	assert_int_equal(counter(TBV_DROP_STALE), 1);
	assert_int_equal(counter(TBV_DATA_RX_COMPLETED), 1);
}

TEST(link_gives_up_a_silent_rail_and_takes_it_back)
{
	u64 since;

	assert_true(offer_frame());
	for (since = victim.now; link->tx.rails_up == VICTIM_RAILS;)
		victim_pump(TBV_MSEC);
	assert_in_range(victim.now - since, TBV_SEC, 3 * TBV_SEC / 2);
	assert_int_equal(counter(TBV_RAIL_FAILURES), 1);
	assert_int_equal(counter(TBV_FRAMES_RESENT), 1);
	for (u32 i = 0; i < VICTIM_RAILS; i++)
		send_status(&victim.rails[i]);
	assert_int_equal(link->tx.rails_up, VICTIM_RAILS);
}

int test_link(void)
{
	const struct CMUnitTest tests[] = {
		CASE(link_leaves_a_queued_buffer_alone),
		CASE(link_voids_what_a_lost_rail_has_queued),
		CASE(link_ignores_a_status_from_before_a_wrap),
		CASE(link_counts_each_drop_by_its_cause),
		CASE(link_gives_up_a_silent_rail_and_takes_it_back),
	};

	return cmocka_run_group_tests_name("link", tests, NULL, NULL);
}
