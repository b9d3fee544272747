# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# fi_pingpong on each kind of endpoint, with its data check.

# fabric_test PROVIDER ENDPOINT SIZE
fabric_test() {
	check "fi_pingpong.$2" expect_payload_near $((2 * 10 * $3)) \
		pair --ready "listens_on 47592" --at "$SERVER_ON_CABLE" \
		fi_pingpong -c -I 10 -p "$1" -e "$2" -S "$3"
}

fabric_test verbs msg 65536
fabric_test 'verbs;ofi_rxm' rdm 65536
fabric_test verbs dgram 1024
