# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# rdma-core's own test suite. It stays on one host, so the hosts share it out.

start_soft_roce() {
	modprobe rdma_rxe &&
		rdma link add rxe0 type rxe netdev "$(lan_interface)"
}

if group_selected pyverbs; then
	start_soft_roce || return
	results_of tests/guest/programs/helpers/pyverbs_compare.py build/programs/pyverbs "$DEVICE" rxe0 \
		--host "$LAB_HOST" --hosts "$LAB_HOSTS" --only "$TEST_ONLY"
	rdma link delete rxe0
fi
