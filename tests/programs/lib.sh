# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# What the parts share, beside tests/lab/lib.sh.

# shellcheck disable=SC2034 # the parts read it
SERVER_ON_IPV6=2001:db8::1

# Runs a command, and expects LEAST to MOST bytes of RDMA payload to cross the
# cables, which a program that fell back to TCP would not do.
expect_payload_between() {
	local before moved

	before=$(payload_bytes)
	"${@:3}"
	moved=$(($(payload_bytes) - before))
	echo "RDMA payload: $moved bytes"
	(($1 <= moved && moved <= $2)) ||
		complain "the RDMA payload is $moved, not $1 to $2"
}

# Leaves room for a program's own headers and greetings.
expect_payload_near() {
	expect_payload_between "$1" $(($1 * 5 / 4 + 65536)) "${@:2}"
}

# exchange READY SERVER-COMMAND... -- CLIENT-COMMAND...
exchange() {
	local split=2

	while [[ ${!split} != -- ]]; do
		((split++))
	done
	if is_server; then
		serve "$1" "${@:2:split-2}"
	else
		call "${@:split+1}"
	fi
}

# pair_on READY ADDRESS COMMAND...: for programs whose client names the server last.
pair_on() {
	exchange "$1" "${@:3}" -- "${@:3}" "$2"
}

expect_output() {
	grep -qE -- "$1" /tmp/output || complain "the output lacks '$1'"
}
