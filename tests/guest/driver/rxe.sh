# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Life beside soft-RoCE, whose driver ID the device shares.

has_ipv4_gid() {
	grep -qs ':ffff:c000:' "$PORT_DIR"/gids/*
}

both_work() {
	expect modprobe rdma_rxe
	expect rdma link add rxe0 type rxe netdev "$(lan_interface)"
	expect_traffic --device rxe0 --size 4096
	expect_traffic
}

# Soft-RoCE hears of these changes, and must not take our device for its own.
interface_changes() {
	local mtu

	mtu=$(</sys/class/net/tbv0/mtu)
	expect modprobe rdma_rxe
	meet
	expect ip link set tbv0 mtu 1500
	expect ip link set tbv0 down
	expect ip link set tbv0 mtu "$mtu"
	expect labctl up
	eventually has_ipv4_gid
	expect_traffic
}

device_is_back() {
	eventually has_ipv4_gid
	expect labctl up
	eventually grep -q ACTIVE "$PORT_DIR/state"
}

# Its unload removes every device with that ID, and ours must come back.
unload_under_traffic() {
	local traffic

	expect modprobe rdma_rxe
	rm -f /tmp/progress
	meet
	across verbs-traffic --progress /tmp/progress &
	traffic=$!
	eventually has_ended_or "$traffic" test -e /tmp/progress
	expect kill -0 "$traffic"
	meet
	expect rmmod rdma_rxe
	wait "$traffic"
	expect_equal "the status of the traffic that lost its device" $? 3
	device_is_back
	expect_traffic
}

unload_while_posting() {
	expect modprobe rdma_rxe
	meet
	expect across verbs-test 'removal.*'
	device_is_back
}

check rxe.both_work both_work
check rxe.interface_changes interface_changes
check rxe.unload_under_traffic unload_under_traffic
check rxe.unload_while_posting unload_while_posting
