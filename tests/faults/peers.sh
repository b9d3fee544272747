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

# Five pairs a round, so ten processes.
kill_in_mid_transfer() {
	local round name

	for round in $(rounds 1 100); do
		for name in {a..e}; do
			launch "$name" 2
		done
		for name in {a..e}; do
			is_connected "$name"
			await has_ended_or "${traffic[$name]}" file_above "/tmp/$name.progress" 0
		done
		meet
		for name in {a..e}; do
			kill -KILL "${traffic[$name]}"
		done
		# One may have noticed its partner's death first.
		for name in {a..e}; do
			wait "${traffic[$name]}"
			[[ $? == @(137|"$QPS_FAILED") ]] || complain "$(<"/tmp/$name.output")"
			unset "traffic[$name]"
		done
	done
	new_qps_work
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
}

trial peers.unload_under_traffic leaks_nothing unload_under_traffic
trial peers.killed_in_mid_transfer leaks_nothing kill_in_mid_transfer
trial peers.partner_is_killed leaks_nothing partner_is_killed
trial peers.partner_pauses beside_traffic partner_pauses
trial peers.host_sleeps beside_traffic host_sleeps
