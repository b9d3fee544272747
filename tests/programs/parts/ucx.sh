# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# ucx_perftest on the bare transports, then on UCX's protocols above them.

readonly UCX_ITERATIONS=20

# ucx_test NAME TEST SIZE OPTION...
ucx_test() {
	local bytes=$(($3 * UCX_ITERATIONS))

	[[ $2 != *_lat ]] || bytes=$((2 * bytes))
	check "ucx.$1.$2" expect_payload_near "$bytes" \
		pair_on "listens_on 13337" "$SERVER_ON_LAN" \
		ucx_perftest -P 0 -w 0 -n "$UCX_ITERATIONS" -t "$2" -s "${@:3}"
}

# on_transport TRANSPORT TEST SIZE LAYOUT
on_transport() {
	ucx_test "$1" "$2" "$3" -d "$DEVICE:1" -x "$1" -D "$4"
}

# on_protocols TRANSPORTS TEST SIZE
on_protocols() {
	UCX_NET_DEVICES=$DEVICE:1 UCX_TLS=$1 ucx_test "${1%%,*}" "$2" "$3"
}

on_transport rc_verbs am_lat 32 short
on_transport rc_verbs am_bw 8000 bcopy
on_transport rc_verbs put_bw 65536 zcopy
on_transport rc_verbs get 65536 zcopy
on_transport rc_verbs fadd 8 short
on_transport ud_verbs am_lat 32 short
on_transport ud_verbs am_bw 1000 bcopy
on_protocols rc_verbs,ud_verbs:aux tag_bw 262144
on_protocols rc_verbs,ud_verbs:aux ucp_put_bw 65536
on_protocols ud_verbs tag_bw 65536
