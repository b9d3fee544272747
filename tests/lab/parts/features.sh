# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# The other verbs across the cables.

verbs_tests 'uc.*' 'ud.*' 'multicast.*' 'srq.*' 'atomics.*' 'windows.*' 'cq.*' \
	'extended.*' 'states.*' 'device.*' 'limits.*' 'accounting.*' \
	'nccl_replay.*' 'scribble.*'
