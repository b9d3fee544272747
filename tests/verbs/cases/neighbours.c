// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What is done in batches, so that other programs go on, is still all done. */
#include <stdio.h>
#include <sys/mount.h>
#include <time.h>
#include <unistd.h>

#include "../test.h"

#define DEPTH 4095
#define FAILED_QPS 1500
#define TRACING "/sys/kernel/tracing/"
/* The sweep looks at 128 QPs at most, 50 times a second at most. */
#define MOST_LOOKS_A_SECOND 6400

TEST(neighbours, deep_queues_are_flushed_whole)
{
	struct endpoint *ep = endpoint_connect(CONFIG(.depth = DEPTH));
	static struct ibv_send_wr list[DEPTH];
	struct work work;

	if (!is_client)
		return;
	work_init(&work, ep, IBV_WR_SEND, 0, 8);
	work.sge.lkey++;
	for (int i = 0; i < DEPTH; i++) {
		post_receive(ep, i, 8);
		list[i] = work.wr;
		list[i].wr_id = i;
		list[i].next = i + 1 < DEPTH ? &list[i + 1] : NULL;
	}
	MUST(try_post(ep, list));
	for (uint64_t i = 0; i < DEPTH; i++) {
		enum ibv_wc_status status = i ? IBV_WC_WR_FLUSH_ERR :
						IBV_WC_LOC_PROT_ERR;

		CHECK_EQ(expect_completion(ep->send_cq, status).wr_id, i);
		CHECK_EQ(expect_completion(ep->recv_cq, IBV_WC_WR_FLUSH_ERR)
				 .wr_id,
			 i);
	}
}

static void tell_tracer(const char *path, const char *text)
{
	FILE *file = MADE(fopen(path, "r+"));

	fputs(text, file);
	MUST(fclose(file));
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Counts work and not time: a slower machine can only do less of it. */
static void expect_few_looks(void)
{
	double began = seconds();
	long long looks;

	tell_tracer(TRACING "kprobe_events", "p:qp_locked tbv_qp_lock\n");
	tell_tracer(TRACING "events/kprobes/qp_locked/enable", "1");
	usleep(500000);
	tell_tracer(TRACING "events/kprobes/qp_locked/enable", "0");
	looks = read_number(TRACING "kprobe_profile", "  qp_locked");
	tell_tracer(TRACING "kprobe_events", "-:qp_locked\n");
	step("%lld looks", looks);
	CHECK(looks > 0);
	CHECK(looks <= (seconds() - began + 0.02) * MOST_LOOKS_A_SECOND);
}

TEST(neighbours, failed_qps_cost_a_fixed_amount)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_UD,
		.cap = { 1, 1, 1, 1, 0 },
	};
	struct ibv_recv_wr wr = {}, *bad;
	struct ibv_qp *qp = NULL;

	if (!is_client)
		return;
	mount("tracefs", TRACING, "tracefs", 0, NULL);
	if (access(TRACING "kprobe_events", W_OK))
		skip("kprobes cannot be set in " TRACING);
	attr.send_cq = cq_create(1);
	attr.recv_cq = attr.send_cq;
	for (int i = 0; i < FAILED_QPS; i++) {
		qp = MADE(ibv_create_qp(device.pd, &attr));
		qp_init(qp, &CONFIG());
		MUST(qp_move(qp, IBV_QPS_ERR));
		watchdog_feed();
	}
	expect_few_looks();
	MUST(ibv_post_recv(qp, &wr, &bad));
	expect_completion(attr.recv_cq, IBV_WC_WR_FLUSH_ERR);
}
