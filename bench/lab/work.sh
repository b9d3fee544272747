#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Counts guest instructions, under "lab/run --icount". A short run is taken from
# a long one, which leaves out the set-up. Nothing spins, since that would count.
set -u
# shellcheck source=common.sh
. bench/lab/common.sh

SIZES=(4096 65536 "$MIB")

# Sets spent to the instructions that this host runs meanwhile.
count() {
	local before

	meet
	before=$(labctl icount)
	"$@"
	meet
	spent=$(($(labctl icount) - before))
}

# each MEASURE TRANSPORT SIZE SHORT LONG COMMAND...: the cost of one more of
# what COMMAND's last argument counts.
each() {
	local short

	count "${@:6}" "$4"
	short=$spent
	count "${@:6}" "$5"
	figure "$1" "$2" "$3" $(((spent - short) / ($5 - $4)))
}

send_mebibytes() {
	rdma_pair ib_send_bw -e -s "$1" -n $(($2 * MIB / $1))
}

tcp_bytes() {
	jq .end.sum_received.bytes "$OUT"
}

# each_tcp_mebibyte TRANSPORT SIZE
each_tcp_mebibyte() {
	local short short_bytes

	count tcp "$2" 1
	short=$spent short_bytes=$(tcp_bytes)
	count tcp "$2" 3
	figure mib_instructions "$1" "$2" $(((spent - short) * MIB / ($(tcp_bytes) - short_bytes)))
}

round_trips() {
	rdma_pair ib_send_lat -e -s 64 -n "$1"
}

measure() {
	local size

	# The first run of each program pays for reading it from the disk.
	round_trips 5
	send_mebibytes "$MIB" 5
	tcp 65536 1
	each round_trip_instructions "$1" 64 200 2200 round_trips
	for size in "${SIZES[@]}"; do
		each mib_instructions "$1" "$size" 8 40 send_mebibytes "$size"
		each_tcp_mebibyte "$2" "$size"
	done
}

# The program counts for itself, so that pinning a GiB stays out of it.
measure_offsets() {
	local place instructions

	meet
	across build/bin/bench-offset >"$OUT" ||
		complain "bench-offset failed"
	while read -r place instructions; do
		figure "${place}_instructions" usb4_rdma 4096 "$instructions"
	done <"$OUT"
}

set_poll_us 0
measure_offsets
measure usb4_rdma tcp_on_tbv0
unload
switch_to_thunderbolt_net
measure soft_roce tcp_on_thunderbolt_net
