# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# What our provider adds. It needs two CPUs.

POLL_US=/sys/module/$MODULE/parameters/poll_us

no_dmabuf_is_left() {
	grep -q '^Total 0 objects' /sys/kernel/debug/dma_buf/bufinfo
}

take_interrupts_on_cpu_0() {
	local handler

	for handler in /proc/irq/*/thunderbolt; do
		echo 0 >"${handler%/*}/smp_affinity_list"
	done
}

provider_tests choice.ours_when_asked 'rereg.*' 'dmabuf.*' 'queues.*' 'batch.*'
check dmabuf.none_is_left eventually no_dmabuf_is_left

take_interrupts_on_cpu_0
usual_poll_us=$(<"$POLL_US")
provider_tests 'doorbell.*'
echo "$usual_poll_us" >"$POLL_US"
