# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# The programs in examples/, as docs/dev/learning.md runs them.

server_waits() {
	grep -qs 'waiting for a client' "$OUT"
}

# example PROGRAM WHAT_THE_SERVER_SAYS
example() {
	if is_server; then
		serve server_waits "$1" server "$SERVER_ON_CABLE"
		expect grep -x "$2" "$OUT"
	else
		call "$1" client "$SERVER_ON_CABLE" hello
	fi
}

check examples.send expect_payload 5 example example-send 'received 5 bytes: hello'
check examples.write expect_payload 5 example example-write 'found in memory: hello'
check examples.cm expect_payload 5 example example-cm 'received 5 bytes: hello'

# alone PROGRAM WHAT_THE_SERVER_SAYS: both ends on this host, as in a reader's one VM.
alone() {
	local address=198.51.100.$LAB_HOST sent=/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts
	local before server

	before=$(<"$sent")
	forget_output
	timeout "$PATIENCE" "$1" server "$address" >"$OUT" 2>&1 &
	server=$!
	eventually has_ended_or "$server" server_waits
	expect timeout "$PATIENCE" "$1" client "$address" hello
	expect wait "$server"
	expect grep -x "$2" "$OUT"
	expect_at_least "the packets of rxe0" $(($(<"$sent") - before)) 2
}

# Our module goes, since the reader has none, and since it would keep soft-RoCE loaded.
on_soft_roce() {
	meet
	expect rmmod "$MODULE"
	expect modprobe rdma_rxe
	expect rdma link add rxe0 type rxe netdev "$(lan_interface)"
	alone example-send 'received 5 bytes: hello'
	alone example-write 'found in memory: hello'
	alone example-cm 'received 5 bytes: hello'
	expect rdma link delete rxe0
	expect rmmod rdma_rxe
	reload
}

check examples.soft_roce on_soft_roce
