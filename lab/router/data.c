// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Data frames: from a TX ring through the sender's path table onto a rail, and
 * from there through the receiver's path table into an RX ring.
 */
#include "router.h"

#include <stdlib.h>

/* A longer frame is cut into packets; the first has SOF and the last EOF. */
#define PACKET_PAYLOAD 252
/* Where a bad peer's damage is worth the most. */
#define HEADER_BYTES 64
/* Rings take turns, and registers are served in between. */
#define FRAMES_PER_TURN 32
/* A capped rail wakes us no more often than this. */
#define PACING_TICK_NS 250000
#define MAX_FRAMES_ON_WIRE 1024

static unsigned int hop_of(const struct end *end, const struct rail *rail)
{
	return FIRST_DATA_HOP + (rail - end->rails);
}

static struct rail *data_rail(const struct ring *tx, struct end **end)
{
	const struct controller *controller = tx->controller;
	struct hop hop = config_next_hop(
		controller, config_host_adapter(controller), tx->number);

	*end = controller_end(controller, hop.adapter);
	if (!hop.enabled || !*end || hop.id < FIRST_DATA_HOP || hop.id >= HOPS)
		return NULL;
	return &(*end)->rails[hop.id - FIRST_DATA_HOP];
}

static struct ring *far_ring(const struct end *end, const struct rail *rail)
{
	struct controller *far = end->far->controller;
	struct hop hop =
		config_next_hop(far, end->far->lane, hop_of(end, rail));

	if (!hop.enabled || hop.adapter != config_host_adapter(far) ||
	    !hop.id || hop.id >= far->ring_count ||
	    !(far->rx[hop.id].options & RING_ENABLE))
		return NULL;
	return &far->rx[hop.id];
}

/* Credits go back through the TX ring that an E2E RX ring names. */
static bool returns_credits(const struct ring *rx, const struct end *end)
{
	unsigned int paired = FIELD(rx->options, 22, 12);
	struct end *paired_end;

	return (rx->options & RING_E2E) &&
	       paired < rx->controller->ring_count &&
	       data_rail(&rx->controller->tx[paired], &paired_end) &&
	       paired_end == end;
}

/* A credit for each posted buffer, or NO_CREDITS. */
static int credits_given(const struct end *end, const struct rail *rail)
{
	const struct ring *rx;

	if (end->far->host == lab.mac)
		return mac_credits(hop_of(end, rail));
	rx = far_ring(end, rail);
	return rx && returns_credits(rx, end->far) ? (int)ring_posted(rx) :
						     NO_CREDITS;
}

/* Frames on the wire have used theirs. */
static bool has_credit(const struct end *end, const struct rail *rail)
{
	unsigned int mode = setting(&end->far->host->node, SET_E2E);
	int credits = credits_given(end, rail);

	if (credits == NO_CREDITS || mode == E2E_BROKEN)
		return mode == E2E_LENIENT;
	return (unsigned int)credits > rail->wire.length;
}

static bool passes_masks(const struct ring *rx, const struct frame *frame)
{
	if (rx->options & RING_RAW)
		return true;
	return (rx->masks & BIT(frame->eof)) &&
	       (frame->size <= PACKET_PAYLOAD ||
		(rx->masks & BIT(16 + frame->sof)));
}

static void fill_buffers(struct ring *rx, struct frame *frame)
{
	unsigned int limit = ring_buffer_size(rx);
	uint32_t control = frame->eof << 12;
	bool damaged = frame->crc_error;

	if (frame->size > PACKET_PAYLOAD && !rx->controller->intel)
		control |= frame->sof << 16;
	if (rx->options & RING_RAW) {
		damaged = false;
		limit = limit < PACKET_PAYLOAD ? limit : PACKET_PAYLOAD;
	} else if (frame->size > PACKET_PAYLOAD &&
		   (rx->masks & BIT(frame->sof))) {
		/* A SOF value that is also in the EOF mask closes the frame. */
		damaged = true;
		limit = limit < PACKET_PAYLOAD ? limit : PACKET_PAYLOAD;
	} else if (frame->size > limit) {
		damaged = true;
	}
	if (damaged)
		control |= DESCRIPTOR_CRC_ERROR;

	for (unsigned int done = 0;
	     done < frame->size && ring_has_descriptor(rx); done += limit) {
		unsigned int left = frame->size - done;

		ring_receive(rx, frame->data + done,
			     left < limit ? left : limit, control);
	}
}

/* These return false if the frame has to wait. */
static bool arrive_without_path(struct end *end, struct rail *rail,
				const struct frame *frame)
{
	const struct node *host = &end->host->node;

	if (rail->far_path != PATH_TORN_DOWN) {
		if (setting(host, SET_NO_PATH) == BLOCKED_STALL)
			return false;
	} else if (frame->sender) {
		if (setting(host, SET_DISABLED_PATH) == DISABLED_PATH_WEDGE)
			frame->sender->wedged = true;
		if (setting(host, SET_DISABLED_PATH) == DISABLED_PATH_REPORT)
			violation(
				frame->sender,
				"sent on cable %td, rail %td, whose path host %u has disabled",
				end->cable - lab.cables, rail - end->rails,
				end->far->host->number);
	}
	rail->node.counter[COUNT_NO_PATH]++;
	return true;
}

/*
 * With rx_moment=unmask, a frame waits for the last moment at which it raises no
 * interrupt. A needless interrupt makes the driver come to that moment.
 */
static bool awaits_unmask(const struct ring *rx)
{
	if (setting(&rx->controller->host->node, SET_RX_MOMENT) ==
	    RX_MOMENT_ANY)
		return false;
	if (irq_is_masked(rx))
		return !rx->controller->reading_masks;
	if (!irq_has_status(rx))
		irq_raise(rx);
	return true;
}

static void count_delivery(struct end *end, struct rail *rail,
			   const struct frame *frame)
{
	uint64_t *newest = &end->far->host->newest_from[end->host->number - 1];

	rail->node.counter[COUNT_DELIVERED]++;
	if (frame->serial > *newest)
		*newest = frame->serial;
	else if (frame->serial && frame->serial < *newest)
		rail->node.counter[COUNT_OVERTAKEN]++;
}

static bool arrive(struct end *end, struct rail *rail, struct frame *frame)
{
	const struct node *receiver = &end->far->host->node;
	struct ring *rx;

	if (end->far->host == lab.mac) {
		rail->node.counter[mac_receive(hop_of(end, rail), frame)]++;
		return true;
	}
	rx = far_ring(end, rail);
	if (!rx)
		return arrive_without_path(end, rail, frame);
	if (awaits_unmask(rx))
		return false;

	if (!passes_masks(rx, frame)) {
		rail->node.counter[COUNT_MASKED]++;
	} else if (ring_has_descriptor(rx)) {
		fill_buffers(rx, frame);
		if (rx->controller->reading_masks)
			irq_raise_at_once(rx);
		count_delivery(end, rail, frame);
	} else if ((frame->wants_credits && returns_credits(rx, end->far)) ||
		   setting(receiver, SET_RX_EMPTY) == BLOCKED_STALL) {
		rail->node.counter[COUNT_STALLS] += !frame->stalled;
		frame->stalled = true;
		return false;
	} else {
		irq_raise_overflow(rx);
		rail->node.counter[COUNT_OVERFLOWS]++;
	}
	return true;
}

static void cross_cable(struct end *end, struct rail *rail)
{
	struct frame *frame;

	rail->blocked = false;
	while (!rail->blocked && (frame = queue_due(&rail->wire))) {
		if (arrive(end, rail, frame))
			free(queue_pop(&rail->wire));
		else
			rail->blocked = true;
	}
}

void data_masks_are_read(struct controller *controller)
{
	if (setting(&controller->host->node, SET_RX_MOMENT) == RX_MOMENT_ANY)
		return;
	controller->reading_masks = true;
	for (unsigned int i = 0; i < controller->port_count; i++)
		for (int r = 0; controller->ends[i] && r < MAX_RAILS; r++)
			cross_cable(controller->ends[i]->far,
				    &controller->ends[i]->far->rails[r]);
	controller->reading_masks = false;
}

static void damage(struct node *node, struct frame *frame, unsigned int span)
{
	if (span > frame->size)
		span = frame->size;
	frame->data[random_below(node, span)] ^= 1 + random_below(node, 255);
}

static void put_on_wire(struct end *end, struct rail *rail, struct frame *frame)
{
	static uint64_t serial;
	struct node *node = &rail->node;

	frame->serial = ++serial;
	node->counter[COUNT_PACED] += rail->paced;
	rail->paced = false;
	node->counter[COUNT_FRAMES]++;
	node->counter[COUNT_BYTES] += frame->size;
	if (setting(&end->node, SET_CAPTURE))
		queue_capture(&rail->captured, frame);

	if (rail - end->rails >= setting(&end->node, SET_TUNNELS) ||
	    frame->size > setting(node, SET_LONGEST) ||
	    happens(node, SET_LOSS)) {
		node->counter[COUNT_LOST]++;
		free(frame);
		return;
	}
	if (happens(node, SET_CRC)) {
		node->counter[COUNT_CRC_FLAGGED]++;
		frame->crc_error = true;
		damage(node, frame, FRAME_SIZE);
	} else if (happens(node, SET_CORRUPT)) {
		node->counter[COUNT_CORRUPTED]++;
		damage(node, frame, HEADER_BYTES);
	}
	frame->due = loop_now + 1000ULL * setting(node, SET_DELAY_US);
	queue_push(&rail->wire, frame);
	if (happens(node, SET_REPEAT)) {
		node->counter[COUNT_REPEATED]++;
		queue_push(&rail->wire, frame_copy(frame));
	}
}

/* Time that we overslept is made up for; time that the ring was idle is not. */
static bool rate_allows(struct rail *rail, uint64_t busy_since)
{
	if (rail->node.setting[SET_RATE] <= 0) {
		rail->free_at = loop_now;
		return true;
	}
	if (rail->free_at < busy_since)
		rail->free_at = busy_since;
	if (rail->free_at <= loop_now)
		return true;
	rail->paced = true;
	loop_wake_at(rail->free_at - rail->free_at % PACING_TICK_NS +
		     PACING_TICK_NS);
	return false;
}

bool data_may_send(struct end *end, unsigned int hop, bool wants_credits,
		   uint64_t busy_since)
{
	struct rail *rail = &end->rails[hop - FIRST_DATA_HOP];

	return !rail->blocked && rail->wire.length < MAX_FRAMES_ON_WIRE &&
	       !setting(&rail->node, SET_TX_STALL) &&
	       (!wants_credits || has_credit(end, rail)) &&
	       rate_allows(rail, busy_since);
}

void data_send(struct end *end, unsigned int hop, struct frame *frame)
{
	struct rail *rail = &end->rails[hop - FIRST_DATA_HOP];

	frame->sender = end->controller;
	if (rail->node.setting[SET_RATE] > 0)
		rail->free_at += (uint64_t)(8e9 * frame->size /
					    rail->node.setting[SET_RATE]);
	put_on_wire(end, rail, frame);
	cross_cable(end, rail);
}

static void count_down_to_pull(struct cable *cable, unsigned int bytes)
{
	if (cable->bytes_to_pull > bytes) {
		cable->bytes_to_pull -= bytes;
	} else if (cable->bytes_to_pull) {
		cable_move(cable, false);
		/* Control packets have had their turn, and the plug event is one. */
		loop_wake_at(loop_now);
	}
}

/* Returns whether the ring moved. */
static bool transmit(struct ring *tx)
{
	struct node *host = &tx->controller->host->node;
	struct end *end;
	struct rail *rail = data_rail(tx, &end);
	struct frame *frame;
	unsigned int size;

	if (!rail || !end->cable->up) {
		if (setting(host, rail ? SET_UNPLUGGED_TX : SET_NO_PATH) ==
		    BLOCKED_STALL)
			return false;
		host->counter[COUNT_UNROUTED]++;
		free(ring_transmit(tx, true));
		return true;
	}
	if (!data_may_send(end, hop_of(end, rail), tx->options & RING_E2E,
			   tx->busy_since))
		return false;

	frame = ring_transmit(tx, !happens(&rail->node, SET_COMPLETION_LOSS));
	if (!frame)
		return false;
	size = frame->size;
	data_send(end, hop_of(end, rail), frame);
	count_down_to_pull(end->cable, size);
	return true;
}

void data_run(struct controller *controller)
{
	for (unsigned int i = 0; i < controller->port_count; i++)
		for (int r = 0; controller->ends[i] && r < MAX_RAILS; r++)
			cross_cable(controller->ends[i],
				    &controller->ends[i]->rails[r]);

	for (unsigned int i = 1; i < controller->ring_count; i++) {
		struct ring *tx = &controller->tx[i];
		unsigned int sent = 0;

		while (sent < FRAMES_PER_TURN && !controller->wedged &&
		       ring_has_descriptor(tx) && transmit(tx))
			sent++;
		if (sent == FRAMES_PER_TURN)
			loop_wake_at(loop_now);
	}
}
