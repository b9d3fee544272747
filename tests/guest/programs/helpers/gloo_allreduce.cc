// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Sums a vector over all ranks with Gloo's ibverbs transport and checks the
 * result. MPI only starts the ranks and exchanges their addresses. Gloo has no
 * C interface, hence C++.
 */
#include <cstdlib>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include <gloo/allreduce_ring_chunked.h>
#include <gloo/mpi/context.h>
#include <gloo/transport/ibverbs/device.h>

#include "allreduce.h"

static bool sum_and_check(const gloo::transport::ibverbs::attr &port)
{
	auto device = gloo::transport::ibverbs::CreateDevice(port);
	auto context = gloo::mpi::Context::createManaged();
	std::vector<uint64_t> vector(ALLREDUCE_ELEMENTS);

	context->connectFullMesh(device);

	gloo::AllreduceRingChunked<uint64_t> sum(context, { vector.data() },
						 ALLREDUCE_ELEMENTS);

	for (int round = 0; round < ALLREDUCE_ROUNDS; round++) {
		allreduce_fill(vector.data(), context->rank, round);
		sum.run();
		if (!allreduce_is_right(vector.data(), context->size, round))
			return false;
	}
	allreduce_report(context->rank, context->size);

	/* A rank must keep its buffers until the others have written to them. */
	MPI_Barrier(MPI_COMM_WORLD);
	return true;
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fprintf(stderr, "usage: %s DEVICE GID_INDEX\n", argv[0]);
		return EXIT_FAILURE;
	}
	try {
		if (sum_and_check({ argv[1], 1, std::stoi(argv[2]) }))
			return EXIT_SUCCESS;
	} catch (const std::exception &error) {
		fprintf(stderr, "%s\n", error.what());
	}
	return EXIT_FAILURE;
}
