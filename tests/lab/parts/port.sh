# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# The port's speed, and its events.

rate_is() {
	[[ $(<"$PORT_DIR/rate") == "$1 Gb/sec"* ]]
}

on_server() {
	meet
	! is_server || expect "$@"
}

speed_follows_the_cables() {
	eventually rate_is 80
	on_server labctl unplug 1
	eventually rate_is 40
	on_server labctl set cable1.speed=10 cable1.lanes=2
	on_server labctl plug 1
	eventually rate_is 60
	on_server labctl unplug 1
	eventually rate_is 40
	on_server labctl set cable1.speed=20
	on_server labctl plug 1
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

check port.speed_follows_the_cables speed_follows_the_cables
check port.events port_events
