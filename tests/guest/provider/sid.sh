# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# The provider as built for Debian unstable's rdma-core, under that libibverbs.

sid=$(lab/image provider-sid) || return
libraries=$sid/usr/lib/x86_64-linux-gnu
under_sid=("$libraries/ld-linux-x86-64.so.2" --library-path
	"$libraries:$libraries/libibverbs:$PWD/build/provider-sid")

# sid_tests PROGRAM PATTERN...
sid_tests() {
	local role=--connect

	! is_server || role=--listen
	meet
	results_of "${under_sid[@]}" "build/bin/$1" "$role" "$SERVER_ON_LAN" --prefix sid. \
		--only "$TEST_ONLY" "${@:2}"
}

sid_tests provider-test choice.ours_when_asked rereg.translation dmabuf.transfers 'batch.*'
sid_tests verbs-test 'extended.*' 'cq.*' 'srq.*'
check sid.perftest expect_payload $((20 * 16384)) \
	pair "${under_sid[@]}" "$sid/usr/bin/ib_write_bw" -F -n 20 -s 16384
