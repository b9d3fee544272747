# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# The same commands on soft-RoCE, over the management Ethernet.

has_rxe_gid() {
	grep -qs ':ffff:c633:' /sys/class/infiniband/rxe0/ports/1/gids/*
}

rxe_doctor() {
	expect modprobe rdma_rxe
	expect rdma link add rxe0 type rxe netdev "$(lan_interface)"
	eventually has_rxe_gid
	gives 0 tbv doctor --json --device rxe0
	holds ".node.kind == \"software\" and .node.address == \"198.51.100.$LAB_HOST\""
	clears provider
}

# Host 2's name would be a formula in a spreadsheet, and markup in a plot.
rxe_bench() {
	is_server || echo '=1+"<b>&' >/proc/sys/kernel/hostname
	bench_pair tbv bench --device rxe0 --csv /tmp/rxe.csv --svg /tmp/rxe.svg
	echo "host$LAB_HOST" >/proc/sys/kernel/hostname
	holds '.client.device == "rxe0" and all(.rows[]; .rdma_gbps > 0 and .tcp_gbps > 0)'
	expect grep -qF "\"'=1+\"\"<b>&\",\"host1\"" /tmp/rxe.csv
	expect grep -qF '>=1+&#34;&#60;b&#62;&#38; to host1' /tmp/rxe.svg
}

rxe_prove() {
	pair --at "$SERVER_ON_LAN" tbv prove --device rxe0 -- ib_write_bw -d rxe0 -n 32 -s 65536 -t 1 -F
	says "went over RDMA on rxe0"
	prove_iperf "$SERVER_ON_LAN" --device rxe0
	start_traffic other 2 --device rxe0 --idle
	gives 1 tbv prove --device rxe0 --min 0 --ignore all -- true
	says_like "verbs-traffic .* used rxe0:1 too"
	gives 1 unshare --pid --fork --mount-proc tbv prove --device rxe0 --min 0 --ignore all -- true
	says "a process outside this container"
	gives 0 tbv prove --device rxe0 --min 0 --ignore all --all-processes -- true
	stop_traffic other
	meet
	expect rdma link delete rxe0
}

check cli.rxe.doctor rxe_doctor
check cli.rxe.bench rxe_bench
check cli.rxe.prove rxe_prove
