/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The vectors that the MPI and Gloo all-reduce tests sum, and their check. */
#ifndef ALLREDUCE_H
#define ALLREDUCE_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

#define ALLREDUCE_ELEMENTS (128 * 1024)
#define ALLREDUCE_ROUNDS 4

/* Differs by rank, round and index, so stale or misplaced data shows. */
static inline uint64_t allreduce_element(int rank, int round, int index)
{
	uint64_t position = (uint64_t)round * ALLREDUCE_ELEMENTS + index + 1;

	return position * 0x9e3779b97f4a7c15ULL << rank;
}

static inline void allreduce_fill(uint64_t *vector, int rank, int round)
{
	for (int i = 0; i < ALLREDUCE_ELEMENTS; i++)
		vector[i] = allreduce_element(rank, round, i);
}

static inline bool allreduce_is_right(const uint64_t *vector, int ranks,
				      int round)
{
	for (int i = 0; i < ALLREDUCE_ELEMENTS; i++) {
		uint64_t sum = 0;

		for (int rank = 0; rank < ranks; rank++)
			sum += allreduce_element(rank, round, i);
		if (vector[i] == sum)
			continue;
		fprintf(stderr,
			"round %d, element %d: got %" PRIx64
			", expected %" PRIx64 "\n",
			round, i, vector[i], sum);
		return false;
	}
	return true;
}

static inline void allreduce_report(int rank, int ranks)
{
	printf("rank %d of %d checked %zu bytes\n", rank, ranks,
	       sizeof(uint64_t) * ALLREDUCE_ELEMENTS * ALLREDUCE_ROUNDS);
}

#endif
