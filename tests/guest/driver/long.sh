# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# What takes too long for "make test". It needs --mem 3G.

verbs_tests 'exhaust.*' 'huge.*'
verbs_tests --seed 2 --rounds "$(rounds 100 100 1000 | wc -l)" 'scribble.*'
check traffic.long expect_traffic --seed 2 --qps 16 --operations "$(rounds 3000 3000 20000 | wc -l)"
if is_server; then
	loopback_tests '[a-d]*' 'extended.*' 'keys.*' '[l-np-z]*'
fi
