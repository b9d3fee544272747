// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The Mac's one QP, and a program on it that sends and checks a pattern. */
#include "mac.h"

#include <endian.h>
#include <string.h>

#define MAX_MESSAGE 16773120
#define MAX_BATCHES 256
/* A Mac's queues are this deep, in frames. The program refills them. */
#define QUEUE_FRAMES 4095
#define FRAMES_PER_TURN 32

enum {
	MARK_START = 1,
	MARK_MORE,
	MARK_LAST
};

/* Requests of one size are posted in batches. */
struct work_queue {
	struct batch {
		unsigned int bytes, count;
	} batches[MAX_BATCHES];
	unsigned int head, tail;
	unsigned int offset; /* in the message that is under way */
	unsigned int messages;
	unsigned long long bytes;
};

static struct {
	bool exists;
	struct work_queue sends, receives;
	const char *error;
} qp;

bool port_is_active(void)
{
	return both_offer_rdma() && ip_is_up();
}

static bool is_connected(void)
{
	return qp.exists && !qp.error && ip_has_resolved();
}

/* docs/dev/lab.md gives this formula. @offset is a multiple of 4. */
static void make_pattern(uint8_t *data, unsigned int message,
			 unsigned int offset, unsigned int size)
{
	for (unsigned int at = 0; at < size; at += 4) {
		uint32_t word = htole32(
			(message * 16777619 + (offset + at) / 4) * 2654435761U);

		memcpy(data + at, &word, size - at < 4 ? size - at : 4);
	}
}

static unsigned int frames_in(unsigned int bytes)
{
	return (bytes + FRAME_SIZE - 1) / FRAME_SIZE;
}

static struct batch *oldest(struct work_queue *queue)
{
	return queue->head == queue->tail ?
		       NULL :
		       &queue->batches[queue->head % MAX_BATCHES];
}

static void advance(struct work_queue *queue, const struct frame *frame)
{
	queue->offset += frame->size;
	queue->bytes += frame->size;
	if (frame->eof != MARK_LAST)
		return;
	queue->offset = 0;
	queue->messages++;
	queue->head += !--oldest(queue)->count;
}

unsigned int qp_credits(void)
{
	const struct work_queue *queue = &qp.receives;
	unsigned long long frames = 0;

	if (!is_connected())
		return 0;
	for (unsigned int i = queue->head; i != queue->tail; i++) {
		const struct batch *batch = &queue->batches[i % MAX_BATCHES];

		frames += 1ULL * batch->count * frames_in(batch->bytes);
	}
	frames -= queue->offset / FRAME_SIZE;
	return frames < QUEUE_FRAMES ? frames : QUEUE_FRAMES;
}

static const char *fault_in(const struct frame *frame, unsigned int room)
{
	uint8_t wanted[FRAME_SIZE];

	if (frame->crc_error)
		return "a frame was damaged";
	if (frame->sof != MARK_START ||
	    (frame->eof != MARK_MORE && frame->eof != MARK_LAST))
		return "a frame had the wrong markers";
	if (frame->eof == MARK_MORE && frame->size != FRAME_SIZE)
		return "a frame before the last was not full";
	if (frame->size > room ||
	    (frame->eof == MARK_LAST) != (frames_in(room) == 1))
		return "a message and its receive did not span the same frames";
	make_pattern(wanted, qp.receives.messages, qp.receives.offset,
		     frame->size);
	if (memcmp(wanted, frame->data, frame->size) != 0)
		return "a message had the wrong bytes";
	return NULL;
}

/* Returns false if no receive was posted for it. */
bool qp_receive(const struct frame *frame)
{
	if (!qp_credits())
		return false;
	qp.error = fault_in(frame,
			    oldest(&qp.receives)->bytes - qp.receives.offset);
	if (!qp.error)
		advance(&qp.receives, frame);
	else if (frame->sender && !frame->crc_error)
		violation(frame->sender, "the Mac says that %s", qp.error);
	return true;
}

static void send_frame(const struct batch *batch)
{
	unsigned int left = batch->bytes - qp.sends.offset;
	struct frame *frame = frame_new(
		NULL, left < FRAME_SIZE ? left : FRAME_SIZE, MARK_START,
		left > FRAME_SIZE ? MARK_MORE : MARK_LAST);

	make_pattern(frame->data, qp.sends.messages, qp.sends.offset,
		     frame->size);
	frame->wants_credits = true;
	advance(&qp.sends, frame);
	data_send(mac_end(), RDMA_HOP, frame);
}

void qp_run(void)
{
	static uint64_t busy_since;
	const struct batch *batch;

	if (qp.exists && !qp.error && !port_is_active())
		qp.error = "the port went down";
	for (int i = 0; i < FRAMES_PER_TURN; i++) {
		batch = is_connected() ? oldest(&qp.sends) : NULL;
		if (!batch)
			busy_since = 0;
		else if (!busy_since)
			busy_since = loop_now;
		if (!batch ||
		    !data_may_send(mac_end(), RDMA_HOP, true, busy_since))
			return;
		send_frame(batch);
	}
	loop_wake_at(loop_now);
}

/* Returns why not, or NULL. */
const char *qp_post(bool send, unsigned int bytes, unsigned int count)
{
	struct work_queue *queue = send ? &qp.sends : &qp.receives;

	if (!qp.exists)
		return "there is no QP; connect first";
	if (!bytes || bytes > MAX_MESSAGE || !count)
		return "a message has 1 to 16773120 bytes, and a count is at least 1";
	if (queue->tail - queue->head == MAX_BATCHES)
		return "too many requests are waiting";
	queue->batches[queue->tail++ % MAX_BATCHES] =
		(struct batch){ bytes, count };
	return NULL;
}

void qp_close(void)
{
	memset(&qp, 0, sizeof(qp));
	ip_resolve(0);
}

void qp_connect(uint32_t address)
{
	qp_close();
	qp.exists = true;
	ip_resolve(address);
}

void qp_describe(FILE *out)
{
	const char *state = is_connected() ? "connected" : "resolving";

	fprintf(out, "qp: %s\n", qp.exists ? qp.error ?: state : "none");
	fprintf(out, "sent: %u\nsent_bytes: %llu\n", qp.sends.messages,
		qp.sends.bytes);
	fprintf(out, "received: %u\nreceived_bytes: %llu\n",
		qp.receives.messages, qp.receives.bytes);
}
