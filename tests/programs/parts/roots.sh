# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# An ordinary user runs perftest from other releases' roots, which hold nothing
# of ours.

# perftest_from ROOT PROGRAM
perftest_from() {
	expect_payload $((20 * 16384)) pair tests/programs/in-root "$@" -F -n 20 -s 16384
}

for suite in bookworm sid; do
	root=$(lab/image "$suite") || return
	! is_server || dpkg-query --admindir="$root/var/lib/dpkg" --show libibverbs1
	for program in ib_send_lat ib_write_bw ib_read_bw; do
		check "$suite.$program" perftest_from "$root" "$program"
	done
done
