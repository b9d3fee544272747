# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Hosts with several ports: a DGX Spark's two halves, and a ring of cards.

HALVES=rocep1s0f1,roceP2p1s0f1

# add_half NAME PCI INTERFACE [ADDRESS-IN-HEX GID-INDEX]
add_half() {
	add_pci "$2" mlx5_core
	put "$2" {current,max}_link_speed='32.0 GT/s PCIe' {current,max}_link_width=4
	add_port "$1" "$2" "$3"
	put "$PORT" counters/port_{xmit,rcv}_data=0
	add_gid 1 fe80:0000:0000:0000:0000:00ff:fe00:0001 'RoCE v2' "$3"
	[[ -z ${4-} ]] || add_gid "$5" "0000:0000:0000:0000:0000:ffff:$4" 'RoCE v2' "$3"
}

# spark [ADDRESS-IN-HEX GID-INDEX]: those of the second half.
spark() {
	new_machine
	add_half rocep1s0f1 /sys/devices/pci0000:00/0000:01:00.1 rdma0 c000:0201 3
	add_half roceP2p1s0f1 /sys/devices/pci0002:00/0002:01:00.1 rdma1 "$@"
}

both_halves() {
	spark c633:6401 3
	gives 0 tbv env --json
	holds '.environment | .NCCL_IB_HCA == "=roceP2p1s0f1:1,rocep1s0f1:1" and .NCCL_IB_GID_INDEX == "3" and
		.UCX_NET_DEVICES == .NCCL_IB_HCA[1:] and .GGML_RDMA_DEV == null'
	gives 0 tbv doctor --json
	clears pcie
	finds pass gid "rocep1s0f1:1: index 3"
	finds pass gid "roceP2p1s0f1:1: index 3"
	gives 0 tbv doctor --json --device rocep1s0f1
	finds warn pcie "carries 126 Gb/s"
	# shellcheck disable=SC2016 # for the inner shell
	gives 0 tbv prove --json -- sh -c 'for file in $0/*/ports/1/counters/*xmit*; do echo 200000 >$file; done' \
		"$TBV_SYSROOT/sys/class/infiniband"
	holds '.rdma_bytes == 1600000'
}

one_index_moved() {
	spark c633:6401 4
	NCCL_IB_HCA=$HALVES NCCL_IB_GID_INDEX=3 gives 1 tbv doctor --json
	finds fail gid "roceP2p1s0f1:1: NCCL_IB_GID_INDEX=3"
	NCCL_IB_GID_INDEX=3 gives 0 tbv env -- tbv doctor --json
	clears gid
}

one_half_unfit() {
	spark
	put /sys/class/net/rdma1 mtu=1500
	NCCL_IB_HCA=$HALVES gives 1 tbv doctor --json
	finds fail address "roceP2p1s0f1:1: rdma1 has no IP address"
	finds warn mtu "rdma1 has MTU 1500"
	gives 0 tbv env
	says "left out: roceP2p1s0f1:1"
	gives 1 tbv env --device "$HALVES"
	says "roceP2p1s0f1 has no GID"
	spark c633:6401 3
	put "$PORT" 'state=1: DOWN'
	NCCL_IB_HCA=$HALVES gives 1 tbv doctor --json
	finds fail port "roceP2p1s0f1:1: DOWN"
}

ring_of_cards() {
	spark c633:6401 3
	gives 0 in_network eth0 "ip address add 203.0.113.1/24 dev eth0; ip route add default dev eth0" \
		tbv env --json --hosts alpha,beta,gamma
	holds '.environment | .NCCL_IB_SUBNET_AWARE_ROUTING == "1" and .NCCL_SOCKET_IFNAME == "=eth0"'
	gives 0 tbv env --hosts alpha,beta,gamma
	says "name one that does with --interface"
}

check cli.ports.both_halves both_halves
check cli.ports.one_index_moved one_index_moved
check cli.ports.one_half_unfit one_half_unfit
check cli.ports.ring_of_cards ring_of_cards
