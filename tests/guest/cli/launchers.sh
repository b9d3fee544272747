# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Open MPI, UCX and tbv vllm, over real OpenSSH.

# Nothing but the output of tbv env steers these two.
run_mpi() {
	# shellcheck disable=SC2046 # as the manual has it
	gives 0 tbv prove --min 8M -- mpirun --allow-run-as-root --host host1,host2 \
		$(tbv env --format mpirun) "$PWD/build/tests/cli/mpi-allreduce"
	expect_equal "the number of ranks with the right sum" "$(grep -c checked "$OUT")" 2
}

mpi_ranks_are_mended() {
	# shellcheck disable=SC2046 # as the manual has it
	gives 0 mpirun --allow-run-as-root $(tbv env --format mpirun --hosts host1,host2) \
		grep -m1 tbv-mend /proc/self/maps
	expect_equal "the number of ranks with the library" "$(grep -c tbv-mend "$OUT")" 2
	never_says ld.so
}

run_ucx() {
	local ucx=(tbv prove --min 4M -- tbv env -- ucx_perftest -P 0 -t tag_bw -s 262144 -n 20 -w 0)

	if is_server; then
		serve "listens_on 13337" "${ucx[@]}"
	else
		call "${ucx[@]}" "$SERVER_ON_LAN"
	fi
}

smoke() {
	gives 0 timeout $((2 * PATIENCE)) tbv_vllm_smoke.sh --hosts host1,host2 --iface tbv0 \
		--hca usb4_rdma0 --transport native --wrapper "$PWD/tests/cli/stand-ins" \
		--model talker --require-rdma 1
	says "32 tokens came, and 1 MiB went over RDMA on usb4_rdma0"
	says "The smoke test passed"
}

come_up_with_ssh root || return
check cli.env.openmpi on 1 run_mpi
check cli.env.openmpi_mended on 1 mpi_ranks_are_mended
check cli.env.ucx run_ucx
check cli.vllm.smoke_on_rdma on 1 smoke
