// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* mac-test CASE: checked verbs between usb4_apple0 and the stand-in Mac. */
#include "stand_in.h"

#include <stdio.h>

#include "../lib/options.h"
#include "../lib/pattern.h"

#define DEPTH 31

static void send_nth(struct endpoint *ep, size_t offset, size_t length,
		     unsigned int nth)
{
	message_fill(ep->data + offset, length, nth);
	post(ep, IBV_WR_SEND, offset, length);
}

static void expect_nth(struct endpoint *ep, size_t offset, size_t length,
		       unsigned int nth)
{
	struct ibv_wc wc = expect_completion(ep->recv_cq, IBV_WC_SUCCESS);

	CHECK_EQ(wc.wr_id, offset);
	CHECK_EQ(wc.byte_len, length);
	CHECK_EQ(wc.qp_num, MAC_QPN);
	message_check(ep->data + offset, length, nth);
}

/* One message each way at once, from and into buffers at odd addresses. */
static void exchange(struct endpoint *ep, size_t length, unsigned int nth)
{
	size_t inbox = ep->config.size / 2 + 1;

	step("%zu bytes", length);
	router("mac receive %zu", length);
	router("mac send %zu", length);
	post_receive(ep, inbox, length);
	send_nth(ep, 3, length, nth);
	expect_completion(ep->send_cq, IBV_WC_SUCCESS);
	expect_nth(ep, inbox, length, nth);
	mac_await("received", nth + 1);
}

static void sizes(void)
{
	static const size_t lengths[] = {
		1,    2,    3,	  4,	252,  253,   256,     4095,
		4096, 4097, 8191, 8192, 8193, 65536, MIB + 1, MAX_MESSAGE,
	};
	struct endpoint *ep = mac_endpoint(CONFIG(.size = 32 * MIB));
	long long total = 0;

	for (unsigned int i = 0; i < ARRAY_SIZE(lengths); i++) {
		exchange(ep, lengths[i], i);
		expect_blank(ep, 16 * MIB + 1 + lengths[i], 64);
		total += (long long)lengths[i];
	}
	CHECK_EQ(mac_count("received_bytes"), total);
}

/* The queues are far shallower than the bursts, so both ends are held back. */
static void bursts(void)
{
	const unsigned int burst = 500, slot = 512, half = DEPTH * slot;
	static const size_t lengths[] = { 1, 17, 252, 300 };
	struct endpoint *ep = mac_endpoint(CONFIG(.depth = DEPTH));
	const unsigned int total = burst * ARRAY_SIZE(lengths);

	for (unsigned int i = 0; i < ARRAY_SIZE(lengths); i++) {
		router("mac receive %zu %u", lengths[i], burst);
		router("mac send %zu %u", lengths[i], burst);
	}
	for (unsigned int i = 0; i < total + DEPTH; i++) {
		size_t at = i % DEPTH * slot;

		if (i >= DEPTH) {
			expect_completion(ep->send_cq, IBV_WC_SUCCESS);
			expect_nth(ep, half + at, lengths[(i - DEPTH) / burst],
				   i - DEPTH);
		}
		if (i < total) {
			post_receive(ep, half + at, slot);
			send_nth(ep, at, lengths[i / burst], i);
		}
		watchdog_feed();
	}
	mac_await("received", total);
}

static void holds_the_mac_back(void)
{
	struct endpoint *ep = mac_endpoint(CONFIG());

	router("mac send %d 3", 2 * FRAME);
	for (unsigned int i = 0; i < 3; i++) {
		expect_no_completion(ep->recv_cq);
		CHECK_EQ(mac_count("sent_bytes"), 2 * FRAME * i);
		post_receive(ep, 0, 2 * FRAME);
		expect_nth(ep, 0, 2 * FRAME, i);
	}
}

static void waits_for_the_macs_receives(void)
{
	struct endpoint *ep = mac_endpoint(CONFIG());

	for (unsigned int i = 0; i < 3; i++)
		send_nth(ep, 2 * FRAME * i, FRAME + 1, i);
	for (unsigned int i = 0; i < 3; i++) {
		expect_no_completion(ep->send_cq);
		router("mac receive %d", FRAME + 1);
		expect_sent(ep, 2 * FRAME * i);
		mac_await("received", i + 1);
	}
}

/* A short message in a long receive leaves the Mac credits with no receive. */
static void keeps_early_messages(void)
{
	struct endpoint *ep = mac_endpoint(CONFIG());

	post_receive(ep, 0, 4 * FRAME);
	router("mac send 100 6");
	expect_nth(ep, 0, 100, 0);
	mac_await("sent", 4);
	for (unsigned int i = 1; i < 6; i++) {
		post_receive(ep, 0, 100);
		expect_nth(ep, 0, 100, i);
	}
}

/* For apple_tx_e2e=0. */
static void ignores_credits(void)
{
	struct endpoint *ep = mac_endpoint(CONFIG());

	exchange(ep, FRAME + 1, 0);
	send_nth(ep, 0, 100, 1);
	expect_sent(ep, 0);
	CHECK(strcmp(router("stats cable%u.rail1.overflows", mac_cable()),
		     "0\n") != 0);
}

static void damage(void)
{
	const unsigned int count = 200, length = 2 * FRAME + 100;
	struct endpoint *ep = mac_endpoint(CONFIG());
	long long before = device_counter("drop_damaged");
	unsigned int spoilt = 0;

	router("set cable%u.rail1.crc=0.1", mac_cable());
	router("mac send %u %u", length, count);
	for (unsigned int i = 0; i < count; i++) {
		struct ibv_wc wc;

		post_receive(ep, 0, length);
		wc = cq_wait(ep->recv_cq);
		if (wc.status == IBV_WC_BAD_RESP_ERR) {
			spoilt++;
			continue;
		}
		CHECK_EQ(wc.status, IBV_WC_SUCCESS);
		CHECK_EQ(wc.byte_len, length);
		message_check(ep->data, length, i);
	}
	CHECK(spoilt > 0 && spoilt < count);
	CHECK(device_counter("drop_damaged") >= before + spoilt);
}

/* The wire cannot tell, so the next message takes the receive. */
static void lost_frame(void)
{
	struct endpoint *ep = mac_endpoint(CONFIG());

	router("set cable%u.rail1.loss=1", mac_cable());
	post_receive(ep, 0, 2 * FRAME);
	router("mac send %d", 2 * FRAME);
	mac_await("sent", 1);
	router("set cable%u.rail1.loss=0", mac_cable());
	router("mac send 100");
	expect_nth(ep, 0, 100, 1);
}

/* The next QP comes at once, and must see nothing of the message's rest. */
static void receive_too_short(void)
{
	const unsigned int frames = 300;
	struct endpoint *ep = mac_endpoint(CONFIG());
	long long dropped = device_counter("drop_no_qp");

	router("set cable%u.rail1.delay_us=2000", mac_cable());
	post_receive(ep, 0, FRAME);
	router("mac send %d", frames * FRAME);
	expect_completion(ep->recv_cq, IBV_WC_LOC_LEN_ERR);
	CHECK_EQ(qp_state(ep->qp), IBV_QPS_ERR);
	MUST(qp_move(ep->qp, IBV_QPS_RESET));
	endpoint_advance(ep, IBV_QPS_RTS);
	post_receive(ep, 0, FRAME);
	router("mac send 100");
	expect_nth(ep, 0, 100, 1);
	expect_blank(ep, FRAME, FRAME);
	CHECK_EQ(device_counter("drop_no_qp") - dropped, frames - 1);
}

static void forgets_an_earlier_qps_sends(void)
{
	struct endpoint *ep = mac_endpoint(CONFIG());

	send_nth(ep, 0, 3 * FRAME, 77);
	post_receive(ep, 0, 3 * FRAME);
	expect_no_completion(ep->send_cq);
	endpoint_destroy(ep);
	ep = mac_endpoint(CONFIG());
	exchange(ep, 100, 0);

	send_nth(ep, 0, 3 * FRAME, 77);
	expect_no_completion(ep->send_cq);
	MUST(qp_move(ep->qp, IBV_QPS_RESET));
	endpoint_advance(ep, IBV_QPS_RTS);
	mac_connect(ep->qp);
	exchange(ep, 100, 0);
}

static void expect_refused_send(struct endpoint *ep, enum ibv_wr_opcode opcode,
				size_t length, enum ibv_wc_status status)
{
	post(ep, opcode, 0, length);
	expect_completion(ep->send_cq, status);
	CHECK_EQ(qp_state(ep->qp), IBV_QPS_SQE);
	MUST(qp_move(ep->qp, IBV_QPS_RTS));
}

static void refuses_other_requests(void)
{
	struct endpoint *ep = mac_endpoint(CONFIG(.size = 16 * MIB));

	expect_refused_send(ep, IBV_WR_RDMA_WRITE, 8, IBV_WC_LOC_QP_OP_ERR);
	expect_refused_send(ep, IBV_WR_SEND_WITH_IMM, 8, IBV_WC_LOC_QP_OP_ERR);
	expect_refused_send(ep, IBV_WR_SEND, 0, IBV_WC_LOC_LEN_ERR);
	expect_refused_send(ep, IBV_WR_SEND, MAX_MESSAGE + 1,
			    IBV_WC_LOC_LEN_ERR);
	exchange(ep, 100, 0);
}

static void refuses_other_objects(void)
{
	struct endpoint *ep = endpoint_create(CONFIG(.type = IBV_QPT_UC));
	struct ibv_qp_init_attr qp = { .send_cq = ep->send_cq,
				       .recv_cq = ep->recv_cq,
				       .cap = { 1, 1, 1, 1, 0 } };
	struct ibv_srq_init_attr srq = { .attr = { 1, 1, 0 } };
	struct address second = { .gid = mac_gid(), .qpn = 0xa00 };
	struct ibv_ah_attr path = device_path_to(&second.gid);
	const struct ibv_device_attr *limits = &device.limits;

	CHECK_EQ(limits->max_qp, 1);
	CHECK_EQ(device.port.max_msg_sz, MAX_MESSAGE);
	CHECK(!limits->max_srq && !limits->max_mw && !limits->max_ah &&
	      !limits->max_qp_rd_atom && !limits->atomic_cap);
	qp.qp_type = IBV_QPT_RC;
	REFUSED(ibv_create_qp(device.pd, &qp), EOPNOTSUPP);
	qp.qp_type = IBV_QPT_UD;
	REFUSED(ibv_create_qp(device.pd, &qp), EOPNOTSUPP);
	qp.qp_type = IBV_QPT_UC;
	REFUSED(ibv_create_qp(device.pd, &qp), EBUSY);
	REFUSED(ibv_create_srq(device.pd, &srq), EOPNOTSUPP);
	REFUSED(ibv_alloc_mw(device.pd, IBV_MW_TYPE_1), EOPNOTSUPP);
	REFUSED(ibv_create_ah(device.pd, &path), EOPNOTSUPP);
	qp_init(ep->qp, &ep->config);
	CHECK_EQ(qp_to_rtr(ep->qp, &ep->config, &second), EINVAL);
}

/* For the test of the frames, which knows these lengths. */
static void three_messages(void)
{
	struct endpoint *ep = mac_endpoint(CONFIG());

	exchange(ep, 5, 0);
	exchange(ep, 2 * FRAME, 1);
	exchange(ep, FRAME + 300, 2);
}

static void unplug(void)
{
	struct endpoint *ep = mac_endpoint(CONFIG());

	post_receive(ep, 0, 100);
	send_nth(ep, FRAME, 100, 0);
	send_nth(ep, 2 * FRAME, 100, 1);
	/* Where the controller drops them instead, they complete as sent. */
	router("set unplugged_tx=stall");
	router("unplug %u", mac_cable());
	expect_completion(ep->send_cq, IBV_WC_RETRY_EXC_ERR);
	expect_completion(ep->send_cq, IBV_WC_WR_FLUSH_ERR);
	expect_completion(ep->recv_cq, IBV_WC_WR_FLUSH_ERR);
	expect_event(IBV_EVENT_QP_FATAL, ep->qp);

	post_receive(ep, 0, 100);
	send_nth(ep, FRAME, 100, 2);
	expect_completion(ep->send_cq, IBV_WC_WR_FLUSH_ERR);
	expect_completion(ep->recv_cq, IBV_WC_WR_FLUSH_ERR);
	endpoint_destroy(ep);
}

/* Checked traffic until the QP fails. It spins, as JACCL does. */
static void stream(void)
{
	const unsigned int length = 3 * FRAME + 5, inbox = 4 * FRAME;
	struct endpoint *ep = mac_endpoint(CONFIG());
	struct ibv_cq *cqs[] = { ep->send_cq, ep->recv_cq };
	struct ibv_wc wc;

	router("mac receive %u %d", length, INT32_MAX);
	router("mac send %u %d", length, INT32_MAX);
	for (unsigned int i = 0;; i++) {
		struct work work;

		post_receive(ep, inbox, length);
		message_fill(ep->data, length, i);
		work_init(&work, ep, IBV_WR_SEND, 0, length);
		if (try_post(ep, &work.wr))
			leave(EXIT_QP_FAILED, "the device has gone");
		for (unsigned int j = 0; j < ARRAY_SIZE(cqs); j++) {
			while (!ibv_poll_cq(cqs[j], 1, &wc))
				;
			if (wc.status)
				leave(EXIT_QP_FAILED, "%s after %u messages",
				      ibv_wc_status_str(wc.status), i);
		}
		message_check(ep->data + inbox, length, i);
		watchdog_feed();
		if (i == 10)
			dprintf(1, "running\n");
	}
}

#define CASE(name) { #name, name }

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		CASE(sizes),
		CASE(bursts),
		CASE(holds_the_mac_back),
		CASE(waits_for_the_macs_receives),
		CASE(keeps_early_messages),
		CASE(ignores_credits),
		CASE(damage),
		CASE(lost_frame),
		CASE(receive_too_short),
		CASE(forgets_an_earlier_qps_sends),
		CASE(refuses_other_requests),
		CASE(refuses_other_objects),
		CASE(three_messages),
		CASE(replay_jaccl),
		CASE(unplug),
		CASE(stream),
	};
	const struct program_option none[] = { {} };
	int first;

	options.device = "usb4_apple0";
	first = options_parse(argc, argv, "usage: mac-test [OPTION]... CASE",
			      none);
	for (size_t i = 0; first == argc - 1 && i < ARRAY_SIZE(cases); i++) {
		if (strcmp(argv[first], cases[i].name) != 0)
			continue;
		watchdog_start(options.patience);
		device_open();
		cases[i].run();
		return 0;
	}
	leave(EXIT_USAGE, "name one of the cases in " __FILE__);
}
