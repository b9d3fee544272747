# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Three hosts, each cabled to both others through its one device.

one_device() {
	expect_equal "the RDMA devices" "$(ls /sys/class/infiniband)" "$DEVICE"
	expect summary_is peers_up 2
}

# Each host serves the next one while it calls the one before.
all_pairs_at_once() {
	local before=$(((LAB_HOST + 1) % 3 + 1)) server

	meet
	"$1" --listen "198.51.100.$LAB_HOST" "${@:2}" &
	server=$!
	expect "$1" --connect "198.51.100.$before" "${@:2}"
	expect wait "$server"
}

check triangle.one_device one_device
check triangle.traffic expect_payload 1000000 \
	all_pairs_at_once verbs-traffic --operations 200
check triangle.datagrams all_pairs_at_once verbs-test ud.ipv{4,6}_header
