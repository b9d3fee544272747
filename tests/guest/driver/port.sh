# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# The port's speed, and its events.

rate_is() {
	[[ $(<"$PORT_DIR/rate") == "$1 Gb/sec"* ]]
}

speed_follows_the_cables() {
	eventually rate_is 80
	on 1 labctl unplug 1
	eventually rate_is 40
	on 1 labctl set cable1.speed=10 cable1.lanes=2
	on 1 labctl plug 1
	eventually rate_is 60
	on 1 labctl unplug 1
	eventually rate_is 40
	on 1 labctl set cable1.speed=20
	on 1 labctl plug 1
	meet
	expect labctl up
	eventually rate_is 80
}

saw_event() {
	grep -q "$1" /tmp/events
}

port_events() {
	local watcher

	ibv_asyncwatch -d "$DEVICE" >/tmp/events &
	watcher=$!
	eventually saw_event "async event FD"
	expect ip address add 192.0.2.10"$LAB_HOST"/24 dev tbv0
	eventually saw_event GID_CHANGE
	expect ip address del 192.0.2.10"$LAB_HOST"/24 dev tbv0
	expect ip link set tbv0 down
	eventually saw_event PORT_ERR
	expect grep DOWN "$PORT_DIR/state"
	expect labctl up
	eventually saw_event PORT_ACTIVE
	kill "$watcher"
	wait "$watcher"
	expect_traffic
}

gid_index_of() {
	local file

	file=$(grep -ls ":ffff:$1\$" "$PORT_DIR"/gids/*) && gid_index=${file##*/}
}

# llama.cpp looks for the GID that equals its socket's address.
gids_follow_the_address() {
	# shellcheck disable=SC2034 # pair reads it
	local gid_index SERVER_ON_CABLE=203.0.113.1

	meet
	expect ip address del "192.0.2.$LAB_HOST/24" dev tbv0
	expect ip address add "203.0.113.$LAB_HOST/24" dev tbv0
	eventually gid_index_of "cb00:710$LAB_HOST"
	expect_payload 40960 pair ibv_rc_pingpong --gid-idx "$gid_index" --iters 10 --chk
	expect ip address del "203.0.113.$LAB_HOST/24" dev tbv0
	expect labctl up
	eventually gid_index_of "c000:020$LAB_HOST"
}

check port.gids_follow_the_address gids_follow_the_address
check port.speed_follows_the_cables speed_follows_the_cables
check port.events port_events
