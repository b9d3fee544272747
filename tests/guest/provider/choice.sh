# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Which devices the provider takes. The soft-RoCE one is named to look like ours.

unset RDMAV_DRIVERS
provider_tests choice.stock_unless_asked
export RDMAV_DRIVERS=usb4_rdma

modprobe rdma_rxe && rdma link add usb4_rdma1 type rxe netdev "$(lan_interface)"
provider_tests choice.soft_roce_is_left_alone
rdma link delete usb4_rdma1
