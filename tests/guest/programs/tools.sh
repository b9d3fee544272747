# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# The example programs of librdmacm, over IPv4 and IPv6, and of libibverbs.

readonly MESSAGES=10

has_joined() {
	grep -q '^receiving data transfers' "$OUT"
}

# Each round READs the client's buffer and WRITEs it back, and -V compares.
run_rping() {
	local options=(-a "$1" -V -S 20000 -C "$MESSAGES")

	expect_payload_near $((2 * 20000 * MESSAGES)) \
		pair --ready cm_listens rping -s "${options[@]}" --client rping -c "${options[@]}"
}

# run_cm_example PROGRAM SERVER: messages go both ways on four connections.
run_cm_example() {
	local command=("$1" -c 4 -S 1000 -C "$MESSAGES")

	expect_payload_near $((2 * 4 * 1000 * MESSAGES)) \
		pair --ready cm_listens "${command[@]}" -b "$2" --client "${command[@]}" -s "$2"
	says_like '^return status 0'
}

# Host 1 receives. Linux's rdma_cm joins no IPv6 group on a RoCE v2 port.
run_mckey() {
	local command=(stdbuf -oL mckey -m 233.252.0.1 -b "192.0.2.$LAB_HOST"
		-S 1000 -C "$MESSAGES")

	expect_payload_near $((1000 * MESSAGES)) \
		pair --ready has_joined "${command[@]}" --client "${command[@]}" -s
	says_like '^return status 0'
}

# run_pingpong TRANSPORT SIZE OPTION...: -c checks the data but only prints.
run_pingpong() {
	expect_payload_near $((2 * $2 * 32)) \
		pair "ibv_$1_pingpong" -g 0 -e -c -n 32 -s "${@:2}"
	! grep 'invalid data' "$OUT" || complain "wrong data arrived"
}

# cm_tools FAMILY SERVER
cm_tools() {
	check "rping.$1" run_rping "$2"
	check "ucmatose.$1" run_cm_example ucmatose "$2"
	check "udaddy.$1" run_cm_example udaddy "$2"
}

cm_tools ipv4 "$SERVER_ON_CABLE"
cm_tools ipv6 "$SERVER_ON_IPV6"
check mckey.ipv4 run_mckey
check ibv_rc_pingpong run_pingpong rc 16384
check ibv_uc_pingpong run_pingpong uc 16384
check ibv_ud_pingpong run_pingpong ud 1024
check ibv_srq_pingpong run_pingpong srq 16384 -q 4
