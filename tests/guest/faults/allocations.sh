# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Needs --kernel debug. On host 2, each allocation made from the module's code fails in turn.

FAULTS=/sys/kernel/debug
# Frames of the allocator, and of a helper or two, lie between it and our code.
STACK_DEPTH=10
# As verbs-test words it for a call that should work, and for one that should fail otherwise.
NO_MEMORY='Cannot allocate memory|gave ENOMEM|\) is 12, not '
declare -A allocations=([failslab]=0 [fail_page_alloc]=0)

# configure KIND NAME=VALUE...
configure() {
	local setting

	for setting in "${@:2}"; do
		echo "${setting#*=}" >"$FAULTS/$1/${setting%=*}"
	done
}

# The RDMA core drops a CQ's event if it has no memory for it, and tells nobody. The
# program then sleeps for good, whatever the driver does.
spare_completion_events() {
	local bounds

	mapfile -t bounds < <(grep -F '[ib_uverbs]' /proc/kallsyms | sort |
		grep -A 1 ' ib_uverbs_comp_handler\b' | cut -d ' ' -f 1)
	configure "$1" reject-start="0x${bounds[0]}" reject-end="0x${bounds[1]}"
}

# A reload puts the module where it was.
aim_at_module() {
	local size address

	read -r _ size _ _ _ address _ < <(grep "^$MODULE " /proc/modules)
	configure "$1" times=0 verbose=0 ignore-gfp-wait=N stacktrace-depth="$STACK_DEPTH" \
		require-start="$address" require-end="$(printf '%#x' $((address + size)))" probability=100
	[[ $1 == failslab ]] || configure "$1" min-order=0 ignore-gfp-highmem=N
	spare_completion_events "$1"
}

has_struck() {
	(($(<"$FAULTS/$1/times") == 0))
}

# arm KIND N: the kernel fails an allocation when its running count reaches a multiple of
# the interval. A task that was preempted in the check while another's allocation failed
# is still counted, so the count can be one past ours. That would make it miss the very
# next allocation, which therefore gets an interval of 1: that strikes without counting.
arm() {
	local interval=1

	if (($2 > 1)); then
		allocations[$1]=$((allocations[$1] + $2))
		interval=${allocations[$1]}
	fi
	configure "$1" interval="$interval" times=1
}

# sweep KIND COMMAND...: fails the nth allocation, for rising n, until COMMAND makes fewer.
sweep() {
	local kind=$1 nth=1 struck=0 haste=4

	[[ -z ${SOAK-} ]] || haste=1
	aim_at_module "$kind"
	while [[ -z $problem ]]; do
		arm "$kind" "$nth"
		"${@:2}"
		has_struck "$kind" || break
		struck=$((struck + 1))
		# Past the first few, the allocations are long runs of the same one.
		nth=$((nth + 1 + nth * haste / (${STRIDE:-8})))
	done
	# Let the last one strike too, so that the kernel's count is known again.
	until [[ $problem ]] || has_struck "$kind"; do
		"${@:2}"
	done
	configure "$kind" times=0
	echo "${*:2}: $struck failures by $kind" >>/tmp/struck
	((struck)) || complain "nothing was allocated"
}

load_again() {
	expect rmmod "$MODULE"
	expect modprobe "$MODULE"
}

# The load or a probe may fail; if not, the login has to get over its failure.
# The driver must also work without its file in debugfs, which labctl reads.
load_and_log_in() {
	[[ ! -d /sys/module/$MODULE ]] || expect rmmod "$MODULE"
	dmesg --clear
	if ! modprobe "$MODULE"; then
		expect modprobe "$MODULE"
	elif logged "probe with driver $MODULE failed with error -12"; then
		load_again
	elif [[ ! -e $SUMMARY ]]; then
		expect has_struck "$kind"
		expect ip link set tbv0 up
		eventually grep -q ACTIVE "$PORT_DIR/state"
		load_again
	else
		LAB_UP_SECONDS=$PATIENCE expect labctl up "$RAILS"
	fi
}

# A program must succeed, unless a failure struck while it ran and it was told so.
works_or_lacks_memory() {
	local armed=1 output

	! has_struck "$kind" || armed=
	output=$("$@" 2>&1) && return
	[[ $armed && $output =~ $NO_MEMORY ]] && has_struck "$kind" && return
	complain "'$*' failed: $output"
}

use_verbs() {
	works_or_lacks_memory verbs-traffic --loopback --qps 1 --size 8192 --operations 5 --patience 20
}

use_other_objects() {
	local name

	for name in "${OTHER_OBJECTS[@]}"; do
		works_or_lacks_memory verbs-test --loopback --patience 20 "$name"
	done
}

OTHER_OBJECTS=(srq.resize_keeps_receives cq.resize_keeps_entries windows.type_1 ud.ipv4_header)

fail_each() {
	on 2 sweep "$@"
	new_qps_work
}

# Fragmented memory has no large blocks.
no_large_blocks() {
	configure fail_page_alloc min-order=4 ignore-gfp-wait=N ignore-gfp-highmem=N verbose=0 \
		require-start=0 require-end=0xffffffffffffffff interval=1 probability=100 times=-1
	reload
	new_qps_work
	configure fail_page_alloc times=0
}

trial allocations.slab_in_load_and_login fail_each failslab load_and_log_in
STRIDE=1 trial allocations.pages_in_load_and_login fail_each fail_page_alloc load_and_log_in
trial allocations.slab_in_verbs leaks_nothing fail_each failslab use_verbs
STRIDE=2 trial allocations.pages_in_verbs leaks_nothing fail_each fail_page_alloc use_verbs
STRIDE=3 trial allocations.slab_in_other_objects leaks_nothing fail_each failslab use_other_objects
trial allocations.no_large_blocks no_large_blocks
[[ ! -e /tmp/struck ]] || cat /tmp/struck
