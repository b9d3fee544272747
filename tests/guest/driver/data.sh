# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Reliable connections across the cables: every byte, keys, order and retries.

verbs_tests 'bytes.*' 'large.*' 'rc.*' 'keys.*' 'reconnect.*'
check traffic.two_way expect_traffic --qps 4 --operations 500
