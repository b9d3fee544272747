// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Posting with no system call. The client posts on CPU 1, which leaves CPU 0 to
 * the poller. The tests leave poll_us and poll_max_us changed.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tests/verbs/test.h"

#define LONGEST_POLL_US 1000000
#define SHORT_POLL_US 10000
#define RUN 10
#define PARAMETERS "/sys/module/thunderbolt_ibverbs/parameters/"

static __thread uint64_t calls;
static sem_t cpu_wanted;

/* Takes the place of the C library's, with which the provider writes its commands. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	long words[6];
	va_list list;

	va_start(list, number);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = va_arg(list, long);
	va_end(list);
	calls += number == SYS_write && (int)words[0] == device.context->cmd_fd;
	return real(number, words[0], words[1], words[2], words[3], words[4],
		    words[5]);
}

static void run_on(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		skip("there is no CPU %d", cpu);
}

static void set_parameter(const char *path, int value)
{
	FILE *file = MADE(fopen(path, "w"));

	fprintf(file, "%d", value);
	MUST(fclose(file));
}

static void prepare(int poll_us)
{
	run_on(1);
	set_parameter(PARAMETERS "poll_us", poll_us);
	set_parameter(PARAMETERS "poll_max_us", 0);
}

/* The server's word counts the posts, so each must be carried out once. */
static struct endpoint *connect_counter(void)
{
	struct endpoint *ep = endpoint_create(CONFIG(.size = 4 * KIB));

	*(int64_t *)ep->data = is_client ? -1 : 0;
	endpoint_introduce(ep);
	endpoint_advance(ep, IBV_QPS_RTS);
	peer_sync();
	return ep;
}

static bool posts_silently(struct endpoint *ep)
{
	uint64_t before = calls;

	post(ep, IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 8);
	return calls == before;
}

/* Nothing else is under way on the QP, so a lost doorbell would hang here. */
static void await_count(struct endpoint *ep, int64_t previous)
{
	expect_sent(ep, 0);
	CHECK_EQ(*(int64_t *)ep->data, previous + 1);
}

static bool counts_silently(struct endpoint *ep)
{
	int64_t previous = *(int64_t *)ep->data;
	bool silent = posts_silently(ep);

	await_count(ep, previous);
	return silent;
}

static void become_watched(struct endpoint *ep)
{
	while (!counts_silently(ep))
		continue;
}

TEST(doorbell, each_post_calls_without_polling)
{
	struct endpoint *ep = connect_counter();

	if (!is_client)
		return;
	prepare(0);
	for (int n = 0; n < 5 * RUN; n++)
		CHECK(!counts_silently(ep));
}

/* Each task that wakes on CPU 0 ends a run, and some do several times a second. */
TEST(doorbell, no_post_calls_while_polling)
{
	struct endpoint *ep = connect_counter();

	if (!is_client)
		return;
	prepare(LONGEST_POLL_US);
	for (int run = 0; run < RUN;)
		run = counts_silently(ep) ? run + 1 : 0;
}

static int64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void spin(int64_t us)
{
	for (int64_t end = now_us() + us; now_us() < end;)
		continue;
}

/*
 * Posts at the moment when polling ends: later after a post that was silent,
 * sooner after one that was not, until both have happened often.
 */
static void chase_the_end(struct endpoint *ep, int64_t delay, int64_t stride,
			  bool want_cpu)
{
	uint64_t random = options.seed, outcomes[2] = {};

	while (outcomes[false] < test_rounds || outcomes[true] < test_rounds) {
		int64_t previous;
		bool silent;

		become_watched(ep);
		previous = *(int64_t *)ep->data;
		if (want_cpu && delay >= 0)
			MUST(sem_post(&cpu_wanted));
		spin(delay);
		silent = posts_silently(ep);
		if (want_cpu && delay < 0)
			MUST(sem_post(&cpu_wanted));
		await_count(ep, previous);
		outcomes[silent]++;
		delay += (silent ? 1 : -1) *
			 (int64_t)random_below(&random, stride);
	}
}

TEST(doorbell, none_is_lost_when_the_window_ends)
{
	struct endpoint *ep = connect_counter();

	if (!is_client)
		return;
	prepare(SHORT_POLL_US);
	chase_the_end(ep, SHORT_POLL_US, SHORT_POLL_US / 20, false);
}

static void *want_cpu_0(void *unused)
{
	run_on(0);
	while (!sem_wait(&cpu_wanted))
		continue;
	return unused;
}

TEST(doorbell, none_is_lost_when_the_cpu_is_wanted)
{
	struct endpoint *ep = connect_counter();
	pthread_t thread;

	if (!is_client)
		return;
	prepare(LONGEST_POLL_US);
	MUST(sem_init(&cpu_wanted, 0, 0));
	MUST(pthread_create(&thread, NULL, want_cpu_0, NULL));
	chase_the_end(ep, 0, 50, true);
}

/* A round posts on all before it waits, or it could outlast every run of the poller. */
TEST(doorbell, more_qps_than_are_watched)
{
	struct endpoint *eps[20];
	size_t silent = 0;

	for (size_t i = 0; i < ARRAY_SIZE(eps); i++)
		eps[i] = connect_counter();
	if (!is_client)
		return;
	prepare(LONGEST_POLL_US);
	for (int64_t previous = -1; silent < ARRAY_SIZE(eps) / 2; previous++) {
		silent = 0;
		for (size_t i = 0; i < ARRAY_SIZE(eps); i++)
			silent += posts_silently(eps[i]);
		for (size_t i = 0; i < ARRAY_SIZE(eps); i++)
			await_count(eps[i], previous);
		CHECK(silent < ARRAY_SIZE(eps));
	}
}

TEST(doorbell, watched_qps_fail_reset_and_go)
{
	if (is_client)
		prepare(LONGEST_POLL_US);
	for (int round = 0; round < 4; round++) {
		struct endpoint *ep = connect_counter();

		step("round %d", round);
		if (is_client) {
			become_watched(ep);
			MUST(qp_move(ep->qp, IBV_QPS_ERR));
			posts_silently(ep);
			expect_completion(ep->send_cq, IBV_WC_WR_FLUSH_ERR);
		}
		endpoint_reconnect(ep);
		if (is_client) {
			become_watched(ep);
			posts_silently(ep);
			endpoint_destroy(ep);
		}
		peer_sync();
	}
}
