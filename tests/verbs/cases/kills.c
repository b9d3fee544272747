// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Processes that die while both directions of their QP are busy. */
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../test.h"

#define MESSAGE (16 * KIB)
#define IN_FLIGHT 4
#define LONGEST_LIFE_NS 20000000

static void die_after(long ns)
{
	struct sigevent event = {
		.sigev_notify = SIGEV_SIGNAL,
		.sigev_signo = SIGKILL,
	};
	const struct itimerspec when = { .it_value.tv_nsec = ns };
	timer_t timer;

	MUST(timer_create(CLOCK_MONOTONIC, &event, &timer));
	MUST(timer_settime(timer, 0, &when, NULL));
}

static _Noreturn void transfer_until_killed(uint64_t random)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_READ,
		IBV_WR_SEND,
	};
	struct endpoint *ep;
	struct ibv_wc wc;

	/* A context of its own, which nothing keeps open after it. */
	device_open();
	ep = endpoint_connect(CONFIG(.size = MESSAGE));
	expect_delivery(ep, 0, KIB);
	post_receive(ep, 0, MESSAGE);
	peer_sync();
	for (int posted = 1;; posted++) {
		post(ep, opcodes[random_below(&random, ARRAY_SIZE(opcodes))], 0,
		     MESSAGE);
		if (posted == IN_FLIGHT)
			die_after(1 + random_below(&random, LONGEST_LIFE_NS));
		/* It may be an error, if the other side has died first. */
		while (posted >= IN_FLIGHT && !ibv_poll_cq(ep->send_cq, 1, &wc))
			;
	}
}

/* Each round kills one process on each side. */
TEST(kills, in_mid_transfer)
{
	uint64_t random = options.seed + is_client;

	for (size_t round = 0; round < test_rounds; round++) {
		uint64_t seed = random_next(&random);
		pid_t child = fork();
		int status;

		step("round %zu", round);
		CHECK(child >= 0);
		if (!child)
			transfer_until_killed(seed);
		CHECK(waitpid(child, &status, 0) == child);
		CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	}
	expect_delivery(endpoint_connect(CONFIG()), 0, MESSAGE);
}
