# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# ucx_perftest on the bare transports, then on UCX's protocols above them.

readonly UCX_ITERATIONS=20

# ucx_test EXPECTATION TRANSPORT TEST SIZE OPTION...
ucx_test() {
	check "ucx.$2.$3" "$1" $(($4 * UCX_ITERATIONS)) \
		pair --ready "listens_on 13337" --at "$SERVER_ON_LAN" \
		ucx_perftest -P 0 -w 0 -n "$UCX_ITERATIONS" -t "$3" -s "${@:4}"
}

# on_transport TRANSPORT TEST SIZE LAYOUT
# The payload has no upper bound: "get" also polls by READ, and UD resends on a timer.
on_transport() {
	ucx_test expect_payload "$1" "$2" "$3" -d "$DEVICE:1" -x "$1" -D "$4"
}

# on_protocols EXPECTATION TRANSPORTS TEST SIZE
on_protocols() {
	UCX_NET_DEVICES=$DEVICE:1 UCX_TLS=$2 ucx_test "$1" "${2%%,*}" "$3" "$4"
}

on_transport rc_verbs am_lat 32 short
on_transport rc_verbs am_bw 8000 bcopy
on_transport rc_verbs put_bw 65536 zcopy
on_transport rc_verbs get 65536 zcopy
on_transport rc_verbs fadd 8 short
on_transport ud_verbs am_lat 32 short
on_transport ud_verbs am_bw 1000 bcopy
on_protocols expect_payload_near rc_verbs,ud_verbs:aux tag_bw 262144
on_protocols expect_payload_near rc_verbs,ud_verbs:aux ucp_put_bw 65536
on_protocols expect_payload ud_verbs tag_bw 65536
