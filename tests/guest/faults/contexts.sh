# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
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
	grep -q dev_pm_qos_remove_request "$TRACING/trace"
}

# job_on CPU: of two. The link takes the other, and forbids deep sleep there alone.
job_on() {
	local other=$((1 - $1)) irq steered=0

	start_tracing power:dev_pm_qos_{add,remove}_request
	pair taskset -c "$1" ib_send_lat -e -F -n 300
	expect_equal "the receiver's CPU" "$(<"$FIRST_PEER/receiving_cpu")" "$other"
	expect_equal "the cores in the status" \
		"$(tbv status --json | jq -c '.peers[0].cores.receiving')" "$other"
	for irq in /proc/irq/*/thunderbolt; do
		[[ $(<"${irq%/*}/smp_affinity_list") != "$other" ]] || steered=$((steered + 1))
	done
	expect_at_least "the steered interrupts" "$steered" "$RAILS"
	await latency_is_released
	stop_tracing
	says "dev_pm_qos_add_request: device=cpu$other type=DEV_PM_QOS_RESUME_LATENCY new_value=10"
}

cores_avoid_the_program() {
	job_on 0
	job_on 1
}

# perftest gives the link more than one core can do. The other traffic checks its bytes.
helpers_share_copies() {
	router set rate=0
	start_traffic busy 2 --size $((1 << 20))
	pair ib_write_bw -F -s $((4 << 20)) -n 100
	expect thread_has_run tbv-copy/0 0
	advances busy
	stop_traffic busy
}

# Bulk both ways, which uses every core that it may.
isolated_cpu_is_left_alone() {
	local before

	before=$(network_passes 1)
	router set rate=0
	pair taskset 1 ib_write_bw -d "$DEVICE" -F --bidirectional -s $((1 << 20)) -n 50
	expect_equal "the network's softirqs on the isolated CPU" "$(network_passes 1)" "$before"
	expect_equal "the link's CPUs" "$(cat "$FIRST_PEER"/*_cpu* | xargs)" '0 0'
}

trial contexts.only_a_job_keeps_the_poller keeping_poll_limits only_a_job_keeps_the_poller
trial contexts.nothing_starves nothing_starves
# Each of these needs another machine, which another suite has.
if [[ $(</sys/devices/system/cpu/isolated) == 1 ]]; then
	trial contexts.isolated_cpu_is_left_alone isolated_cpu_is_left_alone
elif (($(nproc) == 2)); then
	trial contexts.cores_avoid_the_program cores_avoid_the_program
elif (($(nproc) > 2)); then
	trial contexts.helpers_share_copies helpers_share_copies
fi
