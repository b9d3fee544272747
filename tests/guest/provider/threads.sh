# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Threads on two CPUs, with each provider in turn.

unset RDMAV_DRIVERS
verbs_tests --prefix stock. --patience "$PATIENCE" 'threads.*'
export RDMAV_DRIVERS=usb4_rdma
verbs_tests --patience "$PATIENCE" 'threads.*'
