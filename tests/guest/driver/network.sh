# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# IP on tbv0, and the basic tools of rdma-core.

pings() {
	local other=$((3 - LAB_HOST)) largest=$(($(</sys/class/net/tbv0/mtu) - 28))

	expect ping -I tbv0 -c 2 -i 0.05 -w 30 "192.0.2.$other"
	expect ping -I tbv0 -c 2 -i 0.05 -w 30 "2001:db8::$other"
	expect_at_least "the largest ping" "$largest" 8972
	expect ping -I tbv0 -c 1 -w 30 -M "do" -s "$largest" "192.0.2.$other"
}

iperf() {
	local counter=/sys/class/net/tbv0/statistics/rx_bytes before

	before=$(<"$counter")
	if is_server; then
		serve "listens_on 5201" iperf3 --server --one-off --bind "$SERVER_ON_CABLE"
	else
		call iperf3 --client "$SERVER_ON_CABLE" --bidir --bytes 8M
	fi
	expect_at_least "what tbv0 received" $(($(<"$counter") - before)) 100000
}

# Only a socket that knows the NAPI instance of its packets can poll it.
busy_polling() {
	local before

	before=$(busy_polled_packets)
	set_parameter poll_us 0
	socket_exchange 20480 50 busy
	set_parameter poll_us 50
	says_like '^napi [1-9]'
	expect_at_least "the frames that the socket fetched" $(($(busy_polled_packets) - before)) 1
}

busy_polled_packets() {
	awk '$1 == "TcpExt:" && !column { for (i = 1; i <= NF; i++) if ($i == "BusyPollRxPackets") column = i; next }
		$1 == "TcpExt:" { print $column }' /proc/net/netstat
}

# Together the sockets have room for several times what the slow rails have taken. A rail
# must still pass its queue on within the second after which it is given up.
pushes_back() {
	local dropped=/sys/class/net/tbv0/statistics/tx_dropped before

	before=$(<"$dropped")
	router set "rate=$((2000 / RAILS))k"
	on 2 tests/guest/driver/sockets.py flood "$SERVER_ON_CABLE" 4 3000
	router reset
	expect_equal "the packets dropped" $(($(<"$dropped") - before)) 0
}

devinfo() {
	local line

	expect ibv_devinfo -v -d "$DEVICE" >"$OUT"
	for line in 'state:.*PORT_ACTIVE' 'link_layer:.*Ethernet' \
		"::ffff:192.0.2.$LAB_HOST, RoCE v2"; do
		expect grep "$line" "$OUT"
	done
}

check network.ping pings
check network.iperf3 iperf
check network.busy_polling busy_polling
check network.pushes_back pushes_back
check network.ibv_devinfo devinfo
check network.ibv_rc_pingpong expect_payload 409600 \
	pair ibv_rc_pingpong --gid-idx 0 --iters 100 --chk
