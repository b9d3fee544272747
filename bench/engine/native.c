// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What the engine costs on this machine's CPU. Each end has a thread, and is
 * charged that thread's CPU time for the rounds in which it had work, so that
 * waiting for the other on a busy machine does not count. Each figure is the
 * median of several runs.
 */

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include "ends.h"
#include "report.h"

#define MIB (1UL << 20)
#define GIB (1UL << 30)
/* Several times the largest cache. */
#define WORKING_SET (256 * MIB)
#define RUNS 7
#define SMALL 64U
#define SMALL_SPAN (64 * 1024UL)
#define MANY_QPS 1000U
#define QUEUE 1024U

struct job {
	u32 length;
	u32 count;
	u32 qp_count;
	u32 outstanding;
	/* Messages go round this part of the target, and of the source. */
	u64 offset;
	u64 span;
};

struct run {
	const struct job *job;
	struct end *ends;
	struct host_qp *qps[MANY_QPS];
	struct tbv_sge from, to;
	u32 posted;
	u32 next_qp;
	u64 at;
	bool finished ____cacheline_aligned;
	u64 sender_ns;
	u64 receiver_ns;
};

/* Nanoseconds for each message. */
struct cost {
	double sender;
	double receiver;
};

static const struct job small = { SMALL, 1 << 20, 1, QUEUE, 0, SMALL_SPAN };
static u8 *source, *target;

static void post_one(struct run *run)
{
	struct host_qp *qp = run->qps[run->next_qp];
	const struct job *job = run->job;
	const struct tbv_sge sge = { run->from.addr + run->at, job->length,
				     run->from.key };
	const struct tbv_send send = {
		.op = TBV_OP_WRITE,
		.flags = TBV_WORK_SIGNALED,
		.sge_count = 1,
		.length = job->length,
		.remote.addr = run->to.addr + job->offset + run->at,
		.remote.key = run->to.key,
	};

	host_post_send(qp, &send, &sge);
	tbv_qp_kick(&qp->engine);
	run->posted++;
	run->next_qp = run->next_qp + 1 < job->qp_count ? run->next_qp + 1 : 0;
	run->at = (run->at + job->length) & (job->span - 1);
}

static bool sender_round(struct run *run)
{
	struct end *end = &run->ends[0];
	bool worked = end_receive(end);
	u64 limit = min(end->completions + run->job->outstanding,
			(u64)run->job->count);

	for (u32 i = 0; i < BUDGET && run->posted < limit; i++) {
		post_one(run);
		worked = true;
	}
	if (end->completions == run->job->count)
		WRITE_ONCE(run->finished, true);
	return end_send(end) || worked;
}

static bool receiver_round(struct run *run)
{
	bool worked = end_receive(&run->ends[1]);

	return end_send(&run->ends[1]) || worked;
}

/* Not for long, since room on a rail is announced by nothing. */
static void await_frames(const struct run *run, const struct end *end)
{
	for (u32 i = 0; i < 4096; i++)
		if (end_has_arrivals(end) || READ_ONCE(run->finished))
			return;
}

/* The engine's time stands still while an end waits, as the other's may. */
static u64 burst(struct run *run, struct end *end, bool (*round)(struct run *))
{
	u64 since = clock_ns(CLOCK_THREAD_CPUTIME_ID), spent;
	u32 rounds = 0;

	while (rounds < 64 && round(run))
		rounds++;
	spent = rounds ? clock_ns(CLOCK_THREAD_CPUTIME_ID) - since : 0;
	end->now += spent;
	return spent;
}

static u64 work(struct run *run, struct end *end, bool (*round)(struct run *))
{
	u64 busy_ns = 0;

	while (!READ_ONCE(run->finished)) {
		u64 spent = burst(run, end, round);

		if (!spent)
			await_frames(run, end);
		busy_ns += spent;
	}
	return busy_ns;
}

static void *receive(void *argument)
{
	struct run *run = argument;

	run->receiver_ns = work(run, &run->ends[1], receiver_round);
	return NULL;
}

static struct host_qp *add_qp(struct end *end, u32 queue)
{
	const struct host_qp_shape shape = {
		.sends = queue,
		.slots = queue,
		.receives = 1,
		.send_bytes = sizeof(struct tbv_sge),
	};
	struct host_qp *qp = zeroed(sizeof(*qp));

	host_add_qp(&end->host, qp, &shape);
	return qp;
}

static void connect_qp(struct end *end, struct host_qp *qp,
		       const struct host_qp *peer)
{
	struct tbv_qp_attr attr = host_usual_attr(peer->engine.actor.qpn);

	host_connect(qp, &end->channel, &attr);
	host_modify(qp, TBV_QP_RTS);
}

static void prepare(struct run *run)
{
	const struct job *job = run->job;
	struct end *ends = ends_create();

	run->ends = ends;
	run->from = whole(host_map(&ends[0].host, source, WORKING_SET, 0));
	run->to = whole(host_map(&ends[1].host, target, GIB, ACCESS_ALL));
	for (u32 i = 0; i < job->qp_count; i++) {
		struct host_qp *far = add_qp(&ends[1], 1);

		run->qps[i] = add_qp(&ends[0], job->qp_count > 1 ? 16 : QUEUE);
		connect_qp(&ends[0], run->qps[i], far);
		connect_qp(&ends[1], far, run->qps[i]);
	}
	memset(target + job->offset, 0, job->span);
}

/* The first two CPUs that this process may use have a thread each. */
static cpu_set_t nth_cpu(const cpu_set_t *allowed, u32 index)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	for (u32 cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, allowed) && !index--)
			CPU_SET(cpu, &one);
	check(CPU_COUNT(&one), "this benchmark needs two CPUs");
	return one;
}

static void run_apart(struct run *run)
{
	cpu_set_t allowed, cpu;
	pthread_t thread;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	cpu = nth_cpu(&allowed, 1);
	sched_setaffinity(0, sizeof(cpu), &cpu);
	check(!pthread_create(&thread, NULL, receive, run), "no thread");
	cpu = nth_cpu(&allowed, 0);
	sched_setaffinity(0, sizeof(cpu), &cpu);
	run->sender_ns = work(run, &run->ends[0], sender_round);
	pthread_join(thread, NULL);
	sched_setaffinity(0, sizeof(allowed), &allowed);
}

static void run_in_turns(struct run *run)
{
	while (!run->finished) {
		run->sender_ns += burst(run, &run->ends[0], sender_round);
		run->receiver_ns += burst(run, &run->ends[1], receiver_round);
	}
}

static struct cost run_once(const struct job *job, void (*drive)(struct run *))
{
	struct run run = { .job = job };

	prepare(&run);
	drive(&run);
	check(!memcmp(source, target + job->offset, job->span), "wrong bytes");
	ends_destroy(run.ends);
	return (struct cost){ (double)run.sender_ns / job->count,
			      (double)run.receiver_ns / job->count };
}

/* For each MiB, from the same source to the same target. */
static double copy_once(const struct job *job)
{
	void *(*volatile copy)(void *, const void *, size_t) = memcpy;
	u64 total = (u64)job->count * job->length;
	u64 since = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	for (u64 at = 0; at < total; at += TBV_PAGE_SIZE)
		copy(target + at % job->span, source + at % job->span,
		     TBV_PAGE_SIZE);
	return (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - since) / job->count;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double median(double *values)
{
	qsort(values, RUNS, sizeof(*values), compare);
	return values[RUNS / 2];
}

static void measure_bulk(void)
{
	const struct job job = { MIB, 1024, 1, 8, 0, WORKING_SET };
	double sender[RUNS], receiver[RUNS], copy[RUNS], share[RUNS];
	double frames = (double)MIB / TBV_PAYLOAD_SIZE;

	for (u32 i = 0; i < RUNS; i++) {
		struct cost cost = run_once(&job, run_apart);

		copy[i] = copy_once(&job);
		sender[i] = cost.sender;
		receiver[i] = cost.receiver;
		share[i] = copy[i] / max(cost.sender, cost.receiver);
	}
	report("memcpy in 4 KiB pieces", 8 * MIB / median(copy), "Gb/s",
	       NO_GOAL, 0);
	report("1 MiB WRITE, sender, for each frame", median(sender) / frames,
	       "ns", NO_GOAL, 0);
	report("1 MiB WRITE, receiver, for each frame",
	       median(receiver) / frames, "ns", NO_GOAL, 0);
	report("1 MiB WRITE, slower end against memcpy", 100 * median(share),
	       "%", AT_LEAST, 70);
}

static void measure_small(void)
{
	double sender[RUNS], receiver[RUNS], crowded[RUNS], distant[RUNS];
	struct job many = small, far = small;

	many.qp_count = MANY_QPS;
	far.offset = GIB - SMALL_SPAN;
	for (u32 i = 0; i < RUNS; i++) {
		struct cost cost = run_once(&small, run_apart);
		struct cost many_cost = run_once(&many, run_apart);
		struct cost far_cost = run_once(&far, run_apart);
		double both = cost.sender + cost.receiver;

		sender[i] = cost.sender;
		receiver[i] = cost.receiver;
		crowded[i] = (many_cost.sender + many_cost.receiver) / both;
		distant[i] = (far_cost.sender + far_cost.receiver) / both;
	}
	report("64 B WRITE, sender", median(sender), "ns", AT_MOST, 150);
	report("64 B WRITE, receiver", median(receiver), "ns", AT_MOST, 150);
	report("The same on 1,000 QPs, against one", median(crowded), "times",
	       AT_MOST, 1.3);
	report("The same at the end of 1 GiB, against its start",
	       median(distant), "times", AT_MOST, 1.3);
}

/* With no cache line to fetch from another core, this is the work alone. */
static void measure_on_one_core(void)
{
	double sender[RUNS], receiver[RUNS];

	for (u32 i = 0; i < RUNS; i++) {
		struct cost cost = run_once(&small, run_in_turns);

		sender[i] = cost.sender;
		receiver[i] = cost.receiver;
	}
	report("64 B WRITE, both ends on one core, sender", median(sender),
	       "ns", NO_GOAL, 0);
	report("64 B WRITE, both ends on one core, receiver", median(receiver),
	       "ns", NO_GOAL, 0);
}

int main(int argc, char **argv)
{
	u64 state = 0;

	report_open(argc, argv,
		    "Native: CPU time of two threads over rings in memory");
	source = map_memory(WORKING_SET);
	target = map_memory(GIB);
	for (u64 i = 0; i < WORKING_SET / sizeof(u64); i++)
		((u64 *)source)[i] = next_random(&state);
	measure_bulk();
	measure_small();
	measure_on_one_core();
	return report_close();
}
