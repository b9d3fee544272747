// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The device goes while a program uses it. This unloads the module, so each side
 * needs a host of its own, and MAY_UNLOAD in its environment.
 */
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../lib/processor.h"
#include "../test.h"

static struct endpoint *waiting_qp(void)
{
	struct endpoint *ep = endpoint_create(CONFIG());

	endpoint_advance(ep, IBV_QPS_INIT);
	post_receive(ep, 0, 8);
	return ep;
}

static void expect_flushed_by_now(struct endpoint *ep, uint64_t id)
{
	struct ibv_wc wc;

	CHECK_EQ(ibv_poll_cq(ep->recv_cq, 1, &wc), 1);
	CHECK_EQ(wc.status, IBV_WC_WR_FLUSH_ERR);
	CHECK_EQ(wc.wr_id, id);
}

/*
 * The device fails its QPs, and answers calls for a moment more. We share a CPU
 * with rmmod and go before it, so the first flush wakes us in that moment.
 */
TEST(removal, flushes_what_is_posted_meanwhile)
{
	char *command[] = { "rmmod", "thunderbolt_ibverbs", NULL };
	struct endpoint *failed = waiting_qp(), *renewed = waiting_qp();
	pid_t remover;
	int status;

	if (options.loopback || !getenv("MAY_UNLOAD"))
		skip("it needs two hosts, and MAY_UNLOAD=1");
	MUST(ibv_req_notify_cq(renewed->recv_cq, 0));
	stay_on_this_cpu();
	become_urgent();
	MUST(posix_spawnp(&remover, command[0], NULL, NULL, command, environ));
	cq_take_event(renewed->recv_cq);
	expect_flushed_by_now(renewed, 0);
	expect_completion(failed->recv_cq, IBV_WC_WR_FLUSH_ERR);

	step("while the device goes");
	post_receive(failed, 1, 8);
	MUST(qp_move(renewed->qp, IBV_QPS_RESET));
	endpoint_advance(renewed, IBV_QPS_INIT);
	post_receive(renewed, 1, 8);
	MUST(ibv_req_notify_cq(renewed->recv_cq, 0));

	CHECK_EQ(waitpid(remover, &status, 0), remover);
	CHECK_EQ(status, 0);
	step("a QP that was used again");
	expect_flushed_by_now(renewed, 1);
	step("a QP that had failed");
	expect_flushed_by_now(failed, 1);
}
