// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Corners of the transports: races, failures and headers. */

#include "unit.h"

#define RACES 300

static const u8 ones[TBV_PAYLOAD_SIZE] = { [0 ... TBV_PAYLOAD_SIZE - 1] = 1 };

static void request(enum victim_qp qp, enum tbv_packet_op op, u32 msn,
		    enum victim_region region)
{
	struct tbv_packet packet = honest_packet(qp, op, 8);

	packet.msn = cpu_to_le32(msn);
	packet.key = cpu_to_le32(victim.regions[region]->key);
	send_packet(&packet, ones, op <= TBV_PACKET_WRITE ? 8 : 0);
}

/* Pumps, and looks at the newest packet. */
static const struct tbv_reply *last_reply(void)
{
	const struct tbv_link *link = &victim.channel.link;
	const struct tbv_packet *packet;
	struct tbv_contents walk;

	victim_pump(TBV_MSEC);
	tbv_link_contents(link, link->tx.next - 1, &walk);
	do
		packet = tbv_contents_next(&walk);
	while (walk.left);
	assert_int_equal(packet->op, TBV_PACKET_REPLIES);
	return (const void *)packet->payload;
}

static void pump(void *unused __attribute__((unused)))
{
	victim_pump(0);
}

static void send_second_request(void *op)
{
	struct tbv_packet packet = honest_packet(QP_RC, *(u8 *)op, 8);

	packet.msn = cpu_to_le32(1);
	packet.key = cpu_to_le32(victim.regions[REGION_READ_ONLY]->key);
	send_packet(&packet, ones, 8);
}

/* The second request is a good READ or a WRITE that is denied. */
TEST(failed_response_is_what_the_last_reply_names)
{
	for (u64 seed = 0; seed < RACES; seed++) {
		u8 op = seed % 2 ? TBV_PACKET_READ : TBV_PACKET_WRITE;
		const struct tbv_reply *reply;

		request(QP_RC, TBV_PACKET_PROBE, 0, REGION_OPEN);
		request(QP_RC, TBV_PACKET_READ, 0, REGION_OPEN);
		tbv_region_close(victim.regions[REGION_OPEN]);
		run_racing((struct task){ send_second_request, &op },
			   (struct task){ pump, NULL }, seed);
		reply = last_reply();
		assert_int_equal(reply->verdict, TBV_DENIED);
		assert_int_equal(le32_to_cpu(reply->msn), 0);
		victim_stop();
		victim_start();
	}
}

TEST(last_reply_spares_a_newer_connection)
{
	struct tbv_qp_attr attr = host_usual_attr(peer_qpn(QP_RC));
	struct host_qp *newer = &victim.qps[QP_NOT_READY];
	struct tbv_packet packet =
		honest_packet(QP_NOT_READY, TBV_PACKET_PROBE, 0);
	const struct tbv_reply *reply;

	request(QP_RC, TBV_PACKET_PROBE, 0, REGION_OPEN);
	request(QP_RC, TBV_PACKET_READ, 0, REGION_OPEN);
	host_connect(newer, &victim.channel, &attr);
	packet.flags = TBV_PACKET_OPENS;
	packet.src_qpn = cpu_to_le32(attr.dest_qpn);
	send_packet(&packet, NULL, 0);
	host_modify(&victim.qps[QP_RC], TBV_QP_ERROR);

	reply = last_reply();
	assert_int_equal(le32_to_cpu(reply->src_qpn), newer->engine.actor.qpn);
	assert_int_equal(reply->verdict, TBV_READY);
}

TEST(send_posted_in_an_outage_says_why_it_fails)
{
	struct host_qp *qp = &victim.qps[QP_RC];

	qp->receives_taken = qp->receives_posted;
	for (u32 i = 0; i < VICTIM_RAILS; i++)
		victim_detach(&victim.rails[i]);
	victim_post_send(QP_RC, TBV_OP_SEND, 1, 0);
	victim_pump(0);
	tbv_qp_lose_peer(&qp->engine, &victim.channel);
	assert_int_equal(victim.completions, 1);
	assert_int_equal(victim.last_completion.result, TBV_RETRIES_EXCEEDED);
}

TEST(transport_counts_each_drop_by_its_cause)
{
	struct tbv_packet packet =
		honest_packet(QP_UD, TBV_PACKET_DATAGRAM, 40);
	struct tbv_packet probe = honest_packet(QP_RC, TBV_PACKET_PROBE, 0);

	probe.flags = TBV_PACKET_OPENS;
	request(QP_OF_OTHER_PEER, TBV_PACKET_SEND, 0, REGION_OPEN);
	request(QP_NOT_READY, TBV_PACKET_SEND, 0, REGION_OPEN);
	request(QP_UD, TBV_PACKET_SEND, 0, REGION_OPEN);
	request(QP_RC_NO_RIGHTS, TBV_PACKET_WRITE, 0, REGION_OPEN);
	request(QP_UC, TBV_PACKET_READ, 0, REGION_OPEN);
	request(QP_RC, TBV_PACKET_SEND, 0, REGION_OPEN);
	request(QP_RC, TBV_PACKET_SEND, 1, REGION_OPEN);
	packet.key = 0;
	send_packet(&packet, ones, 40);
	victim.qps[QP_RC].engine.attr.rq_psn = 1;
	send_packet(&probe, NULL, 0);
	for (u32 cause = TBV_DROP_NO_QP; cause <= TBV_DROP_INVALID; cause++)
		assert_int_equal(counter(cause), 1);
	assert_int_equal(victim.memory[REGION_OPEN][0], 0);
}

static void write_on_uc(u32 key)
{
	struct tbv_packet packet = honest_packet(QP_UC, TBV_PACKET_WRITE, 8);

	packet.key = cpu_to_le32(key);
	send_packet(&packet, ones, 8);
}

TEST(guessing_keys_fails_a_uc_qp)
{
	const struct tbv_qp *qp = &victim.qps[QP_UC].engine;
	u32 guess = 1U << 31, guesses = 0;

	/* A stream to a region that has gone, and a slip now and then. */
	for (u32 i = 0; i < 100; i++)
		write_on_uc(victim.regions[REGION_CLOSED]->key);
	for (u32 i = 0; i < 100; i++) {
		victim.now += TBV_SEC;
		write_on_uc(guess += 256);
	}
	assert_int_equal(qp->state, TBV_QP_RTS);

	victim.now += TBV_SEC;
	for (; qp->state == TBV_QP_RTS && guesses < 1000; guesses++)
		write_on_uc(guess += 256);
	assert_int_equal(guesses, 17);
}

#define DEEP_QUEUE 4096U

static u32 flushed;

static bool count_flush(struct tbv_qp *qp, const struct tbv_completion *done)
{
	assert_int_equal(qp->state == TBV_QP_ERROR || qp->failing, true);
	assert_int_not_equal(done->result, TBV_SUCCESS);
	flushed++;
	return true;
}

static void ignore_deferral(struct tbv_qp *qp __attribute__((unused)))
{
}

/* The first send is bad, so the QP fails in the pump, under the link's lock. */
TEST(flush_goes_in_batches)
{
	const struct host_qp_shape shape = { .sends = DEEP_QUEUE,
					     .slots = DEEP_QUEUE,
					     .receives = DEEP_QUEUE };
	const struct tbv_send bad = { .result = TBV_LOCAL_PROTECTION_ERROR };
	const struct tbv_ops usual = victim.host.ops;
	struct tbv_qp_attr attr = host_usual_attr(1);
	struct host_qp qp = {};
	bool more = true;

	victim.host.ops.complete = count_flush;
	victim.host.ops.defer = ignore_deferral;
	host_add_qp(&victim.host, &qp, &shape);
	host_connect(&qp, &victim.channel, &attr);
	host_modify(&qp, TBV_QP_RTS);
	for (u32 i = 0; i < DEEP_QUEUE; i++) {
		host_post_send(&qp, &bad, NULL);
		host_post_receive(&qp, 0, NULL, 0);
	}
	tbv_qp_kick(&qp.engine);
	victim_pump(0);
	assert_in_range(flushed, 1, 1 + 2 * TBV_FLUSH_BATCH);
	while (more) {
		u32 before = flushed;

		more = tbv_qp_catch_up(&qp.engine);
		assert_in_range(flushed - before, 0, 2 * TBV_FLUSH_BATCH);
	}
	assert_int_equal(flushed, 2 * DEEP_QUEUE);
	host_remove_qp(&qp);
	host_free_queues(&qp);
	victim.host.ops = usual;
}

#define WRITE_LENGTH 512U

/* A bit for each cache line, and for each set of them that was seen placed. */
static bool seen_placed[1U << WRITE_LENGTH / 64];

static u32 write_length;
static bool saw_all_but_the_end;

static void write_ones(void *unused __attribute__((unused)))
{
	struct tbv_packet packet =
		honest_packet(QP_RC, TBV_PACKET_WRITE, write_length);

	send_packet(&packet, ones, write_length);
}

static void spin_on_the_end(void *unused __attribute__((unused)))
{
	const u8 *memory = victim.memory[REGION_OPEN];

	while (!memory[write_length - 1]) {
		saw_all_but_the_end |= memory[write_length - 17];
		assert_int_equal(memory[write_length - 8], 0);
		tbv_may_race();
	}
}

/* The end lies in the middle of a cache line, so no line's barrier stands in. */
TEST(write_has_a_barrier_before_its_last_8_bytes)
{
	victim.regions[REGION_OPEN]->write_combined = true;
	for (write_length = 96; write_length < 104; write_length++) {
		saw_all_but_the_end = false;
		for (u64 seed = 0; seed < 50; seed++) {
			memset(victim.memory[REGION_OPEN], 0, write_length);
			run_racing((struct task){ write_ones, NULL },
				   (struct task){ spin_on_the_end, NULL },
				   seed);
		}
		assert_true(saw_all_but_the_end);
	}
}

static void spin_on_memory(void *unused __attribute__((unused)))
{
	const u8 *memory = victim.memory[REGION_OPEN];

	while (!memory[WRITE_LENGTH - 1]) {
		u32 lines = 0;

		for (u32 i = 0; i < WRITE_LENGTH / 64; i++)
			lines |= memory[64 * i] << i;
		seen_placed[lines] = true;
		tbv_may_race();
	}
}

/* The other CPU can look only at a barrier, so this shows where they are. */
static void expect_barriers_after(const u8 *stages, u32 count)
{
	bool expected[ARRAY_SIZE(seen_placed)] = { true };

	write_length = WRITE_LENGTH;
	memset(seen_placed, 0, sizeof(seen_placed));
	for (u64 seed = 0; seed < 200; seed++) {
		memset(victim.memory[REGION_OPEN], 0, WRITE_LENGTH);
		run_racing((struct task){ write_ones, NULL },
			   (struct task){ spin_on_memory, NULL }, seed);
		assert_memory_equal(victim.memory[REGION_OPEN], ones,
				    WRITE_LENGTH);
	}
	for (u32 i = 0; i < count; i++)
		expected[stages[i]] = true;
	assert_memory_equal(seen_placed, expected, sizeof(expected));
}

TEST(write_to_combined_memory_has_barriers)
{
	static const u8 upwards[] = { 0x01, 0x03, 0x07, 0x0f,
				      0x1f, 0x3f, 0x7f, 0xff };
	static const u8 relaxed[] = { 0x15, 0x3f, 0x7f, 0xff };
	struct tbv_region *region = victim.regions[REGION_OPEN];

	region->write_combined = true;
	expect_barriers_after(upwards, ARRAY_SIZE(upwards));
	region->access |= TBV_RELAXED_ORDERING;
	expect_barriers_after(relaxed, ARRAY_SIZE(relaxed));
}

TEST(multicast_over_ipv4_gets_a_valid_header)
{
	const struct tbv_route route = {
		.sgid = { [10] = 0xff, 0xff, 192, 0, 2, 1 },
		.dgid = { 0xff, [12] = 224, 0, 0, 9 },
		.hop_limit = 64,
	};
	struct tbv_packet packet =
		honest_packet(QP_UD, TBV_PACKET_DATAGRAM, sizeof(route));
	const u8 *ip = victim.memory[REGION_INBOX] + 20;
	u32 sum = 0;

	packet.dst_qpn = cpu_to_le32(TBV_MULTICAST_QPN);
	send_packet(&packet, &route, sizeof(route));
	assert_int_equal(victim.last_completion.flags, TBV_WORK_IPV4);
	assert_int_equal(victim.last_completion.length, 40);
	assert_int_equal(ip[0], 0x45);
	assert_memory_equal(ip + 12, "\xc0\x00\x02\x01\xe0\x00\x00\x09", 8);
	for (u32 i = 0; i < 20; i += 2)
		sum += ip[i] << 8 | ip[i + 1];
	assert_int_equal(sum % 0xffff, 0);
}

TEST(fast_registration_is_for_the_kernel_alone)
{
	struct tbv_actor actor = victim.qps[QP_RC].engine.actor;
	struct tbv_region *region = victim.regions[REGION_OPEN];
	struct tbv_key_range key_range = {
		.addr = 5 * TBV_PAGE_SIZE + 1,
		.length = VICTIM_REGION_SIZE,
		.new_key = region->key + 1,
		.access = TBV_REMOTE_WRITE,
	};
	const struct tbv_sge range = { key_range.addr, 1, key_range.new_key };

	region->kind = TBV_REGION_FAST;
	actor.privileged = true;
	assert_false(tbv_region_register(&actor, &key_range));
	key_range.length--;
	assert_false(tbv_region_register(&victim.qps[QP_RC].engine.actor,
					 &key_range));
	assert_true(tbv_region_register(&actor, &key_range));
	assert_true(tbv_region_place(&actor, &range, ones));
	assert_int_equal(victim.memory[REGION_OPEN][1], 1);
	assert_false(tbv_region_invalidate(&actor, range.key + 1, true));
	assert_true(tbv_region_invalidate(&actor, range.key, true));
	assert_false(tbv_region_check(&actor, &range, TBV_REMOTE_WRITE));
}

int test_transport(void)
{
	const struct CMUnitTest tests[] = {
		CASE(failed_response_is_what_the_last_reply_names),
		CASE(last_reply_spares_a_newer_connection),
		CASE(send_posted_in_an_outage_says_why_it_fails),
		CASE(transport_counts_each_drop_by_its_cause),
		CASE(guessing_keys_fails_a_uc_qp),
		CASE(flush_goes_in_batches),
		CASE(write_has_a_barrier_before_its_last_8_bytes),
		CASE(write_to_combined_memory_has_barriers),
		CASE(multicast_over_ipv4_gets_a_valid_header),
		CASE(fast_registration_is_for_the_kernel_alone),
	};

	return cmocka_run_group_tests_name("transport", tests, NULL, NULL);
}
