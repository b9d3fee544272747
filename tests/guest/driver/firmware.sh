# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# A cable with one tunnel, which goes to thunderbolt-net or to us. Host 1's
# controller has a firmware connection manager, and there is one cable.

network_first() {
	meet
	expect rmmod "$MODULE"
	start_thunderbolt_net 0
	expect ip address add "203.0.113.$LAB_HOST/24" dev thunderbolt0
	expect modprobe "$MODULE"
	! is_server || await logged 'thunderbolt-net has it'
	meet
	expect ping -q -c 2 -i 0.1 -w "$PATIENCE" "203.0.113.$((3 - LAB_HOST))"
	expect summary_is rails_up 0
	meet
	expect ip link set thunderbolt0 down
	link_is_whole
	expect_traffic
}

# Its disconnect would end our tunnel.
network_last() {
	stop_thunderbolt_net
	expect modprobe thunderbolt_net
	await test -e /sys/class/net/thunderbolt0
	if is_server; then
		gives 2 ip link set thunderbolt0 up
		says 'one tunnel'
	fi
	expect_traffic
	stop_thunderbolt_net
	expect_traffic
}

network_is_evicted() {
	meet
	expect rmmod "$MODULE"
	start_thunderbolt_net 0
	reload tbnet=block
	expect_traffic
	stop_thunderbolt_net
}

replug() {
	router unplug 0
	await summary_is rails_up 0
	router plug 0
	link_is_whole
}

has_one_rail() {
	expect_equal "the rails wanted" "$(cat /sys/bus/thunderbolt/devices/*/ibverbs/rails_wanted)" 1
	expect summary_is rails_up 1
}

trial firmware.has_one_rail has_one_rail
trial firmware.replug beside_traffic replug
trial firmware.network_is_evicted network_is_evicted
trial firmware.network_first network_first
trial firmware.network_last network_last
