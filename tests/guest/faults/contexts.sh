# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2154 # traffic.sh has the array
# When and where a link's work runs, and what that costs the rest of its host.

POLLER=tbv-poll/0

# network_passes CPU: how often the network's softirq has run there.
network_passes() {
	awk -v cpu="$1" '$1 == "NET_RX:" { print $(cpu + 2) }' /proc/softirqs
}

# The program sleeps between messages, so that even one CPU has time to spare.
only_a_job_keeps_the_poller() {
	local before

	set_parameter poll_max_us 1000000
	await thread_sleeps "$POLLER"
	before=$(thread_ms "$POLLER")
	on 1 ping -q -c 10 -i 0.1 192.0.2.2
	expect not thread_has_run "$POLLER" $((before + 300))

	pair ib_send_lat -e -F -n 50
	await thread_has_run "$POLLER" $((before + 300))
	await thread_sleeps "$POLLER"

	set_parameter poll_us 0
	start_tracing tbv_polling
	pair ib_send_lat -e -F -n 50
	stop_tracing
	never_says 'tbv_polling: peer=0 starts'
}

nothing_starves() {
	local cpu spinners=()

	for ((cpu = 0; cpu < $(nproc); cpu++)); do
		taskset -c "$cpu" sh -c 'while :; do :; done' &
		spinners+=($!)
	done
	launch fresh 2 --operations 100
	ends fresh 0
	kill "${spinners[@]}"
}

latency_is_released() {
	awk '/dev_pm_qos_add_request/ { held++ } /dev_pm_qos_remove_request/ { held-- }
		END { exit held != 0 }' "$TRACING/trace"
}

set_interrupts() {
	local irq

	for irq in /proc/irq/*/thunderbolt; do
		echo "$1" >"${irq%/*}/smp_affinity_list"
	done
}

# interrupts_on CPUS: how many have just that affinity.
interrupts_on() {
	local irq count=0

	for irq in /proc/irq/*/thunderbolt; do
		[[ $(<"${irq%/*}/smp_affinity_list") != "$1" ]] || count=$((count + 1))
	done
	echo "$count"
}

all_interrupts_are_on() {
	local all=(/proc/irq/*/thunderbolt)

	(($(interrupts_on "$1") == ${#all[@]}))
}

rails_are_steered_to() {
	(($(interrupts_on "$1") >= RAILS))
}

poller_may_use() {
	grep -qx "Cpus_allowed_list:.$1" "/proc/$(pgrep -x "$POLLER")/status"
}

cpu_is() {
	[[ $(<"$FIRST_PEER/$1_cpu") == "$2" ]]
}

# start_job CPU [AFFINITY]: the interrupts and the poller get the AFFINITY first, or all CPUs.
# It goes on until stop_job. The lab's slow exchanges count as one job.
# This shell joins it, so that its own commands crowd no other core.
start_job() {
	local affinity=${2:-0-$(($(nproc --all) - 1))}

	await summary_is links_with_job 0
	set_interrupts "$affinity"
	expect taskset -pc "$affinity" "$(pgrep -x "$POLLER")"
	set_parameter poll_max_us 1000000
	start_tracing power:dev_pm_qos_{add,remove}_request
	expect taskset -pc "$1" $$
	start_traffic job 2 --size 1024
}

# Leaves the trace in $OUT.
stop_job() {
	stop_traffic job
	expect taskset -pc "0-$(($(nproc --all) - 1))" $$
	await summary_is links_with_job 0
	expect latency_is_released
	stop_tracing
}

# job_on CPU: of two. The link takes the other, forbids deep sleep there, and gives all back.
job_on() {
	local other=$((1 - $1))

	start_job "$1"
	await rails_are_steered_to "$other"
	await poller_may_use "$other"
	expect cpu_is receiving "$other"
	expect_equal "the cores in the status" \
		"$(tbv status --json | jq -c '.peers[0].cores.receiving')" "$other"
	stop_job
	says "dev_pm_qos_add_request: device=cpu$other type=DEV_PM_QOS_RESUME_LATENCY new_value=10"
	expect all_interrupts_are_on 0-1
	expect poller_may_use 0-1
}

cores_avoid_the_program() {
	job_on 0
	job_on 1
}

no_polling_changes_nothing() {
	set_parameter poll_us 0
	start_job 0
	await cpu_is receiving 1
	expect taskset -apc 1 "${traffic[job]}"
	await cpu_is receiving 0
	expect all_interrupts_are_on 0-1
	stop_job
	never_says dev_pm_qos_add_request
}

# The link would rather have CPU 1 for both.
pinning_stands() {
	start_job 0 0
	await grep -q dev_pm_qos_add_request "$TRACING/trace"
	expect poller_may_use 0
	expect taskset -pc 0-1 "$(pgrep -x "$POLLER")"
	await cpu_is receiving 1
	advances job
	expect all_interrupts_are_on 0
	stop_job
	expect all_interrupts_are_on 0
	set_interrupts 0-1
}

# As irqbalance would. A review has passed when the link follows its program elsewhere.
change_during_a_job_stands() {
	start_job 0
	await rails_are_steered_to 1
	set_interrupts "$1"
	expect taskset -apc 1 "${traffic[job]}"
	expect taskset -pc 1 $$
	await cpu_is receiving 0
	await poller_may_use 0
	expect all_interrupts_are_on "$1"
	stop_job
	expect all_interrupts_are_on "$1"
	set_interrupts 0-1
}

rail_that_leaves_is_given_back() {
	start_job 0
	await rails_are_steered_to 1
	router unplug 1
	await summary_is rails_up $((RAILS / 2))
	stop_job
	expect all_interrupts_are_on 0-1
	router plug 1
	link_is_whole
}

roles_have_a_core_each() {
	[[ $(sort "$FIRST_PEER"/*_cpu | xargs) == '1 2' ]]
}

# With three CPUs, the program and the link's two roles need all of them.
busy_core_is_used_again() {
	local busy spinner

	start_job 0
	if is_server; then
		await poller_may_use '[12]'
		await roles_have_a_core_each
		busy=$(<"$FIRST_PEER/receiving_cpu")
		taskset -c "$busy" sh -c 'while :; do :; done' &
		spinner=$!
		await cpu_is receiving $((3 - busy))
		await cpu_is sending $((3 - busy))
		kill "$spinner"
		await roles_have_a_core_each
	fi
	stop_job
}

# Bulk both ways, which uses every core that it may.
isolated_cpu_is_left_alone() {
	local before

	before=$(network_passes 1)
	router set rate=0
	pair taskset 1 ib_write_bw -d "$DEVICE" -F --bidirectional -s $((1 << 20)) -n 50
	expect_equal "the network's softirqs on the isolated CPU" "$(network_passes 1)" "$before"
	expect_equal "the link's CPUs" "$(cat "$FIRST_PEER"/*_cpu | xargs)" '0 0'
}

# trial_with CPUS NAME COMMAND...: the suites differ in the CPUs that they give a guest.
trial_with() {
	local cpus

	cpus="$(nproc) CPUs"
	[[ $(</sys/devices/system/cpu/isolated) != 1 ]] || cpus='CPU 1 isolated'
	if [[ $cpus == "$1" ]]; then
		trial "contexts.$2" keeping_poll_limits "${@:3}"
	else
		skip "contexts.$2" "it needs a guest with $1"
	fi
}

trial contexts.only_a_job_keeps_the_poller keeping_poll_limits only_a_job_keeps_the_poller
trial contexts.nothing_starves nothing_starves
trial_with 'CPU 1 isolated' isolated_cpu_is_left_alone isolated_cpu_is_left_alone
trial_with '2 CPUs' cores_avoid_the_program cores_avoid_the_program
trial_with '2 CPUs' no_polling_changes_nothing no_polling_changes_nothing
trial_with '2 CPUs' pinning_stands pinning_stands
trial_with '2 CPUs' narrowing_during_a_job_stands change_during_a_job_stands 0
trial_with '2 CPUs' widening_during_a_job_stands change_during_a_job_stands 0-1
trial_with '2 CPUs' rail_that_leaves_is_given_back rail_that_leaves_is_given_back
trial_with '3 CPUs' busy_core_is_used_again busy_core_is_used_again
