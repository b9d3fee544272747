// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Cases that are set up by hand, so that they do not depend on a seed. */

#include "traffic.h"
#include "transfer.h"

#define RAILS 4U
#define REGION_SIZE (1U << 20)
#define PATIENCE_NS TBV_SEC
#define STREAMED_MESSAGES 16U
#define MOST_BYTES_AHEAD (512U << 10)

struct end {
	struct side side;
	u32 sends_completed;
};

static struct end ends[4];
static u32 end_count;

static struct port *losing_port;
static u32 frames_until_loss;

static void completed(struct sim_qp *qp, const struct tbv_completion *done)
{
	struct end *end = qp->owner;

	check(!done->result, "a request fails with status %u", done->result);
	end->sends_completed += done->op != TBV_OP_RECEIVE;
}

/* Returns the first of two ends. */
static struct end *open_connection(void)
{
	struct end *pair = &ends[end_count];

	end_count += 2;
	transfer_open(&pair[0].side, &pair[1].side, &net.ports[PORT_A],
		      REGION_SIZE);
	for (struct end *end = pair; end < pair + 2; end++) {
		end->sends_completed = 0;
		end->side.qp->owner = end;
		end->side.qp->completed = completed;
	}
	return pair;
}

static void start(void)
{
	const struct network_shape shape = {
		.rails = RAILS,
		.capacity = RAIL_RX_BUFFERS,
		.depth = TBV_DEFAULT_DEPTH,
	};

	clock_start(1, 0);
	network_start(&shape);
	network_connect();
}

static void stop(void)
{
	while (end_count)
		transfer_close(&ends[--end_count].side);
	network_stop();
}

static void post(struct end *pair, enum tbv_op op, u32 length)
{
	transfer_post(&pair->side, op, length);
	sim_qp_kick(pair->side.qp);
}

static void await_sends(const struct end *end, u32 count)
{
	u64 since = now;

	while (end->sends_completed < count)
		check(clock_step() && now - since < PATIENCE_NS,
		      "a request never completes");
}

static bool is_the_chosen_frame(struct wire *wire, const u8 *frame)
{
	const struct tbv_packet *packet = packet_in(frame);

	if (wire->port != losing_port || !packet ||
	    packet->op == TBV_PACKET_REPLIES || frames_until_loss--)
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

static void first_middle_or_last_frame_is_lost(void)
{
	static const enum tbv_op ops[] = { TBV_OP_SEND, TBV_OP_WRITE,
					   TBV_OP_READ };
	struct end *pair;

	start();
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
	stop();
	puts("PASS first_middle_or_last_frame_is_lost");
}

static void small_messages_pass_large_ones(void)
{
	struct end *large, *small;

	start();
	large = open_connection();
	small = open_connection();
	watch_queue(&small->side);
	for (u32 i = 0; i < STREAMED_MESSAGES; i++)
		post(large, TBV_OP_WRITE, REGION_SIZE);
	await_sends(large, 1);
	for (u32 i = 1; i <= 4; i++) {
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
	stop();
	puts("PASS small_messages_pass_large_ones");
}

void scripted_cases(void)
{
	first_middle_or_last_frame_is_lost();
	small_messages_pass_large_ones();
}
