# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2034,SC2154 # the library shares these variables
# Relaying in a ring of four. Hosts 1 and 3 share no cable, nor do 2 and 4.

keep_only_rxe
RAILS=4
QPS=1
DRIVER_DIR=/sys/devices/platform/$MODULE

# peer_has HOST FILE VALUE
peer_has() {
	local dir

	for dir in "$DRIVER_DIR"/peers/*; do
		[[ $(<"$dir/name") != "host$1" || $(<"$dir/$2") != "$3" ]] || return 0
	done
	return 1
}

# Each host of the map as HOPS:NEIGHBOURS, the second a count.
map_is() {
	[[ $(awk '{ print $2 ":" NF - 2 }' "$DRIVER_DIR/topology" | sort | xargs) == "$1" ]]
}

# The host that pairing 1, 2 or 3 gives this one. Pairing 2 is across.
partner() {
	echo $((((LAB_HOST - 1) ^ $1) + 1))
}

ring_is_whole() {
	link_is_whole
	await map_is "0:2 1:2 1:2 2:2"
	await peer_has "$(partner 2)" detours_up 2
	await peer_has "$(partner 1)" detours_up 0
	await peer_has "$(partner 3)" detours_up 0
	await summary_is peers_up 3
	meet
}

# every_pair COMMAND...: it finds the other host in $other.
every_pair() {
	local pairing other

	for pairing in 1 2 3; do
		other=$(partner "$pairing")
		meet
		"$@"
	done
}

pings() {
	expect ping -I tbv0 -c 1 -w 30 -M "do" -s 8972 "192.0.2.$other"
	expect ping -I tbv0 -c 1 -w 30 "2001:db8::$other"
}

verbs() {
	if ((LAB_HOST < other)); then
		expect "$1" --listen "198.51.100.$LAB_HOST" "${@:2}"
	else
		expect "$1" --connect "198.51.100.$other" "${@:2}"
	fi
}

cm_ping() {
	if ((LAB_HOST < other)); then
		serve cm_listens rping -s -a "192.0.2.$LAB_HOST" -V -S 20000 -C 3
	else
		call rping -c -a "192.0.2.$other" -V -S 20000 -C 3
	fi
}

# Each host is one of the two relays between its neighbours.
both_ways_carry_data() {
	local before other

	before=$(driver_count frames_relayed)
	other=$(partner 2)
	meet
	verbs verbs-traffic --operations 60
	meet
	expect_at_least "the frames relayed" $(($(driver_count frames_relayed) - before)) 100
}

echoes_received() {
	awk '$1 == "Icmp:" && !column { for (i = 2; i <= NF; i++) if ($i == "InEchos") column = i; next }
		$1 == "Icmp:" { print $column }' /proc/net/snmp
}

has_echoes() {
	(($(echoes_received) >= $1))
}

# A host hears its own broadcast too. Nobody answers one, so ping fails.
broadcast_arrives_once() {
	local before

	before=$(echoes_received)
	meet
	ping -b -c 1 -W 0.01 192.0.2.255
	await has_echoes $((before + 4))
	meet
	expect_equal "the broadcasts received" $(($(echoes_received) - before)) 4
}

# One pair only, since a group reaches every host.
multicast_across() {
	local other

	other=$(partner 2)
	meet
	((LAB_HOST % 2 == 0)) || verbs verbs-test multicast.ipv4
}

# start_slow_traffic LOWER-HIGHER...: the cap leaves the guests some CPU time.
start_slow_traffic() {
	local name

	router set rate=1M
	for name; do
		launch_between "$name" "${name%-*}" "${name#*-}" "190${name/-/}" --size 8192
	done
	for name; do
		is_connected "$name"
	done
	meet
}

all_advance() {
	local name

	for name in "${!traffic[@]}"; do
		advances "$name"
	done
	meet
}

stop_all() {
	local name

	for name in "${!traffic[@]}"; do
		[[ $name != "$LAB_HOST"-* ]] || kill "${traffic[$name]}"
	done
	for name in "${!traffic[@]}"; do
		ends "$name" 0
	done
}

# cut_under_traffic CABLE: its own two hosts and both opposite pairs are busy.
cut_under_traffic() {
	local a b

	read -r _ a b _ < <(labctl cables | grep "^$1 ")
	start_slow_traffic 1-3 2-4 "$a-$b"
	router unplug "$1"
	if ((LAB_HOST == a || LAB_HOST == b)); then
		await map_is "0:1 1:2 2:2 3:1"
		await peer_has $((a + b - LAB_HOST)) detours_up 1
	fi
	meet
	all_advance
	router plug "$1"
	ring_is_whole
	all_advance
	stop_all
}

# Hosts 1 and 3 lose one of their two ways, and host 4 a peer that it has no cable to.
start_around_host_2() {
	start_slow_traffic 1-2 1-3 2-4 3-4
}

only_host_2s_qps_fail() {
	fails_with_events 1-2
	fails_with_events 2-4
	all_advance
	stop_all
}

new_qps_work_everywhere() {
	router reset
	ring_is_whole
	every_pair verbs verbs-traffic --operations 10 --size 16384
}

# With no timeout to fall back on, only the goodbye can fail host 4's QPs.
host_unloads() {
	set_qp_timeout 0
	start_around_host_2
	router set rate=4M
	on 2 rmmod "$MODULE"
	only_host_2s_qps_fail
	((LAB_HOST != 2)) || expect modprobe "$MODULE"
	set_qp_timeout 30000
	new_qps_work_everywhere
}

relaying_is_off_on_host_2() {
	on 2 labctl load relay=0
	case $LAB_HOST in
	1 | 3)
		await map_is "0:2 1:0 1:2 2:2"
		await peer_has "$(partner 2)" detours_up 1
		;;
	2) await summary_is peers_up 2 ;;
	4) await peer_has 2 state unused ;;
	esac
	meet
	((LAB_HOST != 1)) || expect ping -c 1 -w 30 192.0.2.3
	((LAB_HOST != 1)) || expect ping -c 1 -w 30 192.0.2.2
	meet
	((LAB_HOST != 2)) || expect summary_is frames_relayed 0
	on 2 labctl load
	ring_is_whole
}

# Host 2 runs this file again, and joins in where it left.
host_crashes() {
	if ((LAB_BOOT == 1)); then
		start_around_host_2
		restart_host_2 crash
	fi
	only_host_2s_qps_fail
	new_qps_work_everywhere
}

if ((LAB_BOOT == 1)); then
	trial ring.map ring_is_whole
	trial ring.ping every_pair pings
	trial ring.broadcast broadcast_arrives_once
	trial ring.both_ways both_ways_carry_data
	trial ring.rc every_pair verbs verbs-traffic --operations 20 --size 32768
	trial ring.ud every_pair verbs verbs-test ud.ipv4_header
	trial ring.multicast multicast_across
	trial ring.rdma_cm every_pair cm_ping
	for cable in $(rounds 1 4); do
		trial "ring.cut_cable_$cable" cut_under_traffic "$cable"
	done
	long_trial ring.unload host_unloads
	long_trial ring.relaying_off relaying_is_off_on_host_2
fi
long_trial ring.crash host_crashes
