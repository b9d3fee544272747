# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Cables are pulled and rails stop.

pull_one() {
	local round cable modes=(stall drop)

	router set ring_restart=report
	for round in $(rounds 1 4 50); do
		cable=$((round % 2))
		router set "unplugged_tx=${modes[round / 2 % 2]}"
		router unplug "$cable"
		await summary_is rails_up $((RAILS / 2))
		advances busy
		router plug "$cable"
		link_is_whole
		carry_data "host$LAB_HOST.cable$cable".rail{0,1}
	done
	expect logged "lost a rail"
}

stop_one_rail() {
	local round cable rail

	router set ring_restart=report
	for round in $(rounds 1 4 50); do
		cable=$((round / 2 % 2))
		rail=host$((1 + round % 2)).cable$cable.rail$((round / 4 % 2))
		router set "$rail.tx_stall=1"
		[[ $rail != host$LAB_HOST.* ]] || await summary_is rails_up $((RAILS - 1))
		advances busy
		router unplug "$cable"
		router set "$rail.tx_stall=0"
		router plug "$cable"
		link_is_whole
		carry_data "$rail"
	done
	expect logged "lost a rail"
}

pull_all_briefly() {
	move_all unplug
	await summary_is rails_up 0
	await logged "cannot be reached"
	move_all plug
	link_is_whole
}

# outage_is_fatal BEGIN END
outage_is_fatal() {
	start_traffic busy 2
	start_traffic idle 2 --idle
	set_qp_timeout 1000
	$1
	fails_with_events busy
	fails_with_events idle
	expect logged "its QPs have failed"
	set_qp_timeout 30000
	$2
	new_qps_work
}

# The drivers are still busy with one event when the next comes.
flap() {
	local round

	for round in $(rounds 3 4 20); do
		on 1 labctl batch <<<$'unplug 0\nplug 0'
		sleep "$((round % 4)).$((round * 3 % 10))"
	done
	link_is_whole
	carry_data "host$LAB_HOST".cable0.rail{0,1}
}

qps_come_and_go() {
	local before round

	before=$(labctl stats ring_starts path_teardowns)
	for round in $(rounds 1 2 10); do
		launch fresh 2 --operations 10
		ends fresh 0
	done
	expect_equal "ring starts and path teardowns" \
		"$(labctl stats ring_starts path_teardowns)" "$before"
}

trial cables.one_of_two_is_pulled beside_traffic pull_one
trial cables.one_rail_stops_for_good beside_traffic stop_one_rail
trial cables.all_return_in_time beside_traffic pull_all_briefly
trial cables.all_stay_out leaks_nothing outage_is_fatal "move_all unplug" "move_all plug"
trial cables.all_go_silent outage_is_fatal "router set loss=1" "router set loss=0"
long_trial cables.one_flaps beside_traffic flap
trial cables.qps_cause_no_teardown qps_come_and_go
