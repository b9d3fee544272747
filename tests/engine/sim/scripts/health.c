// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Scripted cases: rails that half work, and links that make no progress. */

#include "../script.h"

#define RUN_NS (400 * TBV_MSEC)
#define TIMEOUT_NS (3 * TBV_SEC)

#define for_each_wire(wire, count)                                            \
	for (u32 wire##_index = 0;                                            \
	     wire##_index < 2 * (count) &&                                    \
	     ((wire) = &net.ports[wire##_index % 2].wires[wire##_index / 2]); \
	     wire##_index++)

/* The first @bad rails lose that share of their frames, or those over @longest. */
static u32 rate_with(u32 rails, u32 bad, u32 percent, u32 longest)
{
	struct wire *wire;
	u32 messages;

	script_start(rails);
	for_each_wire(wire, bad) {
		wire->loss_ppm = percent * (PPM / 100);
		wire->longest = longest;
	}
	messages = stream_for(open_connection(), RUN_NS);
	script_stop();
	return messages;
}

/* Virtual time makes this exact. "make bench" goes through all losses. */
SCRIPT(lossy_rails_cost_little)
{
	static const struct {
		u32 bad, percent, longest;
	} cases[] = {
		{ 1, 20, 0 }, { 1, 80, 0 },  { 1, 0, TBV_STATUS_SIZE },
		{ 2, 60, 0 }, { 2, 100, 0 },
	};
	const u32 alone[] = { 0, rate_with(3, 0, 0, 0), rate_with(2, 0, 0, 0) };

	for (u32 i = 0; i < ARRAY_SIZE(cases); i++) {
		u32 rate = rate_with(4, cases[i].bad, cases[i].percent,
				     cases[i].longest);

		check(100 * rate >= 95 * alone[cases[i].bad],
		      "case %u moves %u messages, and its good rails alone %u",
		      i, rate, alone[cases[i].bad]);
	}
}

SCRIPT(rested_rail_returns_once_it_is_mended)
{
	struct wire *wire = net.ports[PORT_A].wires;
	struct end *pair;
	u64 frames;

	script_start(2);
	pair = open_connection();
	wire->loss_ppm = PPM / 2;
	stream_for(pair, 5 * TBV_MSEC);
	check(wire->rail.tx.health.resting && wire->rail.tx.up,
	      "the rail does not rest");
	wire->loss_ppm = 0;
	run_for(TBV_SEC);
	frames = wire->rail.tx.frames;
	check(stream_for(pair, 10 * TBV_MSEC) * 100 <
		      wire->rail.tx.frames - frames,
	      "the rail gets less than its share");
	script_stop();
}

SCRIPT(rails_that_are_all_bad_are_all_used)
{
	struct wire *wire;

	script_start(4);
	for_each_wire(wire, 4)
		wire->loss_ppm = PPM / 10;
	stream_for(open_connection(), 30 * TBV_MSEC);
	check(!port_counter(&net.ports[PORT_A], TBV_RAIL_RESTS),
	      "a rail rests that is no worse than the others");
	script_stop();
}

/* Runs until a host would give the link up, or for @ns. Returns which. */
static bool gets_stuck(struct port *port, u64 ns)
{
	for (u64 until = now + ns; now < until;) {
		run_for(TBV_CHECK_INTERVAL_NS);
		if (tbv_channel_is_stuck(&port->channel, now, TIMEOUT_NS))
			return true;
	}
	return false;
}

static void lose_all_data(struct port *watcher)
{
	struct wire *wire;
	struct end *pair;

	script_start(2);
	pair = open_connection();
	check(!gets_stuck(watcher, 2 * TIMEOUT_NS), "an idle link is stuck");
	for_each_wire(wire, 2)
		wire->longest = TBV_STATUS_SIZE;
	post(pair, TBV_OP_WRITE, REGION_SIZE);
	check(!gets_stuck(watcher, TIMEOUT_NS - 2 * TBV_CHECK_INTERVAL_NS),
	      "the link is given up too soon");
	check(gets_stuck(watcher, 2 * TBV_CHECK_INTERVAL_NS),
	      "the link is never given up");
	check(watcher->channel.link.tx.rails_up, "the rails do not answer");
	check(port_counter(&net.ports[PORT_A], TBV_FRAMES_RESENT) < 10000,
	      "frames are sent again without pause");

	/* The wait has taken nothing from the QP's patience. */
	for_each_wire(wire, 2)
		wire->longest = 0;
	await_sends(pair, 1);
	check(!gets_stuck(watcher, TBV_SEC), "a mended link is stuck");
	script_stop();
}

SCRIPT(link_that_moves_no_data_is_stuck)
{
	lose_all_data(&net.ports[PORT_A]);
	lose_all_data(&net.ports[PORT_B]);
}

/* As if the check had missed it, which it does once in four billion times. */
static void falsify_header(struct wire *wire, u8 *frame, u32 length)
{
	struct tbv_link_header *header = (void *)frame;

	if (!one_in(20))
		return;
	frame[below(min(length, TBV_FRAME_SIZE - TBV_PAYLOAD_SIZE))] ^=
		1 + below(255);
	header->seal.check = tbv_frame_check(header, header + 1, length);
	/* Wrong credit may overrun it, which is no fault of the link's here. */
	wire->far->free_buffers += !wire->far->free_buffers;
}

static bool ends_in_time(const struct end *end, u32 requests)
{
	for (u64 until = now + 4 * TIMEOUT_NS; now < until;)
		if (end->sends_completed + end->sends_failed == requests ||
		    gets_stuck(&net.ports[PORT_A], 1) ||
		    tbv_channel_is_stuck(&net.ports[PORT_B].channel, now,
					 TIMEOUT_NS))
			return true;
	return false;
}

SCRIPT(any_header_leads_to_completion_or_a_stuck_link)
{
	for (u32 round = 0; round < 200; round++) {
		struct end *pair;

		script_start(1 + round % 4);
		for (u32 i = 0; i < round; i++)
			random_bits();
		pair = open_connection();
		net.in_flight = falsify_header;
		for (u32 i = 0; i < 16; i++) {
			post(pair,
			     one_of(TBV_OP_SEND, TBV_OP_WRITE, TBV_OP_READ),
			     up_to(20000));
			run_for(up_to(TBV_MSEC));
		}
		net.in_flight = NULL;
		check(ends_in_time(pair, 16), "round %u hangs", round);
		script_stop();
	}
}
