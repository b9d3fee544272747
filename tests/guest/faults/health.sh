# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Rails that half work, and requests that are given up while nothing gets through.

# makes_the_driver_count COUNTER SETTING...
makes_the_driver_count() {
	local before

	before=$(driver_count "$1")
	router set "${@:2}"
	await driver_count_above "$1" "$before"
}

# Statuses are short, so the rails go on answering.
only_data_is_lost() {
	start_traffic busy 2
	start_traffic idle 2 --idle
	set_qp_timeout 2000
	router set longest=512
	fails_with_events busy
	fails_with_events idle
	meet
	router set longest=4096
	set_qp_timeout 30000
	new_qps_work
}

outage_tests() {
	meet
	expect across verbs-test --patience "$PATIENCE" 'outage.*'
	link_is_whole
}

trial health.headers_are_damaged beside_traffic makes_the_driver_count drop_damaged corrupt=0.1
trial health.a_lossy_rail_rests beside_traffic makes_the_driver_count rail_rests cable0.rail0.loss=0.7
trial health.only_data_is_lost only_data_is_lost
trial health.requests_end_with_their_qp outage_tests
