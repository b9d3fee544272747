# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# The programs in examples/, as docs/learning.md runs them.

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
