# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# All-reduce over every host, by Open MPI and by Gloo. Host 1 runs mpirun.

# See allreduce.h.
readonly REDUCED_BYTES=$((4 << 20))

launch() {
	local hosts

	meet
	if is_server; then
		hosts=$(seq -s , -f host%g "$LAB_HOSTS")
		timeout $((2 * PATIENCE)) mpirun --allow-run-as-root --host "$hosts" \
			--prtemca plm_ssh_agent "$PWD/tests/programs/remote-shell" \
			--prtemca plm_ssh_no_tree_spawn 1 --prtemca if_include 198.51.100.0/24 \
			"$@" >/tmp/output || complain "mpirun gave status $?"
		cat /tmp/output
		expect_equal "the number of ranks with the right sum" \
			"$(grep -c "checked $REDUCED_BYTES bytes" /tmp/output)" "$LAB_HOSTS"
	fi
	meet
}

# Each rank sends and receives the vector at least once; how much more depends
# on the algorithm and the rank.
all_reduce() {
	expect_payload_between $((2 * REDUCED_BYTES)) $((5 * REDUCED_BYTES)) launch "$@"
}

socat -d0 "TCP-LISTEN:5022,bind=198.51.100.$LAB_HOST,fork" EXEC:bash,stderr &
remote_shell=$!
eventually listens_on 5022 || return

check openmpi.allreduce all_reduce --mca pml ucx --mca pml_ucx_tls any \
	--mca pml_ucx_devices any -x "UCX_NET_DEVICES=$DEVICE:1" \
	build/programs/mpi-allreduce

# MPI itself stays on the other network here, so what is counted is Gloo's.
check gloo.allreduce all_reduce --mca pml ob1 --mca btl self,tcp \
	--mca btl_tcp_if_include 198.51.100.0/24 \
	build/programs/gloo-allreduce "$DEVICE" 0

kill "$remote_shell"
