# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2034 # the parts read these variables
#
# Steps that the hosts take together. Every host runs the same tests in the same
# order, so that each reaches every barrier.

DEVICE=usb4_rdma0
PORT_DIR=/sys/class/infiniband/$DEVICE/ports/1

# Host 1 serves and host 2 is the client.
SERVER_ON_CABLE=192.0.2.1
SERVER_ON_IPV6=2001:db8::1
SERVER_ON_LAN=198.51.100.1

barriers=0

is_server() {
	((LAB_HOST == 1))
}

meet() {
	labctl sync "meet-$((++barriers))"
}

# on HOST COMMAND...: between two barriers, so that every host knows that it happened.
on() {
	meet
	((LAB_HOST != $1)) || expect "${@:2}"
	meet
}

summary_is() {
	local lines

	mapfile -t lines <"$SUMMARY" && [[ " ${lines[*]} " == *" $1: $2 "* ]]
}

payload_bytes() {
	echo $(($(<"$PORT_DIR/hw_counters/rdma_tx_bytes") + \
	$(<"$PORT_DIR/hw_counters/rdma_rx_bytes")))
}

lan_interface() {
	local name

	read -r _ name _ < <(ip -oneline address show to 198.51.100.0/24)
	echo "$name"
}

lan_bytes() {
	cat "/sys/class/net/$(lan_interface)/statistics/rx_bytes"
}

# Loads the module afresh on every host, with these parameters.
reload() {
	meet
	[[ ! -d /sys/module/$MODULE ]] || expect rmmod "$MODULE"
	meet
	expect labctl load "$@"
	meet
}

has_carrier() {
	grep -qsx 1 "/sys/class/net/$1/carrier"
}

sees_cables() {
	[[ $(grep -lsx DEVTYPE=thunderbolt_xdomain /sys/bus/thunderbolt/devices/*/uevent | wc -l) == "$1" ]]
}

# start_thunderbolt_net NUMBER...: that driver would send before its peer has
# enabled the path, so it gets no IPv6, and no IPv4 until both hosts are ready.
start_thunderbolt_net() {
	local name

	expect modprobe thunderbolt_net
	for name in "${@/#/thunderbolt}"; do
		eventually test -e "/proc/sys/net/ipv6/conf/$name"
		expect sysctl -q "net.ipv6.conf.$name.disable_ipv6=1"
		expect ip link set "$name" up
	done
	for name in "${@/#/thunderbolt}"; do
		eventually has_carrier "$name"
	done
	meet
}

# An interface that was made for the peer's old service would vanish once that is noticed.
stop_thunderbolt_net() {
	[[ ! -d /sys/module/thunderbolt_net ]] || expect rmmod thunderbolt_net
	eventually not grep -qsx network /sys/bus/thunderbolt/devices/*/key
	meet
}

listens_on() {
	local port

	printf -v port %04X "$1"
	grep -qE "^ *[0-9]+: [0-9A-F]+:$port [0-9A-F:]+ 0A " /proc/net/tcp{,6}
}

cm_listens() {
	[[ $(rdma resource show cm_id) == *"state LISTEN"* ]]
}

has_ended_or() {
	! kill -0 "$1" 2>/dev/null || "${@:2}"
}

# serve READY COMMAND...: the server's half of a two-host program. The client
# may start, after its own "meet", once the command READY succeeds.
serve() {
	local server ready

	read -ra ready <<<"$1"
	forget_output
	timeout "$PATIENCE" "${@:2}" >"$OUT" 2>&1 &
	server=$!
	eventually has_ended_or "$server" "${ready[@]}"
	meet
	wait "$server" || complain "the server '${*:2}' gave status $?"
	cat "$OUT"
}

call() {
	meet
	forget_output
	timeout "$PATIENCE" "$@" >"$OUT" 2>&1 || complain "the client '$*' gave status $?"
	cat "$OUT"
}

# pair [--ready READY] [--at ADDRESS] COMMAND... [--client COMMAND...]
#
# Runs a program on two hosts. Unless the client has a command of its own, it is
# the server's with ADDRESS at the end. The defaults suit perftest.
pair() {
	local condition='listens_on 18515' address=$SERVER_ON_CABLE command=()

	[[ $1 != --ready ]] || { condition=$2 && shift 2; }
	[[ $1 != --at ]] || { address=$2 && shift 2; }
	while (($#)) && [[ $1 != --client ]]; do
		command+=("$1")
		shift
	done
	if is_server; then
		serve "$condition" "${command[@]}"
	elif (($#)); then
		call "${@:2}"
	else
		call "${command[@]}" "$address"
	fi
}

# socket_exchange SIZE COUNT [busy]: round trips over TCP.
socket_exchange() {
	local command=(tests/guest/driver/sockets.py exchange "$SERVER_ON_CABLE" "$@")

	pair --ready 'listens_on 18601' "${command[@]}" --client "${command[@]}"
}

# Prints one column of the result that perftest left in "$OUT".
perftest_column() {
	awk -v column="$1" '/#bytes/ { getline; print $column }' "$OUT"
}

# Runs verbs-test or verbs-traffic between hosts 1 and 2.
across() {
	if is_server; then
		"$1" --listen "$SERVER_ON_LAN" "${@:2}"
	else
		"$1" --connect "$SERVER_ON_LAN" "${@:2}"
	fi
}

# results_of COMMAND...: for a program that prints its results itself.
results_of() {
	"$@" || failed=1
}

verbs_tests() {
	meet
	results_of across verbs-test --only "$TEST_ONLY" "$@"
}

loopback_tests() {
	results_of verbs-test --loopback --prefix loopback. --only "$TEST_ONLY" "$@"
}

expect_traffic() {
	meet
	expect across verbs-traffic --operations 100 "$@"
}

# Runs a command, and expects LEAST to MOST bytes of RDMA payload to cross the
# cables, which a program that fell back to TCP would not do.
expect_payload_between() {
	local before moved

	before=$(payload_bytes)
	"${@:3}"
	moved=$(($(payload_bytes) - before))
	echo "RDMA payload: $moved bytes"
	(($1 <= moved && moved <= $2)) || complain "the RDMA payload is $moved, not $1 to $2"
}

# expect_payload LEAST COMMAND...
expect_payload() {
	expect_payload_between "$1" $((1 << 60)) expect "${@:2}"
}

# Leaves room for a program's own headers and greetings.
expect_payload_near() {
	expect_payload_between "$1" $(($1 * 5 / 4 + 65536)) "${@:2}"
}
