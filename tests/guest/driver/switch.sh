# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# tbv0 as an ordinary Ethernet: containers, bridges, and RDMA from a namespace.

# inside NAMESPACE COMMAND...
inside() {
	ip netns exec "$@"
}

# add_guest NAMESPACE NUMBER: gives the interface "guest" a namespace and an address.
add_guest() {
	expect ip netns add "$1"
	expect ip link set guest netns "$1"
	expect ip -n "$1" address add "192.0.2.$2/24" dev guest
	expect ip -n "$1" link set guest up
	expect ip -n "$1" link set lo up
}

add_macvlan() {
	expect ip link add guest link tbv0 type macvlan mode bridge
	add_guest "$@"
}

reaches() {
	expect inside "$1" ping -q -c 2 -i 0.05 -w "$PATIENCE" "192.0.2.$2"
}

listens_inside() {
	[[ $(inside "$1" rdma resource show cm_id) == *"state LISTEN"* ]]
}

macvlans() {
	add_macvlan first $((100 + LAB_HOST))
	meet
	reaches first $((103 - LAB_HOST))
	reaches first $((3 - LAB_HOST))
	expect_payload 20000 pair --ready 'listens_inside first' \
		ip netns exec first rping -s -a 192.0.2.101 -C 10 -S 1024 -V \
		--client ip netns exec first rping -c -a 192.0.2.101 -C 10 -S 1024 -V
}

macvlans_on_one_host() {
	local server

	add_macvlan second $((110 + LAB_HOST))
	inside second timeout "$PATIENCE" rping -s -a "192.0.2.11$LAB_HOST" -C 3 -V &
	server=$!
	eventually has_ended_or "$server" listens_inside second
	expect inside first timeout "$PATIENCE" rping -c -a "192.0.2.11$LAB_HOST" -C 3 -V
	expect wait "$server"
}

# unknown_mac PROGRAM NUMBER: the macvlan is silent and its MAC is given, as it is when
# tbv0 has forgotten it. Only the driver can ask for it then.
unknown_mac() {
	local mac=02:00:00:00:02:0$2 gid

	if is_server; then
		expect ip link add quiet link tbv0 address "$mac" type macvlan mode bridge
		expect sysctl -q net.ipv6.conf.quiet.disable_ipv6=1
		expect ip address add 192.0.2.131/32 dev quiet
		expect ip link set quiet up
		expect ip route add 192.0.2.2/32 dev quiet
		expect ip neighbour replace 192.0.2.2 lladdr "$(<"$FIRST_PEER/mac")" dev quiet
		gid=c000:0283
	else
		expect ip neighbour replace 192.0.2.131 lladdr "$mac" dev tbv0
		gid=c000:0202
	fi
	eventually grep -qs "ffff:$gid" "$PORT_DIR"/gids/*
	gid=$(grep -ls "ffff:$gid" "$PORT_DIR"/gids/*)
	pair --at "$SERVER_ON_LAN" "$1" -d "$DEVICE" -g "${gid##*/}" -n 5 -e
	says "5 iters in"
	meet
	if is_server; then
		expect ip link delete quiet
	else
		expect ip neighbour delete 192.0.2.131 dev tbv0
	fi
}

remove_guests() {
	local name

	meet
	for name; do
		expect ip -n "$name" link delete guest
		expect ip netns delete "$name"
	done
}

# The guest is silent and its MAC is given, so the first ping has to be flooded.
bridge() {
	local other=$((3 - LAB_HOST))

	expect ip link add switch up type bridge
	expect ip link add port up master switch type veth peer guest address "02:00:00:00:01:0$LAB_HOST"
	expect ip link set tbv0 master switch
	expect sysctl -q net.ipv6.conf.guest.disable_ipv6=1
	add_guest third $((120 + LAB_HOST))
	expect ip -n third neighbour add "192.0.2.12$other" lladdr "02:00:00:00:01:0$other" dev guest
	meet
	reaches third $((120 + other))
	remove_guests third
	expect ip link delete switch
}

if group_selected switch; then
	always check switch.macvlans macvlans
	always check switch.macvlans_on_one_host macvlans_on_one_host
	always check switch.macvlans_go remove_guests first second
fi
check switch.unknown_mac.rc unknown_mac ibv_rc_pingpong 1
check switch.unknown_mac.ud unknown_mac ibv_ud_pingpong 2
check switch.bridge bridge
