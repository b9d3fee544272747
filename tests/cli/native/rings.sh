# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Three USB4 hosts and more, on sysfs trees. Host N is named nN.

# cabled SELF A-B...: the machine of host SELF, whose address is 192.0.2.SELF.
cabled() {
	local self=$1 cable host lines=() neighbours=()

	usb4_machine
	remove_peers
	add_gid 1 "0000:0000:0000:0000:0000:ffff:c000:020$self" 'RoCE v2' tbv0
	for cable in "${@:2}"; do
		neighbours[${cable%-*}]+=" 020000000000010${cable#*-}"
		neighbours[${cable#*-}]+=" 020000000000010${cable%-*}"
	done
	for host in "${!neighbours[@]}"; do
		if ((host == self)); then
			lines=("020000000000010$host 0${neighbours[host]}" "${lines[@]}")
		else
			lines+=("020000000000010$host 1${neighbours[host]}")
			add_peer "$host" "n$host"
		fi
	done
	put "$USB4" "topology=$(printf '%s\n' "${lines[@]}")"
}

# drawn LINE...: by host 1.
drawn() {
	gives 0 as_host n1 tbv status --interval 0.01
	expect_equal "the drawing" "$(sed -n '/^topology/,/^$/p' "$OUT")" "$(printf '%s\n' "$@")"
}

drawings() {
	cabled 1 1-3 3-2 2-4 4-1
	put "$USB4/peers/peer2" rails_up=0 detours_up=2
	drawn "topology ring of 4 hosts" \
		"  [n1] --- n3 --- n2 --- n4" \
		"    '---------------------'"
	says "relayed: 2 routes"
	cabled 1 3-1 1-2
	drawn "topology line of 3 hosts" "  n2 --- [n1] --- n3"
	cabled 1 1-2 1-3 1-4
	drawn "topology partial mesh of 4 hosts" \
		"  [n1] --- n2     n3     n4" \
		"    '--------------'" \
		"    '---------------------'"
	cabled 1 1-2 1-3 1-4 2-3 2-4 3-4
	gives 0 tbv status --json --interval 0.01
	holds '.topology.shape == "mesh"'
	cabled 1 1-2
	drawn
}

open_ring() {
	cabled 3 1-3 3-2 2-4 4-1
	gives 0 tbv doctor --json
	clears ring
	cabled 3 1-3 3-2 4-1
	gives 0 tbv doctor --json
	finds warn ring "open between n2 and n4"
	sed -i 's/^\(0200000000000102 1\).*/\1/' "$TBV_SYSROOT$USB4/topology"
	gives 0 tbv doctor --json
	finds warn relay "n2 does not relay"
}

one_order_for_all() {
	local ring=(1 5 3 8 2 7 4 6) rank

	for rank in "${!ring[@]}"; do
		cabled "${ring[rank]}" 2-7 7-4 4-6 6-1 1-5 5-3 3-8 8-2
		gives 0 as_host "n${ring[rank]}" tbv env --json --hosts all
		holds ".environment | .TBV_HOSTS == \"n1,n5,n3,n8,n2,n7,n4,n6\" and .TBV_NODE_RANK == \"$rank\""
	done
	gives 0 as_host n6 tbv env --no-preload --format mpirun --hosts other,n6,me@n2.example.org,n5
	says "--host n5,me@n2.example.org,n6,other -x"
	says "calls itself other"
	roce_machine
	gives 0 tbv env --format mpirun --hosts b,a
	says "--host b,a -x"
	gives 2 tbv env --hosts all
}

ranks_outlast_pulled_cable() {
	local cables=(1-3 3-2 2-4 4-1) pulled

	for pulled in "${!cables[@]}"; do
		cabled 2 "${cables[@]::pulled}" "${cables[@]:pulled+1}"
		gives 0 as_host n2 tbv env --json --hosts all
		holds '.environment.TBV_HOSTS == "n1,n3,n2,n4"'
	done
}

all_is_refused() {
	gives 1 as_host n1 tbv env --hosts all
	says_like "n3 cannot be reached.* --forget n3$"
	gives 0 as_host n1 tbv doctor --json
	finds warn members "n3 is a member, and cannot be reached"
	gives 0 as_host n1 tbv env --hosts n1,n2
}

lose_host_3() {
	put "$USB4" $'topology=0200000000000101 0 0200000000000102\n0200000000000102 1 0200000000000101'
	put "$USB4/peers/peer3" state=unused
}

missing_host() {
	cabled 1 1-2 2-3 3-1
	lose_host_3
	all_is_refused
	remove "$USB4/peers/peer3"
	all_is_refused
	gives 0 tbv up --dry-run --forget n3,n9 192.168.8.1/24
	says "n3 is no longer a member"
	says "n9 is not a member"
	sed -i /n3/d "$TBV_SYSROOT$USB4/trust/membership"
	gives 0 as_host n1 tbv env --hosts all
}

doctors_of_all() {
	launch_on alias1,alias2,alias3,alias4 1-2 2-3 3-4 4-1
	TBV_SYSROOT=/tmp/ring/alias2 put /sys/class/net/tbv0 mtu=1500
	TBV_SYSROOT=/tmp/ring/alias3 put "$BUS/0-2/0-2.0/rail0" tx_lost=50000
	with_fakes gives 1 tbv doctor --hosts alias1,alias2,alias3 --hosts alias4,nowhere
	expect_equal "how often the module is told of" "$(grep -c 'is loaded' "$OUT")" 1
	says "[alias3] fail    cable-loss"
	says "mtu is 9000 on alias1, alias3, alias4; 1500 on alias2"
	says "3 of 5 hosts passed; alias3, nowhere did not"
	with_fakes gives 0 tbv doctor --json --hosts alias1,alias3 --ignore cable-loss
	holds '.ok and any(.differing[]; .check == "cable-loss" and .status == "warn" and .hosts == ["alias3"])'
	with_fakes gives 1 tbv status --json --hosts alias1,alias3
	holds '.problems == ["cable 0-2 from alias3 to beta: it is lossy, with 50000 of 2000000 frames lost (2.5%)"]'
}

# launch_on HOSTS CABLE...: SSH, Ray and vLLM are fakes, and the order is left in $order.
launch_on() {
	local host addresses="for host in 1 2 3 4; do ip address add 192.0.2.\$host/24 dev tbv0; done"

	rm -rf /tmp/ring
	mkdir /tmp/ring
	for host in 1 2 3 4; do
		cabled "$host" "${@:2}"
		ln -s "$TBV_SYSROOT" "/tmp/ring/alias$host"
	done
	# shellcheck disable=SC2016 # for the fake
	fake ssh 'at=/tmp/ring/${*: -2:1}; TBV_SYSROOT=$at XDG_STATE_HOME=$at exec sh -c "${*: -1}"'
	fake_ray 4
	# shellcheck disable=SC2016 # for the fake
	fake vllm 'case $* in *--help*) echo --nnodes ;; *--headless*) exec sleep infinity ;; esac'
	with_fakes gives 0 in_network tbv0 "$addresses" tbv vllm --hosts "$1" model
	order=$(sed -n 's/^\[#\] alias\(.\): vllm.*--node-rank \(.\).*/\2 \1/p' "$OUT" | sort | cut -c3 | xargs)
	with_fakes gives 0 in_network tbv0 "$addresses" tbv vllm --hosts "$1" --backend ray model
}

vllm_follows_cables() {
	local order

	launch_on alias1,alias4,alias2,alias3 1-2 2-3 3-4 4-1
	expect_equal "the order" "$order" "1 2 3 4"
	says "--tensor-parallel-size 4"
	never_says "ranks hosts by address"
	launch_on alias3,alias1,alias4,alias2 1-3 3-2 2-4 4-1
	expect_equal "the order" "$order" "3 2 4 1"
	says "along alias3, alias2, alias4, alias1"
}

all_starts_here() {
	cabled 3 1-2 2-3 3-4 4-1
	gives 0 as_host n3 tbv run --dry-run --hosts all -- echo '{rank}'
	expect_equal "the ranks" "$(sed -n 's/^\[#\] \(n.\): echo/\1/p' "$OUT" | xargs)" "n3 0 n4 1 n1 2 n2 3"
}

check cli.ring.all_starts_here all_starts_here
check cli.ring.drawings drawings
check cli.ring.open open_ring
check cli.ring.one_order one_order_for_all
check cli.ring.pulled_cable ranks_outlast_pulled_cable
check cli.ring.missing_host missing_host
check cli.ring.doctors doctors_of_all
check cli.ring.vllm vllm_follows_cables
