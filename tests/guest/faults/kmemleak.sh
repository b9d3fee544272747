# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Needs --kernel debug. Comes after other parts, and unloads the module.

nothing_is_unreferenced() {
	local file=/sys/kernel/debug/kmemleak

	meet
	expect rmmod "$MODULE"
	# An object is reported once it is 5 s old and two scans have found it unchanged.
	echo scan >"$file"
	sleep 5
	echo scan >"$file"
	expect_equal "kmemleak's report" "$(head -n 40 "$file")" ""
}

always trial kmemleak.is_clean nothing_is_unreferenced
