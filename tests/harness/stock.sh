#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Proves the router model with nothing of ours loaded: Debian's thunderbolt.ko
# and thunderbolt-net over one cable.
#
# The stock drivers never reset the host interface, so on AMD their ring hangs
# at the first replug. The long tests need ring_restart=works there.
# shellcheck disable=SC2317 # called through trial
. tests/lib/lib.sh

peer=203.0.113.$((3 - LAB_HOST))
net=/sys/class/net/thunderbolt0

answers() {
	ping -qc 1 -W 1 "$@" "$peer" >/dev/null
}

set_interface_up() {
	eventually test -e "$net"
	ip address replace "203.0.113.$LAB_HOST/24" dev thunderbolt0
	ip link set thunderbolt0 up
}

connect() {
	set_interface_up
	eventually answers
	meet
}

link_is_bonded() {
	expect_equal lanes "$(</sys/bus/thunderbolt/devices/0-1/rx_lanes)" 2
	expect_equal speed "$(</sys/bus/thunderbolt/devices/0-1/rx_speed)" "20.0 Gb/s"
}

send_megabytes() {
	if ((LAB_HOST == 2)); then
		iperf3 -s -1 >/dev/null &
		eventually listens_on 5201
	fi
	on 1 iperf3 -c "$peer" -n "$1M" -w 64K --logfile /tmp/iperf3.log
	wait
}

carries_tcp() {
	send_megabytes 8
	expect counter_above host1.cable0.rail0.bytes 7000000
}

# Only the bound is checked: a slow machine may stay far below it.
rate_is_capped() {
	local bytes started=${EPOCHREALTIME/./}

	router set rate=8M
	bytes=$(labctl stats host1.bytes)
	send_megabytes 2
	bytes=$(($(labctl stats host1.bytes) - bytes))
	expect test "$bytes" -le $((${EPOCHREALTIME/./} - started))
}

frames_are_lost() {
	router set loss=1
	expect not answers
	expect counter_above lost 0
}

damage_is_flagged() {
	router set crc=1
	expect not answers
	eventually file_above "$net/statistics/rx_crc_errors" 0
}

frames_can_be_replayed() {
	local frame packets

	router set capture=1
	expect answers
	frame=$(labctl captured "host$LAB_HOST.cable0.rail0" | tail -n 1)
	packets=$(<"$net/statistics/rx_packets")
	meet
	labctl inject "host$LAB_HOST.cable0.rail0" "$frame" 100
	eventually file_above "$net/statistics/rx_packets" $((packets + 99))
}

plug_back() {
	eventually test ! -e /sys/bus/thunderbolt/devices/0-1
	router plug 0
}

pings_the_cable_out() {
	answers -s 3000
	is_unplugged 0
}

pull_waits_for_its_bytes() {
	local bytes

	bytes=$(labctl stats bytes)
	router unplug 0 20000
	eventually pings_the_cable_out
	bytes=$(($(labctl stats bytes) - bytes))
	expect test 20000 -le "$bytes" -a "$bytes" -lt 30000
	plug_back
	connect
}

refuses() {
	local message

	if message=$(labctl "${@:2}" 2>&1) || [[ $message != *"$1"* ]]; then
		complain "labctl ${*:2} said '$message'"
	fi
}

mistakes_are_named() {
	refuses "the keys are" set colour=red
	refuses "0 to 1" set loss=2
	refuses "names none that exists" set cable7.loss=0
	refuses "power-on" set host=intel
	refuses "not a cable" unplug 1
	refuses "not a byte count" unplug 0 soon
	refuses "in hex" inject host1.cable0.rail0 xyz
	refuses "of a sender" captured host3.cable0.control
	refuses "no counter" stats colour
}

replug() {
	router unplug 0
	plug_back
	connect
}

# Host 2 still hears host 1, and stays mute until it has restarted.
restarted_ring_hangs() {
	local bytes

	router set host2.ring_restart=by_host
	router unplug 0
	plug_back
	bytes=$(labctl stats host2.cable0.rail0.bytes)
	meet
	set_interface_up
	eventually has_carrier thunderbolt0
	meet
	expect not answers
	on 2 eventually file_above "$net/statistics/rx_packets" 0
	expect_equal "bytes from host 2" "$(labctl stats host2.cable0.rail0.bytes)" "$bytes"
}

suspend_and_resume() {
	on 2 labctl suspend 2
	((LAB_HOST == 1)) || expect file_above /sys/power/suspend_stats/success 0
	connect
}

# The enable bit is the lowest of the capability's flags, at 0x42.
set_msi() {
	printf '%b' "\\x8$1" | dd of="$(realpath /sys/bus/thunderbolt/devices/domain0/..)/config" \
		bs=1 seek=$((0x42)) conv=notrunc status=none
}

# Resuming turns MSI off and on, at times with a message on its way.
interrupt_outlasts_msi_off() {
	on 2 set_msi 0
	on 2 not answers
	on 2 set_msi 1
	eventually answers
}

crash_and_return() {
	restart_host_2 crash
	eventually test ! -e /sys/bus/thunderbolt/devices/0-1
	connect
}

modprobe thunderbolt_net
if ((LAB_BOOT > 1)); then
	trial "a crashed host returns" connect
	finish
fi

always check "thunderbolt-net pings" connect
trial "lanes bond" link_is_bonded
trial "thunderbolt-net carries TCP" carries_tcp
trial "rate caps a rail" rate_is_capped
trial "loss drops frames" frames_are_lost
trial "crc flags frames" damage_is_flagged
trial "captured frames can be injected" frames_can_be_replayed
trial "labctl names mistakes" mistakes_are_named
[[ ${2-} != msi ]] || trial "an interrupt outlasts MSI going off" interrupt_outlasts_msi_off
if [[ ${1-} == long ]]; then
	trial "a replugged cable returns" replug
	trial "a pull waits for its bytes" pull_waits_for_its_bytes
	trial "a suspended host returns" suspend_and_resume
	[[ ${2-} != amd ]] || trial "a restarted ring hangs" restarted_ring_hangs
	trial "a crashed host returns" crash_and_return
fi
finish
