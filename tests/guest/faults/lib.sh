# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Cables, controllers and peers that misbehave.

keep_only_rxe

# Each frame comes just before the interrupt is turned on, and each ping waits for
# the last one's answer, so only the backup timer would find a forgotten frame.
# No frame has an interrupt on its way for that timer to beat.
no_wake_up_is_lost() {
	local before silent

	router set "unmask=$1" rx_moment=unmask rate=0
	on 1 ping -q -c 1 192.0.2.2
	before=$(driver_count interrupt_rescues)
	silent=$(labctl stats "host$LAB_HOST.silent_unmasks")
	meet
	if is_server; then
		for _ in $(rounds 2 4 30); do
			expect ping -qA -c 50 -w "$PATIENCE" -s $((RANDOM % 9000)) 192.0.2.2
		done
	fi
	meet
	expect counter_above "host$LAB_HOST.silent_unmasks" "$silent"
	expect_equal "the count of rescues" "$(driver_count interrupt_rescues)" "$before"
}
