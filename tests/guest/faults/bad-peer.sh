# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Three hosts. Host 2 turns bad, while host 1's checked traffic with host 3 must go on.
. tests/guest/faults/forge.sh

FLOOD=20000

malformed_headers() {
	frame=00 && queue_frame
	link_header 9 0 && queue_frame
	link_header "$FRAME_DATA" $((next_seq + 100000)) && queue_frame
	# A status with old numbers would be dropped as stale, unread.
	link_header 2 "$next_seq" "$recent_ack" && put 8 -1 && queue_frame
	link_header "$FRAME_DATA" $((next_seq++)) && put 3 0 && queue_frame
	packet 99 0 0 0 0 0 0 && queue_frame
	counted drop_malformed 6 send_queued
}

random_packets() {
	local i ours theirs

	read -r ours theirs < <(qps_of good)
	for ((i = 0; i < 100; i++)); do
		packet $((1 + RANDOM % OP_PROBE)) "$RANDOM" $((RANDOM % 2 ? ours : RANDOM % 4)) "$theirs" \
			$((1 << RANDOM % 32)) "$RANDOM" "$RANDOM"
		put $((RANDOM % 8 * 8)) $((RANDOM * RANDOM))
		queue_frame
	done
	frame=00 && queue_frame
	counted drop_malformed 1 send_queued
}

# With the right numbers, address and key, and only the cable wrong.
anothers_qps() {
	local ours theirs op

	while read -r ours theirs; do
		for op in "$OP_WRITE" "$OP_READ" "$OP_FETCH_ADD"; do
			packet "$op" "$FIRST" "$ours" "$theirs" 16 "$address" "$key"
			((op == OP_READ)) || put 16 -1
			queue_frame
		done
	done < <(qps_of good)
	counted drop_wrong_peer $((3 * QPS)) send_queued
}

# Its own QP, and the key of the other traffic's memory.
anothers_key() {
	local ours theirs

	read -r ours theirs < <(qps_of idle)
	packet "$OP_PROBE" "$OPENS" "$ours" "$theirs" 0 0 0
	queue_frame
	packet "$OP_WRITE" "$FIRST" "$ours" "$theirs" 16 "$address" "$key"
	put 16 -1
	queue_frame
	counted drop_access_denied 1 send_queued
}

kernel_kib() {
	awk '/^(SUnreclaim|VmallocUsed):/ { n += $2 } END { print n }' /proc/meminfo
}

flood() {
	local before hello i

	before=$(kernel_kib)
	hello=$(tail -n 1 /tmp/hellos2)
	for ((i = 0; i < 100; i++)); do
		packet "$OP_READ" "$FIRST" $((5000 + i)) "$i" 4096 0 1
		queue_frame $((FLOOD / 100))
		echo "inject host2.cable0.control $hello $((FLOOD / 100))" >>/tmp/forged
	done
	counted drop_duplicate 100 send_queued
	advances good
	i=$(($(kernel_kib) - before))
	((i < 2048)) || complain "the kernel grew by $i KiB"
}

attack() {
	meet
	! is_server || "$@"
	advances good
	meet
}

# start_anew [SETTING [PARAMETER]]: reloads host 2's driver.
start_anew() {
	on 2 rmmod "$MODULE"
	router reset
	router set "${1:-capture=0}"
	on 2 modprobe "$MODULE" "${@:2}"
}

save_hellos() {
	local host

	for host in 1 2; do
		labctl captured "host$host.cable0.control" | grep '^........5e0b7c41' >"/tmp/hellos$host"
		expect test -s "/tmp/hellos$host"
	done
}

record_an_epoch() {
	start_anew cable0.capture=1
	link_is_whole
	launch fresh 2 --operations 20
	ends fresh 0
	meet
	if is_server; then
		labctl captured "$BAD_RAIL" >/tmp/frames
		save_hellos
	fi
}

replay() {
	local resets

	resets=$(driver_count link_resets)
	sed 's/^/inject host2.cable0.control /' /tmp/hellos2 >/tmp/forged
	sed "s/^/inject $BAD_RAIL /" /tmp/frames >>/tmp/forged
	counted drop_stale_epoch "$(wc -l </tmp/frames)" send_queued
	advances busy
	expect_equal "link resets" "$(driver_count link_resets)" "$resets"
}

old_epoch() {
	start_anew
	link_is_whole
	beside_traffic attack replay
}

malformed_hello() {
	local hello

	hello=$(tail -n 1 /tmp/hellos2)
	counted drop_malformed_hello 1 labctl inject host2.cable0.control \
		"${hello:0:HELLO_OFFSET}00000000${hello:HELLO_OFFSET+8}"
}

service_on_cable_0() {
	local driver=/sys/bus/thunderbolt/drivers/$MODULE

	[[ $1 == bind ]] || service=$(basename "$driver"/0-1.*)
	echo "$service" >"$driver/$1"
}

# Unlike a reload, this never takes the service away, so host 1 keeps its login.
# The link is left to expire, so that the recorded hellos would found another.
after_goodbye() {
	on 2 service_on_cable_0 unbind
	set_qp_timeout 1000
	! is_server || await logged "host2 stayed silent"
	set_qp_timeout 30000
	on 2 service_on_cable_0 bind
	link_is_whole
	beside_traffic attack replay
}

after_silent_restart() {
	router set host2.cable0.control_loss=1 disabled_path=drop
	on 2 service_on_cable_0 unbind
	router set host2.cable0.control_loss=0
	on 2 service_on_cable_0 bind
	link_is_whole
	beside_traffic attack replay
}

# Each side hears only hellos that claim version 1.
claim_other_versions() {
	local host hello

	for host in 1 2; do
		hello=$(tail -n 1 "/tmp/hellos$host")
		labctl inject "host$host.cable0.control" \
			"${hello:0:HELLO_OFFSET}01000100${hello:HELLO_OFFSET+8}"
	done
}

no_common_version() {
	on 2 service_on_cable_0 unbind
	router set cable0.control_loss=1
	on 2 service_on_cable_0 bind
	on 1 claim_other_versions
	if ((LAB_HOST != 3)); then
		await logged "wire versions 1 to 1 and we speak 3;"
		expect summary_is peers_up 1
	fi
	advances good
	start_anew
	link_is_whole
}

stolen_identity() {
	local guid=

	if ((LAB_HOST == 2)); then
		guid=$(grep -lx host3 "/sys/class/infiniband/$DEVICE"/device/peers/*/name)
		guid=$(<"${guid%name}guid")
	fi
	start_anew capture=0 "node_guid=$guid"
	if is_server; then
		await logged "refused host2"
		expect summary_is peers_up 1
	fi
	advances good
	start_anew
	link_is_whole
}

others_go_on() {
	start_traffic busy 2
	((LAB_HOST == 3)) || set_qp_timeout 3000
	router unplug 0
	fails_with_events busy
	set_qp_timeout 30000
	advances good
	router plug 0
	new_qps_work
}

# Host 2's driver cannot agree with what was sent in its name, so it is reloaded after.
forgeries() {
	start_traffic idle 2 --idle
	set_qp_timeout 0
	on 1 take_over
	check bad_peer.malformed_frames attack malformed_headers
	check bad_peer.names_anothers_qps attack anothers_qps
	check bad_peer.uses_anothers_key attack anothers_key
	check bad_peer.random_packets attack random_packets
	check bad_peer.floods attack flood
	set_qp_timeout 30000
	start_anew
	check bad_peer.own_qps_fail ends idle "$QPS_FAILED"
	link_is_whole
}

in_turn() {
	start_traffic good 3
	trial bad_peer.is_recorded record_an_epoch
	trial bad_peer.replays_after_a_silent_restart after_silent_restart
	trial bad_peer.replays_after_a_goodbye after_goodbye
	trial bad_peer.replays_an_old_epoch old_epoch
	trial bad_peer.malformed_hello attack malformed_hello
	forgeries
	trial bad_peer.claims_anothers_identity stolen_identity
	trial bad_peer.has_no_common_version no_common_version
	trial bad_peer.is_lost_and_others_go_on others_go_on
	check bad_peer.others_bytes_were_right stop_traffic good
}

# These build on each other, so they run as one.
! group_selected bad_peer || always in_turn
