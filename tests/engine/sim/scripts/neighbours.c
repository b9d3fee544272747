// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Scripted cases: what one QP may cost the others on its link. */

#include "../script.h"

#define RUN_NS (30 * TBV_MSEC)
#define BUSY_QPS 32U
#define QUEUE 512U
#define TO_PEER 0
#define TO_SELF 1
#define PIECES 64U
#define PIECE_SIZE 8192U

/* A SEND for which no receive is posted. */
static void post_unexpected(struct end *end, u32 length)
{
	struct host_qp *receiver = &end[1].side.qp->host;

	transfer_post(&end->side, TBV_OP_SEND, length);
	receiver->receives_taken = receiver->receives_posted;
	sim_qp_kick(end->side.qp);
}

static u32 rate_beside(u32 waiting, u8 rnr_timer)
{
	struct end *working;
	u32 messages;

	script_start(4);
	working = open_connection();
	for (u32 i = 0; i < waiting; i++) {
		struct end *pair = open_connection();

		pair[1].side.qp->host.engine.attr.min_rnr_timer = rnr_timer;
		post_unexpected(pair, REGION_SIZE);
	}
	run_for(TBV_MSEC);
	messages = stream_for(working, RUN_NS);
	script_stop();
	return messages;
}

SCRIPT(waiting_qps_cost_others_nothing)
{
	u32 alone = rate_beside(0, 0);
	u32 least = min(rate_beside(1, 12), rate_beside(32, 1));

	printf("alone: %u messages; beside waiting QPs: %u\n", alone, least);
	check(100 * least >= 95 * alone, "waiting QPs take the link");
}

SCRIPT(scarce_receives_waste_little)
{
	struct tbv_sge inbox;
	struct end *pair;

	script_start(4);
	pair = open_connection();
	inbox = whole(pair[1].side.target);
	for (u32 i = 0; i < 64; i++)
		post_unexpected(pair, TBV_PAYLOAD_SIZE);
	for (u32 i = 1; i <= 64; i++) {
		run_for(TBV_MSEC);
		host_post_receive(&pair[1].side.qp->host, 0, &inbox, 1);
		await_sends(pair, i);
	}
	check(port_counter(&net.ports[PORT_A], TBV_RDMA_TX_BYTES) <=
		      4ULL * 64 * TBV_PAYLOAD_SIZE,
	      "each receive has the whole queue sent again");
	script_stop();
}

static struct counted {
	struct sim_qp *qp;
	u32 completions;
} datagram_qps[BUSY_QPS + 2];
static u32 datagram_qp_count;
static struct end *memory;

static void count(struct sim_qp *qp, const struct tbv_completion *done)
{
	check(!done->result, "a datagram fails with status %u", done->result);
	((struct counted *)qp->owner)->completions++;
}

static struct counted *open_datagram_qp(u32 port)
{
	const struct host_qp_shape shape = {
		.type = TBV_QP_UD,
		.sends = QUEUE,
		.receives = QUEUE,
		.send_bytes = sizeof(struct tbv_sge),
	};
	struct counted *counted = &datagram_qps[datagram_qp_count++];
	const struct tbv_sge inbox = whole(memory[port == PORT_B].side.target);

	*counted =
		(struct counted){ sim_qp_create(&net.ports[port], &shape), 0 };
	counted->qp->owner = counted;
	counted->qp->completed = count;
	sim_qp_connect(counted->qp, counted->qp);
	for (u32 i = 0; i < QUEUE; i++)
		host_post_receive(&counted->qp->host, 0, &inbox, 1);
	return counted;
}

static void start_datagrams(void)
{
	script_start(1);
	memory = open_connection();
}

static void stop_datagrams(void)
{
	while (datagram_qp_count)
		sim_qp_destroy(datagram_qps[--datagram_qp_count].qp);
	script_stop();
}

static void post_datagram(struct counted *from, u8 channel, u32 qpn, u32 length)
{
	struct tbv_sge outbox = whole(memory->side.source);
	const struct tbv_send send = {
		.op = TBV_OP_SEND,
		.flags = TBV_WORK_SIGNALED,
		.sge_count = 1,
		.length = length,
		.datagram.address.mac[0] = channel,
		.datagram.address.route.dgid[0] = 0xff,
		.datagram.qpn = qpn,
		.datagram.qkey = from->qp->host.engine.attr.qkey,
	};

	outbox.length = length;
	host_post_send(&from->qp->host, &send, &outbox);
	sim_qp_kick(from->qp);
}

static void expect_no_drops(void)
{
	check(!port_counter(&net.ports[PORT_A], TBV_DROP_UD_QUEUE),
	      "a healthy link drops datagrams");
}

/* At this rate, the busy QPs have several seconds of work. */
SCRIPT(quiet_datagrams_pass_busy_ones)
{
	struct counted *quiet, *receiver;

	start_datagrams();
	net.ports[PORT_A].wires->bits_per_second = GBPS / 10;
	quiet = open_datagram_qp(PORT_A);
	receiver = open_datagram_qp(PORT_B);
	for (u32 i = 0; i < BUSY_QPS; i++) {
		struct counted *busy = open_datagram_qp(PORT_A);

		for (u32 j = 0; j < QUEUE; j++)
			post_datagram(busy, TO_PEER, 0, 3900);
	}
	for (u32 i = 1; i <= 20; i++) {
		post_datagram(quiet, TO_PEER,
			      receiver->qp->host.engine.actor.qpn, 8);
		run_for(100 * TBV_MSEC);
		check(receiver->completions == i, "datagram %u is late", i);
	}
	check(receiver[1].completions < QUEUE, "the busy QPs have ended");
	expect_no_drops();
	stop_datagrams();
}

SCRIPT(multicast_burst_arrives_whole)
{
	struct counted *sender, *far, *near;

	start_datagrams();
	sender = open_datagram_qp(PORT_A);
	far = open_datagram_qp(PORT_B);
	near = open_datagram_qp(PORT_A);
	far->qp->host.in_group = true;
	near->qp->host.in_group = true;
	for (u32 i = 0; i < QUEUE; i++)
		post_datagram(sender, 0, TBV_MULTICAST_QPN, 64);
	run_for(10 * TBV_MSEC);
	check(far->completions == QUEUE && near->completions == QUEUE,
	      "%u and %u arrive", far->completions, near->completions);
	expect_no_drops();
	stop_datagrams();
}

/* Its rail stays up, as only its data is lost. */
SCRIPT(stuck_peer_holds_datagrams_up_once)
{
	struct counted *sender, *receiver;

	start_datagrams();
	sender = open_datagram_qp(PORT_A);
	receiver = open_datagram_qp(PORT_A);
	net.ports[PORT_A].wires->longest = TBV_STATUS_SIZE;
	while (!port_counter(&net.ports[PORT_A], TBV_DROP_UD_QUEUE)) {
		check(now < 3 * TBV_SEC, "the QP waits for ever");
		while (host_can_post(&sender->qp->host) &&
		       !port_counter(&net.ports[PORT_A], TBV_DROP_UD_QUEUE))
			post_datagram(sender, TO_PEER, 0, 1000);
		run_for(10 * TBV_MSEC);
	}
	for (u32 i = 0; i < 100; i++) {
		post_datagram(sender, TO_PEER, 0, 1000);
		post_datagram(sender, TO_SELF,
			      receiver->qp->host.engine.actor.qpn, 8);
	}
	run_for(TBV_MSEC);
	check(net.ports[PORT_A].channel.link.tx.rails_up &&
		      receiver->completions == 100,
	      "only %u datagrams reach the other host", receiver->completions);
	stop_datagrams();
}

static void post_piece(struct side *side, u32 index)
{
	struct tbv_sge from = whole(side->source);
	const struct tbv_send send = {
		.op = TBV_OP_WRITE,
		.flags = TBV_WORK_SIGNALED,
		.sge_count = 1,
		.length = PIECE_SIZE,
		.remote.addr = side->peer->target->addr + index * PIECE_SIZE,
		.remote.key = side->peer->target->key,
	};

	from.length = PIECE_SIZE;
	host_post_send(&side->qp->host, &send, &from);
	sim_qp_kick(side->qp);
}

/* The next packet is built where the one that failed was begun. */
static void expect_no_stray_bytes(u32 first_length)
{
	const struct host_qp_shape shape = {
		.sends = 1,
		.slots = 1,
		.receives = 1,
		.send_bytes = 2 * sizeof(struct tbv_sge),
	};
	struct sim_qp *near, *far;
	struct end *loser, *other;
	struct tbv_sge list[2];
	struct tbv_send send = { .op = TBV_OP_WRITE, .sge_count = 2 };

	script_start(1);
	loser = open_connection();
	other = open_connection();
	memset(loser->side.outbox, 0xaa, REGION_SIZE);
	memset(other->side.outbox, 0xbb, REGION_SIZE);
	near = sim_qp_create(&net.ports[PORT_A], &shape);
	far = sim_qp_create(&net.ports[PORT_B], &shape);
	near->owner = loser;
	near->completed = loser->side.qp->completed;
	sim_qp_connect(near, far);
	sim_qp_connect(far, near);

	list[0] = whole(loser->side.source);
	list[1] = whole(loser->side.target);
	list[0].length = first_length;
	list[1].length = TBV_PAGE_SIZE;
	send.length = first_length + TBV_PAGE_SIZE;
	send.remote.addr = loser[1].side.target->addr;
	send.remote.key = loser[1].side.target->key;
	host_post_send(&near->host, &send, list);
	sim_qp_kick(near);
	while (!loser[1].side.inbox[0])
		clock_step();
	tbv_region_close(loser->side.target);

	for (u32 i = 0; i < PIECES; i++)
		post_piece(&other->side, i);
	await_sends(other, PIECES);
	check(!memcmp(other[1].side.inbox, other->side.outbox,
		      PIECES * PIECE_SIZE),
	      "a bystander's WRITE succeeds with wrong bytes");
	check(loser->first_failure == TBV_LOCAL_PROTECTION_ERROR,
	      "the WRITE that lost its region does not fail");
	sim_qp_destroy(near);
	sim_qp_destroy(far);
	script_stop();
}

SCRIPT(lost_region_spares_the_next_packet)
{
	for (u32 i = 0; i < 20; i++)
		expect_no_stray_bytes(REGION_SIZE * 3 / 4 + 200 * i);
}
