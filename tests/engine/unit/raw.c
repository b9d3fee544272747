// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A QP on a wire with no headers. */

#include "engine/transport/raw.h"
#include "unit.h"

static struct tbv_qp *const qp = &victim.qps[QP_UC].engine;
static u8 bytes[TBV_FRAME_SIZE];

static enum tbv_raw_fate arrive(u32 length, enum tbv_raw_mark mark,
				bool damaged)
{
	const struct tbv_raw_frame frame = {
		.data = bytes,
		.length = length,
		.mark = mark,
		.damaged = damaged,
	};

	return tbv_raw_place(qp, &frame);
}

TEST(raw_send_completes_once_its_last_frame_has_left)
{
	struct tbv_raw_frame frame = { .data = bytes };

	victim_post_send(QP_UC, TBV_OP_SEND, TBV_FRAME_SIZE + 5,
			 TBV_WORK_SIGNALED);
	assert_true(tbv_raw_fill(qp, &frame));
	assert_int_equal(frame.length, TBV_FRAME_SIZE);
	assert_int_equal(frame.mark, TBV_RAW_MORE);
	assert_true(tbv_raw_fill(qp, &frame));
	assert_int_equal(frame.length, 5);
	assert_int_equal(frame.mark, TBV_RAW_LAST);
	assert_int_equal(victim.completions, 0);
	tbv_raw_sent(qp, frame.msn);
	assert_int_equal(victim.completions, 1);
	assert_int_equal(victim.last_completion.result, TBV_SUCCESS);
}

TEST(raw_wire_refuses_a_write)
{
	struct tbv_raw_frame frame = { .data = bytes };

	victim_post_send(QP_UC, TBV_OP_WRITE, 8, 0);
	assert_false(tbv_raw_fill(qp, &frame));
	assert_int_equal(frame.refusal, TBV_LOCAL_OPERATION_ERROR);
	assert_int_equal(tbv_qp_state(qp), TBV_QP_SQE);
}

TEST(raw_damage_costs_one_receive)
{
	assert_int_equal(arrive(TBV_FRAME_SIZE, TBV_RAW_MORE, true),
			 TBV_RAW_DAMAGED);
	assert_int_equal(arrive(5, TBV_RAW_LAST, false), TBV_RAW_REFUSED);
	assert_int_equal(victim.last_completion.result, TBV_BAD_RESPONSE);

	assert_int_equal(arrive(7, TBV_RAW_LAST, false), TBV_RAW_WAITS);
	victim_post_receive(QP_UC, 100);
	assert_int_equal(arrive(7, TBV_RAW_LAST, false), TBV_RAW_PLACED);
	assert_int_equal(victim.last_completion.length, 7);
}

TEST(raw_message_that_is_too_long_fails_the_qp)
{
	assert_int_equal(arrive(TBV_FRAME_SIZE, TBV_RAW_MORE, false),
			 TBV_RAW_PLACED);
	assert_int_equal(arrive(TBV_FRAME_SIZE, TBV_RAW_LAST, false),
			 TBV_RAW_REFUSED);
	assert_int_equal(victim.last_completion.result, TBV_LOCAL_LENGTH_ERROR);
	assert_int_equal(arrive(1, TBV_RAW_LAST, false), TBV_RAW_UNWANTED);
}

int test_raw(void)
{
	const struct CMUnitTest tests[] = {
		CASE(raw_send_completes_once_its_last_frame_has_left),
		CASE(raw_wire_refuses_a_write),
		CASE(raw_damage_costs_one_receive),
		CASE(raw_message_that_is_too_long_fails_the_qp),
	};

	return cmocka_run_group_tests_name("raw", tests, NULL, NULL);
}
