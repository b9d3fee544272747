# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# A GiB of log in 32 MiB of address space. Sanitizers need far more.

confined() {
	prlimit --as=$((${MIB:-32} << 20)) tbv log --json
}

# Only the last line tells of TCP.
many_lines() {
	gives 1 confined < <(yes "$(<tests/cli/logs/rdma.log)" | head -c 1G && echo && cat tests/cli/logs/tcp.log)
	holds '.verdict == "mixed" and (.tables | length) == 64'
}

one_line() {
	gives 1 confined < <(yes | tr -d '\n' | head -c 1G && echo -n ' ' && cat tests/cli/logs/tcp.log)
	holds '.verdict == "tcp"'
}

# The report on the most hosts that are kept apart needs room of its own.
many_hosts() {
	MIB=64 gives 1 confined < <(seq -f 'n%.0f:1:2 [0] NCCL INFO Using network IB' 1000000)
	holds '.hosts | length == 8193 and last.host == "(others)"'
}

# Memory runs out while the report is made, or while it is turned into text.
lack_of_memory_is_named() {
	local size output

	for size in {24..56}; do
		output=$(seq -f 'n%.0f:1:2 [0] NCCL INFO Using network IB' 9000 | MIB=$size confined 2>&1)
		[[ $output == 'tbv: out of memory' ]] ||
			jq -en 'input.hosts | length == 8193' <<<"$output" >/dev/null ||
			complain "in $size MiB it gave neither the report nor the cause"
	done
}

check cli.log.gib_of_lines many_lines
check cli.log.gib_in_one_line one_line
check cli.log.million_hosts many_hosts
check cli.log.lack_of_memory_is_named lack_of_memory_is_named
