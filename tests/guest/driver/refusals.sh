# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# A verb that is refused says why, but only to whoever has asked.

# set_debug +p|-p
set_debug() {
	expect tee /proc/dynamic_debug/control <<<"module $MODULE $1"
}

# Leaves the kernel's log in $OUT.
provoke_refusals() {
	dmesg --clear
	meet
	expect across verbs-test limits.one_more_is_refused limits.reads_in_flight \
		states.illegal_moves_are_refused
	gives 0 dmesg
}

reasons_are_logged() {
	set_debug +p
	provoke_refusals
	set_debug -p
	says "$DEVICE: max_send_wr is 32768, above 32767"
	says "$DEVICE: max_inline_data is 513, above 512"
	says "$DEVICE: the number of receives is 32768, above 32767"
	says_like "$DEVICE: QP [0-9]+: max_rd_atomic is [0-9]+, not 0 to "
	says_like "$DEVICE: QP [0-9]+ cannot go from INIT to RTR with the attributes 0x1\b"

	provoke_refusals
	never_says max_send_wr
	never_says 'cannot go from'
}

check refusals.reasons_are_logged reasons_are_logged
