# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Every byte again, on cables that lose and damage frames.

# Without this the tests above could pass on a router that did no harm.
harm_was_done() {
	expect_at_least "frames lost" $(($(labctl stats lost) - lost_before)) 10
	expect_at_least "frames flagged" $(($(labctl stats crc_flagged) - flagged_before)) 10
}

meet
lost_before=$(labctl stats lost)
flagged_before=$(labctl stats crc_flagged)
labctl set loss=0.01 crc=0.01
verbs_tests --prefix lossy. 'bytes.*'
check lossy.traffic expect_traffic --qps 4 --operations 300
[[ $TEST_ONLY != '*' ]] || check lossy.frames_were_lost harm_was_done
meet
labctl set loss=0 crc=0
