# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2154 # traffic.sh has the array
# The peer unloads, sleeps, pauses or is killed.

# unload_round HOST...: the one that stays, if any, must hear of it on every QP.
unload_round() {
	local name names=(busy)

	(($# > 1)) || names=(idle busy)
	(($# > 1)) || start_traffic idle 2 --idle
	start_traffic busy 2
	advances busy
	meet
	[[ " $* " != *" $LAB_HOST "* ]] ||
		silently modprobe -C packaging/modprobe.conf -r thunderbolt-ibverbs
	expect test -d /sys/module/thunderbolt
	for name in "${names[@]}"; do
		if [[ -d /sys/module/$MODULE ]]; then
			fails_with_events "$name"
		else
			ends "$name" "$QPS_FAILED"
		fi
	done
	meet
	[[ -d /sys/module/$MODULE ]] || expect modprobe "$MODULE"
	link_is_whole
}

# Mostly both hosts at once, which makes twice the unloads.
unload_under_traffic() {
	local round delay

	for round in $(rounds 1 4 55); do
		# In half of the rounds, frames still arrive and complete while it unloads.
		delay=$((round % 4 < 2 ? 20000 : 0))
		# The goodbye crosses the same cable, so it is as late as they are.
		router set "delay_us=$delay" "control_delay_us=$delay"
		if ((round < 2 || round % 8 == 4 || round % 8 == 7)); then
			unload_round $((2 - round % 2))
		else
			unload_round 1 2
		fi
	done
	new_qps_work
}

# Each host hears a different cable first, and they compete for an odd number of rings.
returns_crosswise() {
	router set host1.cable0.control_delay_us=400000 host2.cable1.control_delay_us=360000
	on 2 rmmod "$MODULE"
	on 2 modprobe "$MODULE"
	link_is_whole
}

# A round kills a process on each host.
kill_in_mid_transfer() {
	meet
	expect across verbs-test --seed "${SEED:-1}" --patience "$PATIENCE" \
		--rounds "$(rounds 10 40 500 | wc -l)" 'kills.*'
}

partner_is_killed() {
	start_traffic busy 2
	advances busy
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
	on 2 signal_traffic busy STOP
	sleep 2
	on 2 signal_traffic busy CONT
	set_qp_timeout 30000
}

# The lab's own Ethernet is kept busy, since it too has to outlast the sleep.
host_sleeps() {
	local round pinger other=198.51.100.$((3 - LAB_HOST))

	ping -q -i 0.01 "$other" &>/dev/null &
	pinger=$!
	for round in $(rounds 1 2 6); do
		on $((2 - round % 2)) labctl suspend 1
		link_is_whole
		advances busy
	done
	kill "$pinger"
	expect ping -q -c 1 -w "$PATIENCE" "$other"
	! is_server || expect logged "has 0 rails left, as a host sleeps"
}

trial peers.unload_under_traffic leaks_nothing unload_under_traffic
if ((RAILS % 2)); then
	trial peers.returns_crosswise returns_crosswise
else
	skip peers.returns_crosswise "it needs an odd number of rails, as the suite intel-rails has"
fi
trial peers.killed_in_mid_transfer leaks_nothing kill_in_mid_transfer
trial peers.partner_is_killed leaks_nothing partner_is_killed
trial peers.partner_pauses beside_traffic partner_pauses
trial peers.host_sleeps beside_traffic host_sleeps
