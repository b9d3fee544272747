# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# What our provider adds. It needs two CPUs.

no_dmabuf_is_left() {
	grep -q '^Total 0 objects' /sys/kernel/debug/dma_buf/bufinfo
}

# No core is left for the poller, so the program's own calls take frames.
program_receives() {
	local spinner

	taskset 1 sh -c 'while :; do :; done' &
	spinner=$!
	start_tracing tbv_frame_in
	pair env RDMAV_DRIVERS=usb4_rdma taskset 2 ib_send_lat -F -n 200
	kill "$spinner"
	stop_tracing
	# Softirqs are off, and none is being served.
	says_like 'ib_send_lat-[0-9]+ +\[001\] b.\.[0-9.]+ .* data '
}

provider_tests choice.ours_when_asked 'rereg.*' 'dmabuf.*' 'queues.*' 'batch.*'
check dmabuf.none_is_left eventually no_dmabuf_is_left
check polling.program_receives program_receives

keeping_poll_limits provider_tests 'doorbell.*'
