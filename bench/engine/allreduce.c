// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The all-reduce of collective/ beside a ring algorithm, which gets the same WRITEs
 * and never asks for room. Both pay for their copies and sums at this machine's
 * prices. The native benchmark's results come on standard input.
 */

#include <unistd.h>

#include "report.h"
#include "shapes.h"
#include "sum_speed.h"
#include "tests/collective/sim_rank.h"

#define WARM_UP_CALLS 50U
#define CALLS 200U
#define SEND_DEPTH 128U
#define MODEL_BYTES (20 * KIB)

enum algorithm {
	OURS,
	OURS_BLIND_TO_CABLES,
	RING,
};

static struct player {
	u32 done;
	u32 steps_sent, steps_heard; /* of the ring algorithm, in this call */
	bool in_call;
	u64 began_at;
} players[TBV_MAX_RANKS];

static enum algorithm algorithm;
static u32 ranks, bytes;
static u64 total_ns;
static double copy_ns, sum_ns, pair_sum_ns; /* each of a whole block */

static void work_for(struct sim_rank *rank, double ns)
{
	rank->busy_until = max(rank->busy_until, now) + (u64)ns;
}

/* The first half of the steps sum a share each, and the second half pass the sums round. */
static bool ring_advance(struct sim_rank *rank, struct player *player)
{
	u32 steps = 2 * (ranks - 1), share = bytes / ranks;
	u32 next = (rank - sim_ranks + 1) % ranks;

	for (;;) {
		if (player->steps_sent == player->steps_heard) {
			if (!rank->rounds.write(&rank->rounds, next, 0, share,
						0))
				return false;
			player->steps_sent++;
		}
		if (!sim_rank_poll(rank))
			return false;
		if (++player->steps_heard < ranks)
			work_for(rank, pair_sum_ns / ranks);
		if (player->steps_heard == steps)
			return true;
	}
}

static void begin_call(struct sim_rank *rank, struct player *player)
{
	*player = (struct player){ player->done, .in_call = true,
				   .began_at = now };
	work_for(rank, algorithm == RING ? copy_ns / ranks : copy_ns);
	if (algorithm != RING)
		rounds_begin(&rank->rounds, make_call(TBV_BF16, bytes));
}

static void play(struct timer *timer)
{
	struct sim_rank *rank = container_of(timer, struct sim_rank, program);
	struct player *player = &players[rank - sim_ranks];

	if (now < rank->busy_until) {
		timer_set(timer, rank->busy_until);
		return;
	}
	if (player->done == WARM_UP_CALLS + CALLS)
		return;
	if (!player->in_call)
		begin_call(rank, player);
	if (!(algorithm == RING ? ring_advance(rank, player) :
				  sim_rank_advance(rank)))
		return;
	check(!rank->rounds.fault.kind, "a round fails");
	work_for(rank, algorithm == RING ? copy_ns : sum_ns);
	if (player->done++ >= WARM_UP_CALLS)
		total_ns += rank->busy_until - player->began_at;
	player->in_call = false;
	timer_set(timer, rank->busy_until);
}

static u64 post(struct sim_qp *qp)
{
	cores_post(qp);
	return now + net.lag_ns;
}

static double call_us(struct cluster cluster, enum algorithm which)
{
	struct sim_group group = { .slots = { ranks, bytes },
				   .send_depth = SEND_DEPTH,
				   .program = play,
				   .port = cores_port,
				   .post = post,
				   .seen_at = cores_time };

	algorithm = which;
	total_ns = 0;
	memset(players, 0, sizeof(players));
	cores_start(&cluster);
	for (u32 i = 0; which != OURS_BLIND_TO_CABLES && i < ranks; i++)
		group.cables[i] = 1 << (i + 1) % ranks |
				  1 << (i + ranks - 1) % ranks;
	sim_group_open(&group);
	for (u32 i = 0; i < ranks; i++)
		timer_set(&sim_ranks[i].program, now);
	for (u32 i = 0; i < ranks; i++)
		while (players[i].done < WARM_UP_CALLS + CALLS)
			check(clock_step(), "nothing is left to happen");
	sim_group_close();
	cores_stop();
	return (double)total_ns / ranks / CALLS / TBV_USEC;
}

static void set_call(u32 hosts, u32 size)
{
	enum sum_method method = sum_best_method();
	struct sum_speed pair = measure_sum(method, TBV_BF16, 2, size);

	ranks = hosts;
	bytes = size;
	copy_ns = pair.copy_ns / 2;
	pair_sum_ns = pair.sum_ns;
	sum_ns = measure_sum(method, TBV_BF16, ranks, size).sum_ns;
}

static void compare(const char *measure, struct cluster cluster, double target)
{
	double ours;

	set_call(cluster.hosts, MODEL_BYTES);
	ours = call_us(cluster, OURS);
	report(measure, ours, "us", NO_GOAL, 0);
	report("The same against a ring algorithm",
	       ours / call_us(cluster, RING), "times", AT_MOST, target);
}

/* No way of copying or summing could take us below this. */
static void compare_bare_exchange(struct cluster cluster)
{
	double ring;

	set_call(cluster.hosts, MODEL_BYTES);
	ring = call_us(cluster, RING);
	copy_ns = sum_ns = 0;
	report("The same if our copy and sum took no time",
	       call_us(cluster, OURS) / ring, "times", NO_GOAL, 0);
}

static void compare_other_sizes(struct cluster cluster)
{
	static const u32 sizes[] = { 4 * KIB, 10246, 64 * KIB, 256 * KIB, MIB };
	char measure[64];

	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		set_call(cluster.hosts, sizes[i]);
		snprintf(measure, sizeof(measure),
			 "Against a ring algorithm, for %u bytes", bytes);
		report(measure, call_us(cluster, OURS) / call_us(cluster, RING),
		       "times", NO_GOAL, 0);
	}
}

static void compare_sum(const char *measure, enum tbv_type type, u32 count)
{
	report(measure,
	       measure_sum(sum_best_method(), type, count, MODEL_BYTES).ratio,
	       "times", AT_MOST, 1.5);
}

int main(int argc, char **argv)
{
	struct cluster ring = { 4, RAILS_PER_CABLE, OLD_FIRMWARE, USUAL_POLLING,
				false };

	report_open(
		argc, argv,
		"All-reduce of 20 KiB: native sums, and the calibrated simulator");
	cores_read_costs(STDIN_FILENO);
	compare_sum("Sum of two ranks' bf16, against a bare copy", TBV_BF16, 2);
	compare_sum("The same for fp16", TBV_FP16, 2);
	compare_sum("The same for fp32", TBV_FP32, 2);
	compare_sum("The same for four ranks' bf16", TBV_BF16, 4);
	if (sum_best_method() > SUM_AVX2)
		report("Two ranks' bf16 with only AVX2",
		       measure_sum(SUM_AVX2, TBV_BF16, 2, MODEL_BYTES).ratio,
		       "times", NO_GOAL, 0);
	report("Two ranks' bf16 without vectors",
	       measure_sum(SUM_PLAIN, TBV_BF16, 2, MODEL_BYTES).ratio, "times",
	       NO_GOAL, 0);
	compare("Two hosts", two_hosts(OLD_FIRMWARE), 0.6);
	compare_bare_exchange(two_hosts(OLD_FIRMWARE));
	compare_other_sizes(two_hosts(OLD_FIRMWARE));
	compare("Two hosts, new firmware", two_hosts(NEW_FIRMWARE), 0.6);
	compare("A ring of four", ring, 0.5);
	compare_other_sizes(ring);
	set_call(ring.hosts, MODEL_BYTES);
	report("A ring of four that is not told its cables",
	       call_us(ring, OURS_BLIND_TO_CABLES), "us", NO_GOAL, 0);
	ring.firmware = NEW_FIRMWARE;
	compare("A ring of four, new firmware", ring, 0.5);
	return report_close();
}
