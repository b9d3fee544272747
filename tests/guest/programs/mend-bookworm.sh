# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Debian 12's rdma-core moves the right bytes under tbv env, and not without.

DEBIAN_12=$(lab/image bookworm) || return

# Runs verbs-test. ENV_OPTION is for tbv env.
on_debian_12() {
	with_library_of "$DEBIAN_12" tbv env ${ENV_OPTION:+"$ENV_OPTION"} -- verbs-test "$@"
}

fails_unmended() {
	local name

	for name in inline_lists inline_list_that_reads_as_an_sge a_batch_empties_the_cq threads_share_a_cq; do
		ENV_OPTION=--no-preload gives 1 on_debian_12 --loopback "intact.$name"
		says "FAIL intact.$name"
	done
}

meet
results_of across on_debian_12 --prefix bookworm. --only "$TEST_ONLY" 'intact.*'
check bookworm.fails_unmended fails_unmended
