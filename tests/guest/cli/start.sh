# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# From nothing to a proven run, on a host without a network manager.

# Host 1 starts alone, so it also sees a peer without the driver.
start_in_turn() {
	if is_server; then
		eventually status_holds '.cables | length == 2'
		gives 1 tbv doctor --json
		finds fail module "is not loaded"
		apply_fix module
		gives 1 tbv doctor --json
		clears module
		finds fail peer-driver "has not loaded the driver"
		printed_fix peer-driver >/tmp/fix
		expect_equal "the fix for the peer" "$(</tmp/fix)" "sudo tbv up"
	fi
	meet
	is_server || gives 0 tbv up
	await_rails 4
	meet
	gives 0 as_nobody tbv doctor --json
	clears peer-driver
	clears provider
	expect ping -c 1 -W 20 "$(other_address)"
}

status_without_root() {
	gives 0 as_nobody tbv status --json
	holds ".peers[0].name == \"$OTHER\" and .peers[0].rails_up == 4 and
		[.cables[] | .lanes * .lane_gbps] == [40, 40] and .devices[0].mtu == 9000"
	gives 0 as_nobody tbv
	says "peer $OTHER, up"
	says "2 x 20 Gb/s, joined, 2 of 2 rails up"
}

bench_works() {
	bench_pair tbv bench --csv /tmp/bench.csv --svg /tmp/bench.svg --report /tmp/report.json
	holds '.link_gbps == 80 and [.rows[].bytes] == [1, 4099, 65536] and
		all(.rows[]; .rdma_gbps > 0 and .tcp_gbps > 0 and .rdma_latency_us > 0) and
		(.tcp_address | startswith("10.177."))'
	holds '.status.peers[0].rdma_rx_bytes > 65536 and .status.peers[0].ip_rx_bytes > 65536 and
		(.doctor.checks | length) > 10' /tmp/report.json
	expect grep -q '^"host2","host1","usb4_rdma0",4099,[0-9]' /tmp/bench.csv
	expect grep -q '<polyline points="[0-9]' /tmp/bench.svg
}

prove_rdma() {
	pair --at "$SERVER_ON_LAN" tbv prove -- ib_write_bw -n 32 -s 65536 -F
	says "proven: 2 MiB went over RDMA"
	says "$OTHER "
	never_says warning
}

prove_tcp() {
	prove_iperf "$(other_address)"
}

# Loopback is no proof, and is somebody else's to a second tbv prove.
prove_loopback() {
	local traffic

	rm -f /tmp/progress
	verbs-traffic --loopback --size 4096 --progress /tmp/progress >/dev/null &
	traffic=$!
	eventually has_ended_or "$traffic" test -e /tmp/progress
	gives 1 as_nobody tbv prove --json --min 1 -- sleep 0.2
	holds ".rdma_bytes == 0 and any(.warnings[]; contains(\"verbs-traffic (pid $traffic)\"))"
	kill "$traffic"
	wait "$traffic"
}

check cli.start.in_turn start_in_turn
check cli.start.status status_without_root
check cli.start.bench bench_works
check cli.start.prove_rdma prove_rdma
check cli.start.prove_tcp prove_tcp
check cli.start.prove_loopback prove_loopback
