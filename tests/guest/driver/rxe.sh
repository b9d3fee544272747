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

# Its unload would remove every device with that ID.
unload_is_refused() {
	gives 1 rmmod rdma_rxe
	says "in use"
}

loaded_after_ours() {
	expect modprobe rdma_rxe
	beside_traffic unload_is_refused
}

loaded_before_ours() {
	expect modprobe rdma_rxe
	reload
	unload_is_refused
}

goes_after_ours() {
	expect modprobe rdma_rxe
	meet
	expect rmmod "$MODULE"
	expect rmmod rdma_rxe
	reload
	expect_traffic
}

check rxe.both_work both_work
check rxe.interface_changes interface_changes
check rxe.loaded_after_ours loaded_after_ours
check rxe.loaded_before_ours loaded_before_ours
check rxe.goes_after_ours goes_after_ours
