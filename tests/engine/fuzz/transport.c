// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* RC, UC, UD and Ethernet, against a peer whose link is sound and lies above. */

#include "input.h"
#include "victim.h"

enum action {
	SEND_PACKET,
	SEND_REPLIES,
	POST_SEND,
	POST_RECEIVE,
	PUMP,
	RUN_TIMER,
	MODIFY,
	REPEAT_PACKET,
	SEND_PACKED,
	ACTION_COUNT,
};

/* No payload is a canary, and each that is placed leaves a trace. */
static u8 payload[TBV_PAYLOAD_SIZE];
static struct tbv_packet last_packet;
static u32 last_size;

static const struct tbv_region *take_region(struct input *input)
{
	u8 which = take(input, 1) % (REGION_COUNT + 2);

	if (which < REGION_COUNT)
		return victim.regions[which];
	return which == REGION_COUNT ? &victim.window : &victim.dma;
}

static void take_packet(struct input *input, enum victim_qp which)
{
	const struct tbv_qp *qp = &victim.qps[which].engine;
	const struct tbv_region *region = take_region(input);
	u8 op = take(input, 1) % (TBV_PACKET_PROBE + 2);
	u32 size = take(input, 2) % (TBV_PAYLOAD_SIZE + 1);
	struct tbv_packet packet = honest_packet(which, op, size);
	u64 addr = region->addr;

	if (take(input, 1) % 2)
		addr += region->length - size;
	packet.flags ^= take(input, 1);
	packet.run = cpu_to_le16(take_near(input, 0));
	packet.msn = cpu_to_le32(take_near(input, le32_to_cpu(packet.msn)));
	packet.ack = cpu_to_le32(take_near(input, qp->requester.next));
	packet.length = cpu_to_le32(take_near(input, size));
	packet.addr = cpu_to_le64(take_near(input, addr));
	packet.src_qpn = cpu_to_le32(take_near(input, peer_qpn(which)));
	packet.dst_qpn = cpu_to_le32(take_near(input, qp->actor.qpn));
	if (op == TBV_PACKET_PROBE)
		packet.key = cpu_to_le32(take_near(input, qp->attr.rq_psn));
	else if (op != TBV_PACKET_DATAGRAM)
		packet.key = cpu_to_le32(take_near(input, region->key));
	else if (region == &victim.dma)
		packet.dst_qpn = cpu_to_le32(TBV_MULTICAST_QPN);
	packet.immediate = cpu_to_le32(
		take_near(input, op == TBV_PACKET_FLUSH ? TBV_FLUSH_GLOBAL :
							  region->key));

	memset(payload, 1, sizeof(payload));
	take_bytes(input, payload, take(input, 1) % 64);
	for (u32 i = 0; i < 64; i++)
		payload[i] = payload[i] == VICTIM_CANARY ? 1 : payload[i];
	last_packet = packet;
	last_size = size;
}

/* A request that is refused, or is for nobody, has to show in a counter. */
static void send_last_packet(void)
{
	u32 qpn = le32_to_cpu(last_packet.dst_qpn);
	const struct tbv_qp *other = &victim.qps[QP_OF_OTHER_PEER].engine;
	bool must_drop = last_packet.op < TBV_PACKET_REPLIES &&
			 (qpn == other->actor.qpn ||
			  !victim.host.ops.find_qp(&victim.host.engine, qpn));
	u64 drops = victim_drops();

	send_packet(&last_packet, payload, last_size);
	check(!must_drop || victim_drops() > drops, "a drop is not counted");
}

/* Several packets in a frame, whose table and flags may lie too. */
static void send_packed(struct input *input, enum victim_qp which)
{
	struct tbv_link_header header =
		honest_header(victim.rails, TBV_FRAME_DATA);
	u8 body[TBV_FRAME_SIZE - sizeof(header)] = {};
	u32 count = 2 + take(input, 1) % 7, used = 0;
	__le16 table[8] = {};

	for (u32 i = 0; i < count; i++) {
		u32 size;

		take_packet(input, take(input, 1) % 4 ? which : QP_UC);
		size = last_size % 448;
		memcpy(body + used, &last_packet, sizeof(last_packet));
		memcpy(body + used + sizeof(last_packet), payload, size);
		used += sizeof(last_packet) + tbv_padded(size);
		table[i] = cpu_to_le16(take_near(input, size));
	}
	memcpy(body + used, table, tbv_table_size(count));
	used += tbv_table_size(count);
	header.stamp.packed = take_near(input, count);
	header.seal.withdrawn = cpu_to_le16(take_near(input, 0));
	send_frame(victim.rails, &header, body,
		   sizeof(header) + take_near(input, used) % sizeof(body),
		   false);
}

static void send_replies(struct input *input, enum victim_qp which)
{
	const struct tbv_qp *qp = &victim.qps[which].engine;
	struct tbv_packet packet = honest_packet(which, TBV_PACKET_REPLIES, 0);
	struct tbv_reply reply = { .dst_qpn = packet.dst_qpn,
				   .src_qpn = packet.src_qpn };

	reply.msn = cpu_to_le32(
		take_near(input, qp->requester.head + take(input, 1) % 8));
	reply.run = cpu_to_le16(take_near(input, qp->requester.rc.run));
	reply.verdict = take(input, 1) % (TBV_VERDICT_COUNT + 1);
	reply.detail = take(input, 1);
	send_packet(&packet, &reply, sizeof(reply));
}

static void modify(struct input *input, enum victim_qp which)
{
	struct tbv_qp_attr attr = host_usual_attr(peer_qpn(which));
	struct host_qp *qp = &victim.qps[which];
	u8 choice = take(input, 1);

	if (choice % 4 == 0) {
		host_modify(qp, TBV_QP_RESET);
		host_modify(qp, TBV_QP_INIT);
		attr.timeout = choice >> 2;
		attr.max_rd_atomic = choice >> 6;
		host_connect(qp, which == QP_UD ? NULL : &victim.channel,
			     &attr);
	} else if (qp->engine.state >= TBV_QP_RTR) {
		host_modify(qp, choice % 4 == 1 ? TBV_QP_RTS :
				choice % 4 == 2 ? TBV_QP_SQD :
						  TBV_QP_ERROR);
		tbv_qp_kick(&qp->engine);
	}
}

static void post_send(struct input *input, enum victim_qp which)
{
	enum tbv_op op = take(input, 1) % (TBV_OP_INVALIDATE + 1);
	u32 length = op == TBV_OP_ATOMIC_WRITE ? sizeof(u64) : take(input, 2);

	victim_post_send(which, op, length, take(input, 1) & ~TBV_WORK_INLINE);
}

static void check_requester(const struct tbv_qp *qp)
{
	const struct tbv_requester *req = &qp->requester;
	u32 head = req->head;

	check(req->acked - head <= req->next - head &&
		      req->next - head <= req->begun - head &&
		      req->begun - head <= req->tail - head &&
		      req->tail - head <= req->slot_count &&
		      req->rc.awaited <= req->slot_count && !qp->failing,
	      "a QP's sends are out of shape");
}

static void act(struct input *input)
{
	u8 choice = take(input, 1);
	enum victim_qp which = choice / ACTION_COUNT % QP_COUNT;
	/* The victim's own program leaves the other peer's QP alone. */
	enum victim_qp own = which == QP_OF_OTHER_PEER ? QP_RC : which;

	switch (choice % ACTION_COUNT) {
	case SEND_PACKET:
		take_packet(input, which);
		send_last_packet();
		break;
	case SEND_REPLIES:
		send_replies(input, which);
		break;
	case POST_SEND:
		post_send(input, own);
		break;
	case POST_RECEIVE:
		victim_post_receive(own, take(input, 2));
		break;
	case PUMP:
		send_status(victim.rails);
		victim_pump(take(input, 1) * TBV_USEC);
		break;
	case RUN_TIMER:
		victim_pump(take(input, 1) * TBV_MSEC);
		tbv_qp_timer(&victim.qps[own].engine, victim.now);
		break;
	case MODIFY:
		modify(input, own);
		break;
	case SEND_PACKED:
		send_packed(input, which);
		break;
	case REPEAT_PACKET:
		last_packet.flags ^= take(input, 1);
		last_size =
			take_near(input, last_size) % (TBV_PAYLOAD_SIZE + 1);
		for (u32 count = take(input, 1); count--;)
			send_last_packet();
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct input input = { data, size };

	victim_start();
	last_packet = (struct tbv_packet){};
	last_size = 0;
	while (input.size) {
		act(&input);
		for (u32 i = 0; i < QP_COUNT; i++)
			check_requester(&victim.qps[i].engine);
	}
	victim_pump(TBV_MSEC);
	victim_stop();
	return 0;
}
