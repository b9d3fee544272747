#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Proves the router model with nothing of ours loaded: Debian's thunderbolt.ko
# and thunderbolt-net over one cable.
# shellcheck disable=SC2317 # called through run_test
# shellcheck source=tests/faults/steps.sh
. tests/faults/steps.sh

peer=203.0.113.$((3 - LAB_HOST))
net=/sys/class/net/thunderbolt0

answers() {
	ping -qc 1 -W 1 "$@" "$peer" >/dev/null
}

connect() {
	await 60 "network service" test -e $net
	ip address replace "203.0.113.$LAB_HOST/24" dev thunderbolt0
	ip link set thunderbolt0 up
	await 60 "answer to ping" answers
	together
}

has_value() {
	[[ $(<"$1") == "$2" ]]
}

above() {
	(($(<"$1") > $2))
}

link_is_bonded() {
	expect "two lanes" has_value /sys/bus/thunderbolt/devices/0-1/rx_lanes 2
	expect "20 Gb/s" has_value /sys/bus/thunderbolt/devices/0-1/rx_speed "20.0 Gb/s"
}

listening() {
	[[ $(ss -Hltn sport = 5201) ]]
}

send_megabytes() {
	if ((LAB_HOST == 2)); then
		iperf3 -s -1 >/dev/null &
		await 20 "iperf3 server" listening
	fi
	on 1 iperf3 -c "$peer" -n "$1M" -w 64K --logfile /tmp/iperf3.log
	wait
}

carries_tcp() {
	send_megabytes 8
	expect "the router to count the bytes" counter_above host1.cable0.rail0.bytes 7000000
}

# Only the bound is checked: a slow machine may stay far below it.
rate_is_capped() {
	local bytes started=${EPOCHREALTIME/./}

	on 1 labctl set rate=8M
	bytes=$(labctl stats host1.bytes)
	send_megabytes 2
	bytes=$(($(labctl stats host1.bytes) - bytes))
	expect "at most a byte a microsecond" test "$bytes" -le $((${EPOCHREALTIME/./} - started))
}

frames_are_lost() {
	on 1 labctl set loss=1
	expect "silence" not answers
	expect "a count of lost frames" counter_above lost 0
}

damage_is_flagged() {
	on 1 labctl set crc=1
	expect "silence" not answers
	await 10 "CRC error" above $net/statistics/rx_crc_errors 0
}

frames_can_be_replayed() {
	local frame packets

	on 1 labctl set capture=1
	expect "an answer" answers
	frame=$(labctl captured 0 0 | tail -n 1)
	packets=$(<$net/statistics/rx_packets)
	together
	labctl inject 0 0 "$frame" 100
	await 10 "arrival of the copies" above $net/statistics/rx_packets $((packets + 99))
}

refuses() {
	local message

	! message=$(labctl "${@:2}" 2>&1) && [[ $message == *"$1"* ]] ||
		fail "labctl ${*:2} said '$message'"
}

mistakes_are_named() {
	refuses "the keys are" set colour=red
	refuses "0 to 1" set loss=2
	refuses "names none that exists" set cable7.loss=0
	refuses "power-on" set host=intel
	refuses "not a cable" unplug 1
	refuses "in hex" inject 0 0 xyz
	refuses "no counter" stats colour
}

replug() {
	on 1 labctl unplug 0
	await 30 "removal of the peer" test ! -e /sys/bus/thunderbolt/devices/0-1
	on 1 labctl plug 0
	connect
}

suspend_and_resume() {
	on 2 labctl suspend 2
	((LAB_HOST == 1)) || expect "a suspend" above /sys/power/suspend_stats/success 0
	connect
}

crash_and_return() {
	together
	((LAB_HOST == 1)) || labctl crash
	await 30 "removal of the peer" test ! -e /sys/bus/thunderbolt/devices/0-1
	connect
}

modprobe thunderbolt_net
if ((LAB_BOOT > 1)); then
	run_test "a crashed host returns" connect
	finish
fi

connect
report "thunderbolt-net pings"
run_test "lanes bond" link_is_bonded
run_test "thunderbolt-net carries TCP" carries_tcp
run_test "rate caps a rail" rate_is_capped
run_test "loss drops frames" frames_are_lost
run_test "crc flags frames" damage_is_flagged
run_test "captured frames can be injected" frames_can_be_replayed
run_test "labctl names mistakes" mistakes_are_named
if [[ ${1-} == long ]]; then
	run_test "a replugged cable returns" replug
	run_test "a suspended host returns" suspend_and_resume
	run_test "a crashed host returns" crash_and_return
fi
finish
