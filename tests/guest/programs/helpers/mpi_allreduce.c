// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sums a vector over all MPI ranks and checks every element of the result. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "allreduce.h"

int main(int argc, char **argv)
{
	static uint64_t vector[ALLREDUCE_ELEMENTS];
	int rank, ranks;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);

	for (int round = 0; round < ALLREDUCE_ROUNDS; round++) {
		allreduce_fill(vector, rank, round);
		MPI_Allreduce(MPI_IN_PLACE, vector, ALLREDUCE_ELEMENTS,
			      MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
		if (!allreduce_is_right(vector, ranks, round))
			MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
	}
	allreduce_report(rank, ranks);

	MPI_Finalize();
	return EXIT_SUCCESS;
}
