// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The engine places WRITEs on one real core, while another reads them as NCCL's
 * LL128 does: it takes a line of 128 bytes as whole once its last word is new.
 * Each word of a WRITE holds that WRITE's number, so no word may be older than
 * the last of its line. An emulated CPU never reorders stores, and cannot show this.
 */

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "transfer.h"

#define LINE_WORDS 16U
#define LINE_SIZE (LINE_WORDS * sizeof(u64))
#define LARGEST (4U << 20)
/* For each size and each kind of region. Only lines that were waited for count. */
#define LINES 1000000U

/* The fourth is a step of LL128. */
static const u32 sizes[] = { 4096, 20480, 262144, 614400, LARGEST };

struct watch {
	const u64 *words;
	u64 lines;
	bool upwards;
	u64 torn;
	u64 early; /* lines that came before the one below them */
	bool over;
};

static cpu_set_t allowed;

static void move_to_cpu(u32 index)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	for (u32 cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) && !index--)
			CPU_SET(cpu, &one);
	check(!sched_setaffinity(0, sizeof(one), &one), "cannot choose a CPU");
}

static u64 last_word(const u64 *line)
{
	return __atomic_load_n(&line[LINE_WORDS - 1], __ATOMIC_ACQUIRE);
}

static bool is_older(const u64 *line, u64 number)
{
	bool older = false;

	for (u32 i = 0; i < LINE_WORDS; i++)
		older |= READ_ONCE(line[i]) < number;
	return older;
}

/* Keeps just ahead of the writer, so that it sees each of its lines arrive. */
static void *watch_lines(void *argument)
{
	struct watch *watch = argument;
	u64 state = 1, newest = 0, at = 0, stride = 1;

	check(watch->lines, "there is no line to watch");
	move_to_cpu(1);
	for (u32 seen = 0; seen < LINES;) {
		const u64 *line = watch->words + at * LINE_WORDS;
		u64 before = last_word(line), number = before;

		/* A line that the newest WRITE has passed is not waited for. */
		while (number == before &&
		       (before < newest || stride > watch->lines))
			number = last_word(line);
		if (number != before) {
			seen++;
			watch->torn += is_older(line, number);
			watch->early += watch->upwards && at &&
					is_older(line - LINE_WORDS, number);
			stride = 1;
		}
		newest = max(newest, number);
		stride *= 2;
		at = (at + stride + next_random(&state) % 8) % watch->lines;
	}
	WRITE_ONCE(watch->over, true);
	return NULL;
}

static void write_number(struct side *side, u32 size, u64 number)
{
	const struct host_qp *qp = &side->qp->host;

	for (u32 i = 0; i < size / sizeof(u64); i++)
		((u64 *)side->outbox)[i] = number;
	transfer_post(side, TBV_OP_WRITE, size);
	sim_qp_kick(side->qp);
	while (qp->sends_retired != qp->sends_posted)
		check(clock_step(), "a WRITE never completes");
}

static bool lines_are_whole(u32 size, bool relaxed)
{
	const struct network_shape shape = {
		.rails = 4,
		.capacity = TBV_RX_CAPACITY,
		.depth = TBV_DEFAULT_DEPTH,
	};
	u8 *memory = aligned_alloc(TBV_PAGE_SIZE, size);
	struct watch watch = {
		.words = memset(memory, 0, size),
		.lines = size / LINE_SIZE,
		.upwards = !relaxed,
	};
	struct side near, far;
	pthread_t reader;

	clock_start(1, 0);
	network_start(&shape);
	network_connect();
	/* A slow receiver gets its frames in batches, as it does in bulk. */
	net.ports[PORT_B].latency_ns = 50 * TBV_USEC;
	transfer_open(&near, &far, &net.ports[PORT_A], size);
	host_unmap(&net.hosts[1], far.target);
	far.target =
		host_map(&net.hosts[1], memory, size,
			 ACCESS_ALL | (relaxed ? TBV_RELAXED_ORDERING : 0));

	check(!pthread_create(&reader, NULL, watch_lines, &watch), "no thread");
	for (u64 number = 1; !READ_ONCE(watch.over); number++)
		write_number(&near, size, number);
	pthread_join(reader, NULL);
	transfer_close(&near);
	transfer_close(&far);
	network_stop();
	free(memory);

	printf("%s lines.%s_%u", watch.torn + watch.early ? "FAIL" : "PASS",
	       relaxed ? "relaxed" : "ordered", size);
	if (watch.torn + watch.early)
		printf(": of %u lines, %llu were torn and %llu came early",
		       LINES, watch.torn, watch.early);
	printf("\n");
	fflush(stdout);
	return !watch.torn && !watch.early;
}

int main(void)
{
	bool passed = true;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	if (CPU_COUNT(&allowed) < 2) {
		puts("SKIP lines: it needs two CPUs");
		return 0;
	}
	move_to_cpu(0);
	for (u32 relaxed = 0; relaxed < 2; relaxed++)
		for (u32 i = 0; i < ARRAY_SIZE(sizes); i++)
			passed &= lines_are_whole(sizes[i], relaxed);
	return !passed;
}
