// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* UC and UD: what is dropped, the header before a datagram, and multicast. */
#include <arpa/inet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <sys/resource.h>

#include "../lib/processor.h"
#include "../test.h"

#define MULTICAST_QPN 0xffffff

static size_t datagram_limit(void)
{
	return (size_t)128 << device.port.active_mtu;
}

/*
 * Waits until the server has dealt with what the client has sent. No order is
 * promised between QPs, so a round trip is followed by a quiet moment.
 */
static void expect_nothing_arrived(struct endpoint *ep, struct endpoint *probe)
{
	expect_delivery(probe, 0, 1);
	if (!is_client)
		expect_no_completion(ep->recv_cq);
}

static void send_without_a_receive(enum ibv_qp_type type, size_t length)
{
	struct endpoint *ep = endpoint_connect(CONFIG(.type = type));

	if (is_client) {
		post(ep, IBV_WR_SEND, 0, length);
		expect_sent(ep, 0);
	}
	expect_nothing_arrived(ep, endpoint_connect(CONFIG()));
	expect_delivery(ep, 8, length - 1);
}

TEST(uc, send_without_a_receive_is_dropped)
{
	send_without_a_receive(IBV_QPT_UC, 20 * KIB);
}

TEST(ud, send_without_a_receive_is_dropped)
{
	send_without_a_receive(IBV_QPT_UD, KIB);
}

static long preemptions(void)
{
	struct rusage usage;

	MUST(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nivcsw;
}

/*
 * The driver sends 32 in the call, and defers the rest. If that took a thread on
 * this CPU, each chain would wait until the scheduler throttles us.
 */
TEST(ud, long_chain_of_a_real_time_program)
{
	struct work chain[40];
	const long rounds = 3;
	struct endpoint *ep = endpoint_connect(
		CONFIG(.type = IBV_QPT_UD, .depth = ARRAY_SIZE(chain)));
	struct ibv_wc wc;
	long before;

	if (!is_client)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(chain); i++)
		work_init(&chain[i], ep, IBV_WR_SEND, i, 8);
	for (size_t i = 0; i + 1 < ARRAY_SIZE(chain); i++) {
		chain[i].wr.next = &chain[i + 1].wr;
		chain[i].wr.send_flags = 0;
	}
	stay_on_this_cpu();
	become_urgent();
	before = preemptions();
	for (long round = 0; round < rounds; round++) {
		MUST(try_post(ep, &chain[0].wr));
		while (!ibv_poll_cq(ep->send_cq, 1, &wc))
			;
		CHECK_EQ(wc.status, IBV_WC_SUCCESS);
	}
	CHECK(preemptions() - before < rounds);
}

TEST(uc, write_with_a_bad_key_is_dropped)
{
	struct endpoint *ep = endpoint_connect(CONFIG(.type = IBV_QPT_UC));
	const size_t length = 10 * KIB;
	struct work work;

	if (is_client) {
		fill(ep, length, length);
		fill(ep, 2 * length, length);
		work_init(&work, ep, IBV_WR_RDMA_WRITE, length, length);
		work.wr.wr.rdma.rkey ^= 0x100;
		MUST(try_post(ep, &work.wr));
		post(ep, IBV_WR_RDMA_WRITE, 2 * length, length);
		expect_sent(ep, length);
		expect_sent(ep, 2 * length);
	}
	expect_delivery(ep, 0, 8);
	if (!is_client) {
		expect_blank(ep, length, length);
		expect_data(ep, 2 * length, length);
	}
}

static void expect_unsupported(enum ibv_qp_type type, enum ibv_wr_opcode opcode)
{
	struct endpoint *ep = endpoint_connect(CONFIG(.type = type));
	struct work work;

	work_init(&work, ep, opcode, 0, 8);
	if (is_client && !try_post(ep, &work.wr))
		expect_completion(ep->send_cq, IBV_WC_LOC_QP_OP_ERR);
}

TEST(uc, has_no_read_or_atomic)
{
	expect_unsupported(IBV_QPT_UC, IBV_WR_RDMA_READ);
	expect_unsupported(IBV_QPT_UC, IBV_WR_ATOMIC_FETCH_AND_ADD);
}

TEST(ud, has_no_write)
{
	expect_unsupported(IBV_QPT_UD, IBV_WR_RDMA_WRITE);
}

TEST(ud, sizes)
{
	struct endpoint *ep = endpoint_connect(CONFIG(.type = IBV_QPT_UD));
	size_t limit = datagram_limit();

	for (size_t length = 0; length < 10; length++)
		expect_delivery(ep, length, length);
	/* Somewhere in here a datagram stops fitting one frame. */
	for (size_t length = limit - 128; length <= limit; length += 4) {
		step("%zu bytes", length);
		expect_delivery(ep, length % 7, length);
	}
}

TEST(ud, longer_than_the_mtu)
{
	struct endpoint *ep = endpoint_connect(CONFIG(.type = IBV_QPT_UD));

	post(ep, IBV_WR_SEND, 0, datagram_limit() + 1);
	expect_completion(ep->send_cq, IBV_WC_LOC_LEN_ERR);
}

TEST(ud, receive_too_short)
{
	struct endpoint *ep = endpoint_connect(CONFIG(.type = IBV_QPT_UD));

	if (!is_client)
		post_receive(ep, 0, GRH_BYTES + KIB - 1);
	peer_sync();
	if (is_client) {
		fill(ep, 0, KIB);
		post(ep, IBV_WR_SEND, 0, KIB);
		expect_sent(ep, 0);
	} else {
		expect_completion(ep->recv_cq, IBV_WC_LOC_LEN_ERR);
		expect_blank(ep, GRH_BYTES + KIB - 1, KIB);
	}
}

TEST(ud, wrong_qkey_is_dropped)
{
	struct endpoint *ep = endpoint_connect(CONFIG(.type = IBV_QPT_UD));
	struct work work;

	if (!is_client)
		post_receive(ep, 0, KIB);
	peer_sync();
	if (is_client) {
		work_init(&work, ep, IBV_WR_SEND, 0, 1);
		work.wr.wr.ud.remote_qkey = QKEY + 1;
		MUST(try_post(ep, &work.wr));
		/* The top bit asks for the sending QP's own key. */
		work.wr.wr.ud.remote_qkey = 0x80000000;
		work.sge.length = 2;
		MUST(try_post(ep, &work.wr));
	} else {
		expect_received(ep, 0, GRH_BYTES + 2);
	}
}

static void check_ipv4_header(const uint8_t *grh, const union ibv_gid *from,
			      const union ibv_gid *to)
{
	uint16_t words[sizeof(struct iphdr) / 2];
	struct iphdr ip;
	uint32_t sum = 0;

	memcpy(&ip, grh + GRH_BYTES - sizeof(ip), sizeof(ip));
	memcpy(words, &ip, sizeof(ip));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		sum += words[i];
	CHECK_EQ(sum % 0xffff, 0);
	CHECK_EQ(ip.version, 4);
	CHECK_EQ(ip.ihl, 5);
	CHECK_EQ(ip.protocol, IPPROTO_UDP);
	CHECK(!memcmp(&ip.saddr, from->raw + 12, 4));
	CHECK(!memcmp(&ip.daddr, to->raw + 12, 4));
}

static void check_header(int family, const uint8_t *grh,
			 const union ibv_gid *from, const union ibv_gid *to)
{
	struct ip6_hdr ip;

	if (family == AF_INET) {
		check_ipv4_header(grh, from, to);
		return;
	}
	memcpy(&ip, grh, sizeof(ip));
	CHECK_EQ(ip.ip6_vfc >> 4, 6);
	CHECK_EQ(ip.ip6_nxt, IPPROTO_UDP);
	CHECK(!memcmp(&ip.ip6_src, from, sizeof(*from)));
	CHECK(!memcmp(&ip.ip6_dst, to, sizeof(*to)));
}

/* The server answers with nothing but what the datagram told it. */
static void answer_a_datagram(int family)
{
	struct endpoint *ep;
	struct ibv_wc wc;

	device_select_gid(family);
	ep = endpoint_connect(CONFIG(.type = IBV_QPT_UD));
	post_receive(ep, 0, KIB);
	peer_sync();
	if (is_client)
		post(ep, IBV_WR_SEND_WITH_IMM, 0, 100);
	wc = expect_received(ep, 0, GRH_BYTES + 100);
	CHECK(wc.wc_flags & IBV_WC_GRH);
	CHECK(wc.wc_flags & IBV_WC_WITH_IMM);
	CHECK_EQ(wc.src_qp, ep->remote.qpn);
	check_header(family, ep->data, &ep->remote.gid, &device.gid);
	if (!is_client) {
		ep->ah = MADE(ibv_create_ah_from_wc(
			device.pd, &wc, (struct ibv_grh *)ep->data, PORT));
		post(ep, IBV_WR_SEND_WITH_IMM, 0, 100);
	}
	expect_sent(ep, 0);
}

TEST(ud, ipv4_header)
{
	answer_a_datagram(AF_INET);
}

TEST(ud, ipv6_header)
{
	answer_a_datagram(AF_INET6);
}

TEST(ud, address_handle_of_another_domain)
{
	struct endpoint *ep = endpoint_connect(CONFIG(.type = IBV_QPT_UD));
	struct ibv_ah_attr path = device_path_to(&ep->remote.gid);

	ep->ah = MADE(ibv_create_ah(MADE(ibv_alloc_pd(device.context)), &path));
	post(ep, IBV_WR_SEND, 0, 1);
	CHECK(cq_wait(ep->send_cq).status != IBV_WC_SUCCESS);
}

static void send_to_group(struct endpoint *sender, size_t offset)
{
	peer_sync();
	if (!is_client)
		return;
	fill(sender, offset, 100);
	post(sender, IBV_WR_SEND, offset, 100);
	expect_sent(sender, offset);
}

static void expect_from_group(struct endpoint *ep, size_t offset)
{
	expect_received(ep, offset, GRH_BYTES + 100);
	HERE(pattern_check(ep->data + offset + GRH_BYTES, 100, offset));
}

/* Each side has a QP that stays in the group and one that leaves it. */
static void multicast(int family, const char *address)
{
	struct endpoint *sender, *stays, *leaves;
	struct ibv_ah_attr path;
	union ibv_gid group;

	device_select_gid(family);
	CHECK(inet_pton(AF_INET6, address, &group) == 1);
	sender = endpoint_connect(CONFIG(.type = IBV_QPT_UD));
	stays = endpoint_connect(CONFIG(.type = IBV_QPT_UD));
	leaves = endpoint_connect(CONFIG(.type = IBV_QPT_UD));
	path = device_path_to(&group);
	sender->ah = MADE(ibv_create_ah(device.pd, &path));
	sender->remote.qpn = MULTICAST_QPN;
	MUST(ibv_attach_mcast(stays->qp, &group, 0));
	MUST(ibv_attach_mcast(leaves->qp, &group, 0));
	post_receive(sender, 2 * KIB, KIB);
	for (size_t offset = 0; offset <= KIB; offset += KIB) {
		post_receive(stays, offset, KIB);
		post_receive(leaves, offset, KIB);
	}

	send_to_group(sender, 0);
	expect_from_group(stays, 0);
	expect_from_group(leaves, 0);
	check_header(family, stays->data,
		     is_client ? &device.gid : &stays->remote.gid, &group);

	MUST(ibv_detach_mcast(leaves->qp, &group, 0));
	send_to_group(sender, KIB);
	expect_from_group(stays, KIB);
	expect_no_completion(leaves->recv_cq);
	expect_no_completion(sender->recv_cq);
}

TEST(multicast, ipv4)
{
	multicast(AF_INET, "::ffff:239.1.2.3");
}

TEST(multicast, ipv6)
{
	multicast(AF_INET6, "ff0e::1234");
}
