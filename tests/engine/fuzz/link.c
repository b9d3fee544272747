// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The frame parser and the link, against a peer that lies about both. */

#include "input.h"
#include "victim.h"

enum action {
	SEND_BYTES,
	SEND_DATA,
	SEND_STATUS,
	LET_TIME_PASS,
	GIVE_WORK,
	STALL,
	REPLUG,
	RESET,
	ACTION_COUNT,
};

static u64 accounted_for(void)
{
	const u64 *counters = victim.channel.link.counters;
	u64 frames = victim_drops() + counters[TBV_STATUS_RX] +
		     counters[TBV_DATA_RX_COMPLETED];

	for (u32 i = 0; i < VICTIM_RAILS; i++)
		frames += victim.rails[i].held;
	return frames;
}

static void send_counted(struct victim_rail *rail,
			 const struct tbv_link_header *header, const void *body,
			 u32 length, bool damaged)
{
	u64 before = accounted_for(), frames = rail->rail.rx.frames;

	send_frame(rail, header, body, length, damaged);
	check(rail->rail.rx.frames == frames || accounted_for() > before,
	      "a frame is dropped and not counted");
}

static struct tbv_link_header take_header(struct input *input,
					  const struct victim_rail *rail,
					  enum tbv_frame_type type)
{
	struct tbv_link_header header = honest_header(rail, type);
	u32 acked = victim.channel.link.rx.peer_ack;

	header.stamp.rail_seq = cpu_to_le16(
		take_near(input, le16_to_cpu(header.stamp.rail_seq)));
	header.seq = cpu_to_le32(take_near(input, le32_to_cpu(header.seq)));
	header.ack = cpu_to_le32(take_near(
		input, take(input, 1) % 2 ? acked : le32_to_cpu(header.ack)));
	header.seal.credit =
		cpu_to_le16(take_near(input, le16_to_cpu(header.seal.credit)));
	return header;
}

/* Any bytes at all, laid over a frame that would be accepted. */
static void send_bytes(struct input *input, struct victim_rail *rail)
{
	struct {
		struct tbv_link_header header;
		u8 body[TBV_FRAME_SIZE - sizeof(struct tbv_link_header)];
	} frame = { .header = honest_header(rail, TBV_FRAME_DATA) };
	struct tbv_packet packet = honest_packet(QP_RC, TBV_PACKET_WRITE, 0);
	u32 length = take(input, 2) % (TBV_FRAME_SIZE + 1);
	u8 from = take(input, 1), count = take(input, 1);

	memcpy(frame.body, &packet, sizeof(packet));
	take_bytes(input, (u8 *)&frame + from, count);
	send_counted(rail, &frame.header, frame.body, length, from == 0xff);
}

static void send_data(struct input *input, struct victim_rail *rail)
{
	struct tbv_link_header header =
		take_header(input, rail, TBV_FRAME_DATA);
	struct tbv_packet packet = honest_packet(QP_RC, TBV_PACKET_WRITE, 0);

	for (u32 count = take(input, 1) % 160 + 1; count--;) {
		send_counted(rail, &header, &packet,
			     sizeof(header) + sizeof(packet), false);
		header.seq = cpu_to_le32(le32_to_cpu(header.seq) + 1);
		header.stamp.rail_seq =
			cpu_to_le16(le16_to_cpu(header.stamp.rail_seq) + 1);
	}
}

static void send_false_status(struct input *input, struct victim_rail *rail)
{
	struct tbv_link_header header =
		take_header(input, rail, TBV_FRAME_STATUS + take(input, 1) % 2);
	struct tbv_status status;
	u32 length = honest_status(&status);
	__le64 held = cpu_to_le64(take_near(input, 0));

	status.losses = cpu_to_le32(take(input, 1));
	for (u32 i = 0; i < ARRAY_SIZE(status.held); i++)
		status.held[i] = held;
	for (u32 i = 0; i < VICTIM_RAILS; i++) {
		struct tbv_rail_report *report = &status.rails[i];

		report->tag =
			cpu_to_le32(take_near(input, le32_to_cpu(report->tag)));
		report->expected = cpu_to_le16(
			take_near(input, le16_to_cpu(report->expected)));
		report->credit = cpu_to_le16(
			take_near(input, le16_to_cpu(report->credit)));
		report->missed = cpu_to_le64(take_near(input, 0));
	}
	send_counted(rail, &header, &status, sizeof(header) + length, false);
}

/* UC needs no answers, so it can fill the window. */
static void give_work(struct input *input)
{
	for (u32 count = take(input, 1); count--;) {
		victim_post_send(QP_UC, TBV_OP_SEND, 0, 0);
		if (!(count % VICTIM_QUEUE))
			victim_pump(TBV_USEC);
	}
	victim.ether_to_send = victim.ether_to_send ?: take(input, 2);
	tbv_ether_kick(&victim.channel);
}

static void reset(void)
{
	for (u32 i = 0; i < VICTIM_RAILS; i++)
		victim_detach(&victim.rails[i]);
	host_lose_peer(&victim.host, &victim.channel);
}

static void act(struct input *input)
{
	u8 choice = take(input, 1);
	struct victim_rail *rail =
		&victim.rails[choice / ACTION_COUNT % VICTIM_RAILS];

	switch (choice % ACTION_COUNT) {
	case SEND_BYTES:
		send_bytes(input, rail);
		break;
	case SEND_DATA:
		send_data(input, rail);
		break;
	case SEND_STATUS:
		send_false_status(input, rail);
		break;
	case LET_TIME_PASS:
		for (u32 count = take(input, 1) % 16; count--;)
			victim_pump(TBV_SEC / 4);
		tbv_channel_is_stuck(&victim.channel, victim.now, 1);
		break;
	case GIVE_WORK:
		give_work(input);
		break;
	case STALL:
		rail->stalled = !rail->stalled;
		break;
	case REPLUG:
		(rail->attached ? victim_detach : victim_attach)(rail);
		break;
	case RESET:
		reset();
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct tbv_link_tx *tx = &victim.channel.link.tx;
	struct input input = { data, size };

	victim_start();
	while (input.size) {
		act(&input);
		victim_pump(TBV_USEC);
		check(tx->next - tx->acked <= TBV_TX_WINDOW &&
			      tx->resend - tx->acked <= tx->next - tx->acked,
		      "the window is out of shape");
	}
	victim_stop();
	return 0;
}
