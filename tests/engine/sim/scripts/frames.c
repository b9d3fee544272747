// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Scripted cases: single lost frames, and turns. */

#include "../script.h"

#define STREAMED_MESSAGES 16U
#define MOST_BYTES_AHEAD (512U << 10)

static struct port *losing_port;
static u32 frames_until_loss;

static bool is_the_chosen_frame(struct wire *wire, const u8 *frame)
{
	const struct tbv_packet *packet = packet_in(frame);

	if (wire->port != losing_port || !packet ||
	    packet->op > TBV_PACKET_RESPONSE || frames_until_loss--)
		return false;
	losing_port = NULL;
	return true;
}

static void transfer_losing(struct end *pair, enum tbv_op op, u32 length,
			    u32 frame)
{
	struct side *source = &pair[op == TBV_OP_READ].side;
	struct side *target = source->peer;

	for (u32 i = 0; i < length; i++)
		source->outbox[i] = 1 + (i * 7 + i / 251 + frame) % 255;
	memset(target->inbox, 0, length + 1);
	losing_port = source->qp->port;
	frames_until_loss = frame;
	post(pair, op, length);
	await_sends(pair, pair->sends_completed + 1);
	check(!losing_port, "frame %u of %u bytes is not lost", frame, length);
	check(!memcmp(source->outbox, target->inbox, length) &&
		      !target->inbox[length],
	      "losing frame %u spoils %u bytes", frame, length);
}

SCRIPT(first_middle_or_last_frame_is_lost)
{
	static const enum tbv_op ops[] = { TBV_OP_SEND, TBV_OP_WRITE,
					   TBV_OP_READ };
	struct end *pair;

	script_start(4);
	pair = open_connection();
	net.loses = is_the_chosen_frame;
	for (u32 full = 1; full <= 66; full++) {
		for (u32 i = 0; i < 3 * ARRAY_SIZE(ops); i++) {
			u32 length = full * TBV_PAYLOAD_SIZE - 1 + i % 3;
			u32 last = (length - 1) / TBV_PAYLOAD_SIZE;

			transfer_losing(pair, ops[i / 3], length, 0);
			transfer_losing(pair, ops[i / 3], length, last / 2);
			transfer_losing(pair, ops[i / 3], length, last);
		}
	}
	script_stop();
}

SCRIPT(small_messages_pass_large_ones)
{
	struct end *large, *small;

	script_start(4);
	large = open_connection();
	small = open_connection();
	/* A connection's first request also waits for its probe. */
	post(small, TBV_OP_WRITE, 64);
	await_sends(small, 1);
	watch_queue(&small->side);
	for (u32 i = 0; i < STREAMED_MESSAGES; i++)
		post(large, TBV_OP_WRITE, REGION_SIZE);
	await_sends(large, 1);
	for (u32 i = 2; i <= 5; i++) {
		post(small, TBV_OP_WRITE, 64);
		await_sends(small, i);
	}
	check(large->sends_completed < STREAMED_MESSAGES / 2,
	      "the small messages wait for %u large ones",
	      large->sends_completed);
	check(most_bytes_ahead() && most_bytes_ahead() <= MOST_BYTES_AHEAD,
	      "%llu bytes are queued ahead of a small message",
	      most_bytes_ahead());
	await_sends(large, STREAMED_MESSAGES);
	script_stop();
}
