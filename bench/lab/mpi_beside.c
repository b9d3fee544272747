// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Usage: mpirun mpi-beside SIZE...
 *
 * Times sums of fp32 by Open MPI and by collective/, in turns. For each size it prints
 * the median microseconds of a call by each, on the slowest rank.
 */
#include <err.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "collective/tbv-collective.h"

#define MOST_COUNT (1 << 18)
#define TURNS 3
/* Two ranks that are a trip apart wait in turns, which an even number cancels. */
#define CALLS 4

enum contender {
	THEIRS,
	OURS,
	CONTENDERS
};

static float input[MOST_COUNT], outputs[CONTENDERS][MOST_COUNT];
static struct tbv_group *group;

static int exchange(void *context, const void *mine, void *all, size_t size)
{
	(void)context;
	return MPI_Allgather(mine, (int)size, MPI_BYTE, all, (int)size,
			     MPI_BYTE, MPI_COMM_WORLD);
}

static void reduce(enum contender contender, int count)
{
	if (contender == THEIRS)
		MPI_Allreduce(input, outputs[contender], count, MPI_FLOAT,
			      MPI_SUM, MPI_COMM_WORLD);
	else if (tbv_all_reduce(group, input, outputs[contender], count,
				TBV_FP32))
		errx(1, "%s", tbv_collective_error());
}

/*
 * Open MPI makes no progress during our calls, so the barrier has every rank finish
 * its last one. The first call then brings the ranks into step.
 */
static double time_calls(enum contender contender, int count)
{
	double since;

	MPI_Barrier(MPI_COMM_WORLD);
	reduce(contender, count);
	since = MPI_Wtime();
	for (int i = 0; i < CALLS; i++)
		reduce(contender, count);
	return (MPI_Wtime() - since) * 1e6 / CALLS;
}

static double middle(const double *three)
{
	double low = three[0] < three[1] ? three[0] : three[1];
	double high = three[0] + three[1] - low;

	return three[2] < low ? low : three[2] > high ? high : three[2];
}

static void compare(int bytes, int rank)
{
	double times[CONTENDERS][TURNS];
	int count = bytes / (int)sizeof(float);

	if (count < 1 || count > MOST_COUNT)
		errx(2, "a size must be from 4 to %zu", sizeof(input));
	for (int turn = 0; turn < TURNS; turn++)
		for (enum contender which = 0; which < CONTENDERS; which++)
			times[which][turn] = time_calls(which, count);
	for (int i = 0; i < count; i++)
		if (outputs[OURS][i] != outputs[THEIRS][i])
			errx(1, "the sums differ at %d", i);
	MPI_Allreduce(MPI_IN_PLACE, times, CONTENDERS * TURNS, MPI_DOUBLE,
		      MPI_MAX, MPI_COMM_WORLD);
	if (!rank)
		printf("size %d %.0f %.0f\n", bytes, middle(times[THEIRS]),
		       middle(times[OURS]));
}

int main(int argc, char **argv)
{
	struct tbv_group_options options = { .exchange = exchange };
	int rank, ranks;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	options.rank = rank;
	options.ranks = ranks;
	if (tbv_group_join(&group, &options))
		errx(1, "%s", tbv_collective_error());
	for (int i = 0; i < MOST_COUNT; i++)
		input[i] = (float)(i % 1000 + rank);
	for (int i = 1; i < argc; i++)
		compare(atoi(argv[i]), rank);
	tbv_group_leave(group);
	MPI_Finalize();
	return 0;
}
