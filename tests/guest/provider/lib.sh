# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Installs the provider in a guest, and chooses it for all that follows.

# provider_tests PATTERN...: provider-test prints the results itself.
provider_tests() {
	meet
	results_of across provider-test --only "$TEST_ONLY" "$@"
}

make -s -C provider install PREFIX=/usr || return
export RDMAV_DRIVERS=usb4_rdma
