# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2154 # traffic.sh has the array
# The peer unloads, sleeps, pauses or is killed.

unload_under_traffic() {
	local round

	for round in $(rounds 1 100); do
		# In half of the rounds, frames still arrive and complete while it unloads.
		router set "delay_us=$((round / 2 % 2 * 20000))"
		start_traffic busy 2
		start_traffic idle 2 --idle
		advances busy
		on $((2 - round % 2)) rmmod "$MODULE"
		if [[ -d /sys/module/$MODULE ]]; then
			fails_with_events busy
			fails_with_events idle
		else
			ends busy "$QPS_FAILED"
			ends idle "$QPS_FAILED"
			expect modprobe "$MODULE"
		fi
		link_is_whole
	done
	new_qps_work
}

# A round kills a process on each host.
kill_in_mid_transfer() {
	meet
	expect across verbs-test --seed "${SEED:-1}" --patience "$PATIENCE" \
		--rounds "$(rounds 10 500 | wc -l)" 'kills.*'
}

partner_is_killed() {
	start_traffic busy 2
	meet
	if is_server; then
		ends busy "$QPS_FAILED"
	else
		kill -KILL "${traffic[busy]}"
		ends busy 137
	fi
}

# For longer than a silent host would be waited for.
partner_pauses() {
	set_qp_timeout 1000
	on 2 kill -STOP "${traffic[busy]}"
	sleep 2
	on 2 kill -CONT "${traffic[busy]}"
	set_qp_timeout 30000
}

host_sleeps() {
	local round

	for round in $(rounds 1 6); do
		on $((2 - round % 2)) labctl suspend 1
		link_is_whole
		advances busy
	done
	! is_server || expect logged "has 0 rails left, as a host sleeps"
}

trial peers.unload_under_traffic leaks_nothing unload_under_traffic
trial peers.killed_in_mid_transfer leaks_nothing kill_in_mid_transfer
trial peers.partner_is_killed leaks_nothing partner_is_killed
trial peers.partner_pauses beside_traffic partner_pauses
trial peers.host_sleeps beside_traffic host_sleeps
