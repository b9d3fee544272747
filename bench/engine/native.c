// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What the engine and its rings cost on this machine's CPU. The ends take turns
 * on one core and each is timed alone. Between their rounds the frames are moved
 * as by DMA, which is not timed. Each figure is the median of several runs.
 */

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include "ends.h"
#include "measured.h"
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
#define HEADERS (TBV_FRAME_SIZE - TBV_PAYLOAD_SIZE)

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
};

/* Nanoseconds for each message. */
struct cost {
	double sender;
	double receiver;
};

static const struct job small = { SMALL, 1 << 19, 1, QUEUE, 0, SMALL_SPAN };
static u8 *source, *target;
static cpu_set_t allowed_cpus;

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

static void sender_round(struct run *run)
{
	struct end *end = &run->ends[0];
	u64 limit;

	end_receive(end);
	limit = min(end->completions + run->job->outstanding,
		    (u64)run->job->count);
	for (u32 i = 0; i < BUDGET && run->posted < limit; i++)
		post_one(run);
	end_send(end);
}

static void receiver_round(struct run *run)
{
	end_receive(&run->ends[1]);
	end_send(&run->ends[1]);
}

static u64 time_round(struct run *run, struct end *end,
		      void (*round)(struct run *))
{
	u64 since = clock_ns(), spent;

	round(run);
	spent = clock_ns() - since;
	/* Its clock runs as in a real round, whatever else this machine does. */
	end->now += min(spent, 100 * TBV_USEC);
	end_move_frames(end);
	return spent;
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

static void move_to_cpu(u32 index)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	for (u32 cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed_cpus) && !index--)
			CPU_SET(cpu, &one);
	check(CPU_COUNT(&one), "this benchmark needs two CPUs");
	sched_setaffinity(0, sizeof(one), &one);
}

/* The second core of whichever end has its turn. */
static void *help(void *argument)
{
	struct run *run = argument;
	struct tbv_crew *sending = &run->ends[0].channel.link.tx.crew;
	struct tbv_crew *receiving = &run->ends[1].channel.link.rx.crew;

	move_to_cpu(1);
	tbv_crew_join(sending);
	tbv_crew_join(receiving);
	while (!READ_ONCE(run->finished))
		if (!tbv_crew_help(sending) && !tbv_crew_help(receiving))
			__builtin_ia32_pause();
	return NULL;
}

static struct cost run_once(const struct job *job, bool helped)
{
	struct run run = { .job = job };
	u64 sender = 0, receiver = 0;
	pthread_t helper;

	prepare(&run);
	check(!helped || !pthread_create(&helper, NULL, help, &run),
	      "no thread");
	while (helped && !READ_ONCE(run.ends[1].channel.link.rx.crew.helpers))
		sched_yield();
	while (run.ends[0].completions < job->count) {
		sender += time_round(&run, &run.ends[0], sender_round);
		receiver += time_round(&run, &run.ends[1], receiver_round);
	}
	WRITE_ONCE(run.finished, true);
	if (helped)
		pthread_join(helper, NULL);
	check(!memcmp(source, target + job->offset, job->span), "wrong bytes");
	ends_destroy(run.ends);
	return (struct cost){ (double)sender / job->count,
			      (double)receiver / job->count };
}

static u64 time_copies(u8 *to, u32 to_step, const u8 *from, u32 from_step)
{
	void *(*volatile copy)(void *, const void *, size_t) = memcpy;
	u64 since = clock_ns();

	for (size_t i = 0; i < BUDGET; i++)
		copy(to + i * to_step, from + i * from_step, TBV_PAYLOAD_SIZE);
	return clock_ns() - since;
}

/* For each MiB: the same bytes through buffers as cold, and nothing else. */
static struct cost copy_once(void)
{
	const size_t size = TBV_TX_WINDOW * TBV_FRAME_SIZE;
	const size_t step = BUDGET * TBV_PAYLOAD_SIZE;
	u8 *out = map_memory(size), *in = map_memory(size);
	u64 sender = 0, receiver = 0, at = 0;

	for (size_t slot = 0; at + step <= WORKING_SET; at += step) {
		sender += time_copies(out + slot + HEADERS, TBV_FRAME_SIZE,
				      source + at, TBV_PAYLOAD_SIZE);
		copy_by_dma(in + slot, out + slot, BUDGET * TBV_FRAME_SIZE);
		__builtin_ia32_mfence();
		receiver += time_copies(target + at, TBV_PAYLOAD_SIZE,
					in + slot + HEADERS, TBV_FRAME_SIZE);
		slot = (slot + BUDGET * TBV_FRAME_SIZE) % size;
	}
	munmap(out, size);
	munmap(in, size);
	return (struct cost){ (double)sender * MIB / (double)at,
			      (double)receiver * MIB / (double)at };
}

static void *copy_half(void *start)
{
	void *(*volatile copy)(void *, const void *, size_t) = memcpy;
	size_t first = (u8 *)start - source;

	for (size_t at = first; at < first + WORKING_SET / 2;
	     at += TBV_PAGE_SIZE)
		copy(target + at, source + at, TBV_PAGE_SIZE);
	return NULL;
}

static void *copy_half_apart(void *start)
{
	move_to_cpu(1);
	return copy_half(start);
}

/* What this machine's memory allows a second core to add. */
static double copy_gain(void)
{
	u64 since = clock_ns(), alone;
	pthread_t thread;

	copy_half(source);
	copy_half(source + WORKING_SET / 2);
	alone = clock_ns() - since;
	since = clock_ns();
	check(!pthread_create(&thread, NULL, copy_half_apart,
			      source + WORKING_SET / 2),
	      "no thread");
	sched_yield();
	copy_half(source);
	pthread_join(thread, NULL);
	return (double)alone / (double)(clock_ns() - since);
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

/* The runs of one end. */
struct samples {
	double alone[RUNS];
	double copy[RUNS];
	double overhead[RUNS];
	double gain[RUNS];
};

static void add_sample(struct samples *samples, u32 run, double alone,
		       double copy, double helped)
{
	const double frames = (double)MIB / TBV_PAYLOAD_SIZE;

	samples->alone[run] = alone / frames;
	samples->copy[run] = copy / frames;
	samples->overhead[run] = alone / copy;
	samples->gain[run] = alone / helped;
}

static void measure_bulk(void)
{
	const struct job job = { MIB, WORKING_SET / MIB, 1, 8, 0, WORKING_SET };
	struct samples sender, receiver;
	double bare_gain[RUNS];

	for (u32 i = 0; i < RUNS; i++) {
		struct cost alone = run_once(&job, false), copy = copy_once();
		struct cost helped = run_once(&job, true);

		add_sample(&sender, i, alone.sender, copy.sender,
			   helped.sender);
		add_sample(&receiver, i, alone.receiver, copy.receiver,
			   helped.receiver);
		bare_gain[i] = copy_gain();
	}
	report(SENDER_FRAME, median(sender.alone), "ns", NO_GOAL, 0);
	report("Its bare copy", median(sender.copy), "ns", NO_GOAL, 0);
	report("The sender against that", median(sender.overhead), "times",
	       AT_MOST, 1.15);
	report(SENDER_GAIN, median(sender.gain), "times", AT_LEAST, 1.7);
	report(RECEIVER_FRAME, median(receiver.alone), "ns", NO_GOAL, 0);
	report("Its bare copy", median(receiver.copy), "ns", NO_GOAL, 0);
	report("The receiver against that", median(receiver.overhead), "times",
	       AT_MOST, 1.15);
	report(RECEIVER_GAIN, median(receiver.gain), "times", AT_LEAST, 1.7);
	report("A bare copy on two cores, against one", median(bare_gain),
	       "times", NO_GOAL, 0);
}

static void measure_small(void)
{
	double sender[RUNS], receiver[RUNS], crowded[RUNS], distant[RUNS];
	struct job many = small, far = small;

	many.qp_count = MANY_QPS;
	far.offset = GIB - SMALL_SPAN;
	for (u32 i = 0; i < RUNS; i++) {
		struct cost cost = run_once(&small, false);
		struct cost many_cost = run_once(&many, false);
		struct cost far_cost = run_once(&far, false);
		double both = cost.sender + cost.receiver;

		sender[i] = cost.sender;
		receiver[i] = cost.receiver;
		crowded[i] = (many_cost.sender + many_cost.receiver) / both;
		distant[i] = (far_cost.sender + far_cost.receiver) / both;
	}
	report(SENDER_SMALL, median(sender), "ns", AT_MOST, 150);
	report(RECEIVER_SMALL, median(receiver), "ns", AT_MOST, 150);
	report("The same on 1,000 QPs, against one", median(crowded), "times",
	       AT_MOST, 1.3);
	report("The same at the end of 1 GiB, against its start",
	       median(distant), "times", AT_MOST, 1.3);
}

int main(int argc, char **argv)
{
	u64 state = 0;

	report_open(argc, argv,
		    "Native: the time of each end, with rings in memory");
	sched_getaffinity(0, sizeof(allowed_cpus), &allowed_cpus);
	move_to_cpu(0);
	source = map_memory(WORKING_SET);
	target = map_memory(GIB);
	for (u64 i = 0; i < WORKING_SET / sizeof(u64); i++)
		((u64 *)source)[i] = next_random(&state);
	measure_bulk();
	measure_small();
	return report_close();
}
