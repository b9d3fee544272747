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

outage_tests() {
	meet
	expect across verbs-test --patience "$PATIENCE" 'outage.*'
	link_is_whole
}

trial health.headers_are_damaged beside_traffic makes_the_driver_count drop_damaged corrupt=0.1
trial health.a_lossy_rail_rests beside_traffic makes_the_driver_count rail_rests cable0.rail0.loss=0.7
trial health.requests_end_with_their_qp outage_tests
