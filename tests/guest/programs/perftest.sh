# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Every combination of operation, transport, -R and --use-srq that perftest
# accepts. It refuses -R with UC, and --use-srq with anything but SEND.

readonly PERFTEST_ITERATIONS=20

# run_perftest PROGRAM OPTION...
run_perftest() {
	local server=$SERVER_ON_CABLE

	[[ $* != *--ipv6-addr* ]] || server=$SERVER_ON_IPV6
	if [[ $* == *\ -R* ]]; then
		pair --ready true --at "$server" env LD_PRELOAD=build/programs/cm-order.so "$@"
	else
		pair "$@"
	fi
}

# perftest_both OPERATION SIZE OPTION...: the latency and the bandwidth test.
perftest_both() {
	local options=("${@:3}") program name

	[[ $1 == atomic ]] || options+=(-s "$2")
	for program in "ib_$1_lat" "ib_$1_bw"; do
		printf -v name %s "perftest.$program" "${@:3}"
		if [[ $name != *_lat-cUD-R--use-srq ]]; then
			check "$name" expect_payload $(($2 * PERFTEST_ITERATIONS)) \
				run_perftest "$program" -F -n "$PERFTEST_ITERATIONS" "${options[@]}"
		else
			skip "$name" "perftest posts a receive to a QP that has an SRQ, and fails on soft-RoCE too"
		fi
	done
}

for srq in '' --use-srq; do
	perftest_both send 10000 -c RC $srq
	perftest_both send 10000 -c RC -R $srq
	perftest_both send 10000 -c UC $srq
	perftest_both send 1024 -c UD $srq
	perftest_both send 1024 -c UD -R $srq
done
for immediate in '' --write_with_imm; do
	perftest_both write 10000 -c RC $immediate
	perftest_both write 10000 -c RC -R $immediate
	perftest_both write 10000 -c UC $immediate
done
for cm in '' -R; do
	perftest_both read 10000 -c RC $cm
	perftest_both atomic 8 -A FETCH_AND_ADD $cm
	perftest_both atomic 8 -A CMP_AND_SWAP $cm
done
perftest_both send 10000 -c RC -R --ipv6-addr
