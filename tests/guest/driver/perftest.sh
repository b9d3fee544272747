# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Unmodified perftest on RC. It takes -b and -q for bandwidth only, and -e for
# neither WRITE test.

# perftest PROGRAM SIZE OPTION...
perftest() {
	local name="perftest.$1${3-}" iterations=50

	check "$name" expect_payload $(($2 * iterations)) \
		pair "$1" -F -n "$iterations" -s "${@:2}"
}

for operation in send write read; do
	perftest "ib_${operation}_lat" 64
	perftest "ib_${operation}_bw" 65536
	perftest "ib_${operation}_bw" 16384 -b
	perftest "ib_${operation}_bw" 8192 -q 8
done
for operation in send read; do
	perftest "ib_${operation}_lat" 64 -e
	perftest "ib_${operation}_bw" 16384 -e
done
