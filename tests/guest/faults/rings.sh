# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# A controller's rings: they are started once, shared with other drivers, and watched.

starts_no_ring() {
	local before

	before=$(labctl stats host1.ring_starts)
	"$@"
	expect_equal "host 1's ring starts" "$(labctl stats host1.ring_starts)" "$before"
}

replug() {
	local round modes=(stall drop)

	for round in $(rounds 1 20); do
		router set "unplugged_tx=${modes[round % 2]}"
		router unplug $((round / 2 % 2))
		await summary_is rails_up $((RAILS / 2))
		router plug $((round / 2 % 2))
		link_is_whole
	done
}

reload_the_peer() {
	for _ in $(rounds 1 10); do
		on 2 rmmod "$MODULE"
		! is_server || await summary_is rails_up 0
		on 2 modprobe "$MODULE"
		link_is_whole
	done
	new_qps_work
}

# thunderbolt-net would start a ring that we want back.
network_waits_for_the_peer() {
	on 2 rmmod "$MODULE"
	expect modprobe thunderbolt_net
	await test -e /sys/class/net/thunderbolt0
	if is_server; then
		expect not ip link set thunderbolt0 up
		expect logged 'all rings are kept for RDMA'
	fi
	meet
	stop_thunderbolt_net
	on 2 modprobe "$MODULE"
	new_qps_work
}

# The cure that the driver advises.
let_controllers_sleep() {
	move_all unplug
	await controllers_are suspended
	expect rings_are 0
	move_all plug
	new_qps_work
	expect controllers_are active
}

hung_controller_is_named() {
	router set host2.ring_restart=hangs
	on 2 rmmod "$MODULE"
	on 2 modprobe "$MODULE"
	if ! is_server; then
		await logged 'the controller is hung.*for a minute'
		gives 1 tbv doctor
		says 'controller is hung'
	fi
	meet
	expect summary_is rails_up 0
	let_controllers_sleep
}

rings_are_stopped_under_us() {
	on 1 labctl wipe
	! is_server || await logged 'stopped under us'
	link_is_whole
}

# The backup timer alone would carry the traffic, so the interrupts need a check.
stopped_rings_work_again() {
	beside_traffic rings_are_stopped_under_us
	no_wake_up_is_lost silent
}

find_stream() {
	stream=$(grep -lx stream /sys/bus/thunderbolt/devices/0-1.*/key | cut -d/ -f6)
	[[ $stream ]]
}

# On host 1 alone, so that its peer offers the same HopID for a rail.
stream_holds_a_hopid() {
	local streams=/sys/kernel/config/thunderbolt/stream stream

	meet
	expect rmmod "$MODULE"
	expect modprobe thunderbolt_stream
	await find_stream
	if is_server; then
		[[ -d $streams ]] || expect mount -t configfs none /sys/kernel/config
		expect mkdir -p "$streams/$stream/data"
		expect tee "$streams/$stream/data/in_hopid" <<<8
	fi
	reload
	new_qps_work
	if is_server; then
		expect_equal "the lines about it" "$(dmesg | grep -c 'holds the HopID')" 1
		expect rmdir "$streams/$stream"{/data,}
	fi
	expect rmmod thunderbolt_stream
	reload
}

trial rings.outlast_a_replug starts_no_ring beside_traffic replug
trial rings.outlast_a_reload_of_the_peer starts_no_ring reload_the_peer
long_trial rings.are_kept_from_thunderbolt_net starts_no_ring network_waits_for_the_peer
long_trial rings.hung_controller_is_named_and_sleep_cures_it hung_controller_is_named
long_trial rings.are_stopped_under_us stopped_rings_work_again
if modinfo thunderbolt_stream &>/dev/null; then
	long_trial rings.stream_holds_a_hopid stream_holds_a_hopid
elif is_long; then
	skip rings.stream_holds_a_hopid "this kernel has no USB4STREAM"
fi
