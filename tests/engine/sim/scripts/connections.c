// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Scripted cases: PSNs, resets, and a peer that does not reply. */

#include "../script.h"

/* For the usual attributes, and the ticks that it takes to notice. */
#define FAILS_WITHIN_NS (4 * TBV_SEC)

static void cut_link(int change)
{
	for (u32 i = 0; i < net.ports[PORT_A].wire_count; i++)
		net.ports[PORT_A].wires[i].cuts += change;
}

static void expect_failure(const struct end *end)
{
	run_for(FAILS_WITHIN_NS);
	check(end->first_failure == TBV_RETRIES_EXCEEDED,
	      "the request has status %u", end->first_failure);
}

SCRIPT(wrong_psn_is_refused_and_counted)
{
	struct end *pair;

	script_start(1);
	pair = open_connection();
	reconnect(&pair[0], 7, 0);
	reconnect(&pair[1], 0, 8);
	pair->side.outbox[0] = 1;
	post(pair, TBV_OP_WRITE, 1);
	expect_failure(pair);
	check(!pair[1].side.inbox[0], "the request is carried out");
	check(port_counter(&net.ports[PORT_B], TBV_DROP_WRONG_PSN),
	      "the refusal is not counted");

	reconnect(pair, 8, 0);
	post(pair, TBV_OP_WRITE, 1);
	run_for(TBV_MSEC);
	check(pair[1].side.inbox[0], "the right PSN is refused");
	script_stop();
}

/* The responder is left as it is, so only withdrawing can stop the request. */
SCRIPT(reset_in_an_outage_withdraws_requests)
{
	struct end *pair;

	script_start(2);
	pair = open_connection();
	post(pair, TBV_OP_WRITE, 1);
	await_sends(pair, 1);
	memset(pair->side.outbox, 1, REGION_SIZE);
	cut_link(1);
	post(pair, TBV_OP_WRITE, REGION_SIZE);
	run_for(3 * TBV_SEC);
	reconnect(pair, 0, 0);
	cut_link(-1);
	post(pair, TBV_OP_WRITE, 0);
	await_sends(pair, 2);
	check(!memchr(pair[1].side.inbox, 1, REGION_SIZE),
	      "the old request is carried out");
	script_stop();
}

SCRIPT(completed_send_on_uc_outlives_its_qp)
{
	struct end *pair;

	script_start(2);
	pair = open_connection();
	pair[0].side.qp->host.engine.type = TBV_QP_UC;
	pair[1].side.qp->host.engine.type = TBV_QP_UC;
	memset(pair->side.outbox, 1, REGION_SIZE);
	cut_link(1);
	post(pair, TBV_OP_WRITE, 100);
	post(pair, TBV_OP_WRITE, REGION_SIZE);
	check(pair->sends_completed == 1, "the sends are not as meant");
	host_modify(&pair->side.qp->host, TBV_QP_RESET);
	cut_link(-1);
	run_for(TBV_SEC);
	check(pair[1].side.inbox[99], "the completed send is lost");
	check(!pair[1].side.inbox[100], "the other is carried out");
	script_stop();
}

SCRIPT(request_after_a_read_that_was_given_up_fails)
{
	struct end *pair;

	script_start(1);
	pair = open_connection();
	for (u32 i = 0; i < 8; i++)
		post(pair, TBV_OP_READ, REGION_SIZE);
	run_for(100 * TBV_USEC);
	reconnect(pair, 0, 0);
	post(pair, TBV_OP_WRITE, 8);
	await_sends(pair, 1);
	host_modify(&pair[1].side.qp->host, TBV_QP_RESET);
	post(pair, TBV_OP_WRITE, 8);
	expect_failure(pair);
	script_stop();
}

static void mute(struct wire *wire, u8 *frame, u32 length)
{
	const struct tbv_packet *packet = packet_in(frame);

	if (wire->port == &net.ports[PORT_B] && packet &&
	    packet->op == TBV_PACKET_REPLIES)
		memset(frame + length - sizeof(struct tbv_reply), 0,
		       sizeof(struct tbv_reply));
}

SCRIPT(request_that_hears_nothing_asks_again_and_fails)
{
	struct end *pair;

	script_start(1);
	pair = open_connection();
	post(pair, TBV_OP_SEND, 8);
	await_sends(pair, 1);

	net.in_flight = mute;
	post(pair, TBV_OP_SEND, 8);
	run_for(TBV_MSEC);
	net.in_flight = NULL;
	await_sends(pair, 2);
	check(port_counter(&net.ports[PORT_B], TBV_RDMA_RX_BYTES) == 16,
	      "the request is carried out twice");

	net.in_flight = mute;
	post(pair, TBV_OP_SEND, 8);
	expect_failure(pair);
	script_stop();
}

/* Its queue holds more requests than the engine has slots for, and only the last is signalled. */
static struct end *post_beyond_the_slots(void)
{
	const struct tbv_send quiet = { .op = TBV_OP_WRITE };
	struct end *pair;
	struct host_qp *qp;

	script_start(1);
	pair = open_connection();
	qp = &pair->side.qp->host;
	qp->engine.requester.slot_count = 4;
	post(pair, TBV_OP_WRITE, 8);
	await_sends(pair, 1);
	for (u32 i = 0; i < 7; i++)
		host_post_send(qp, &quiet, NULL);
	post(pair, TBV_OP_WRITE, 8);
	return pair;
}

SCRIPT(full_slots_ask_for_an_acknowledgement)
{
	struct end *pair = post_beyond_the_slots();

	run_for(TBV_LAZY_ACK_NS / 2);
	check(pair->sends_completed == 2,
	      "full slots wait for an acknowledgement that nobody has asked for");
	script_stop();
}

static void forget_replies(struct port *port)
{
	if (port != &net.ports[PORT_B])
		return;
	tbv_replies_reset(&port->channel);
	net.after_frame = NULL;
}

SCRIPT(full_slots_go_on_when_a_probe_frees_them)
{
	struct end *pair = post_beyond_the_slots();

	net.after_frame = forget_replies;
	await_sends(pair, 2);
	script_stop();
}
