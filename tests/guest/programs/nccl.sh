# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# The IB transport inside conda-forge's libnccl; see helpers/nccl/transport.c.

# shellcheck disable=SC2034 # the library reads it
RANK_PROGRAM=(build/programs/nccl-transport build/programs/libnccl.so)

# transport [NAME=VALUE]... [OPTION]...
transport() {
	run_rank 0 NCCL_DEBUG_SUBSYS=INIT,NET,ENV "$@"
	says version=23203
	says_like '^checked=[0-9]{7}'
	says proven:
}

# No communicator is made, so the log has devices but no channels.
with_stock_provider() {
	transport
	log_means unproven '.hosts[0] | .devices == "[0]usb4_rdma0:1/RoCE" and .other_warning == null'
}

with_our_provider() {
	expect make -s -C provider install PREFIX=/usr
	transport RDMAV_DRIVERS=usb4_rdma LD_DEBUG=files LD_DEBUG_OUTPUT=/tmp/loaded NCCL_IB_USE_INLINE=1 \
		NCCL_GDR_FLUSH_DISABLE=0
	expect grep -q 'calling init: .*libusb4_rdma' /tmp/loaded.*
	# NCCL flushes only where it sees dma-buf support, which the stock provider lacks.
	says_like 'flushes=[1-9]'
}

both_cables_pulled() {
	pulling "0 1" $((512 << 10)) run_rank 1 --rounds 100000
	says "NCCL's result is"
	says "the command failed with status 3"
	log_means failed 'any(.hosts[0].remarks[]; .id | test("async-event|status-12"))'
}

no_device() {
	run_rank 1 NCCL_IB_HCA=none
	log_means unproven '.hosts[0].remarks[0].id == "no-device"'
}

check nccl.stock_provider with_stock_provider
check nccl.inline transport NCCL_IB_USE_INLINE=1
check nccl.several_qps_with_loss with_loss transport NCCL_IB_QPS_PER_CONNECTION=4 \
	NCCL_IB_SPLIT_DATA_ON_QPS=1 NCCL_IB_ADAPTIVE_ROUTING=1
check nccl.one_cable_pulled past_a_pull transport --rounds 6
check nccl.both_cables_pulled with_short_outages both_cables_pulled
check nccl.no_device no_device
check nccl.our_provider with_our_provider
