# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Under tbv env, this image's stock provider has none of its faults.

doctor_is_content() {
	tbv env -- tbv doctor --json >"$OUT"
	clears provider-faults
}

# As for a launcher in a container, each of which brings a copy.
loaded_twice() {
	expect cp "$(tbv env -- printenv LD_PRELOAD)" /tmp/copy.so
	LD_PRELOAD=/tmp/copy.so expect mended_verbs_test --loopback intact.a_batch_empties_the_cq
}

renamed_device() {
	expect rdma dev set usb4_rdma0 name other0
	expect mended_verbs_test --loopback --device other0 intact.inline_lists
	expect rdma dev set other0 name usb4_rdma0
}

meet
results_of across mended_verbs_test --only "$TEST_ONLY" 'intact.*'
check mend.doctor doctor_is_content
check mend.loaded_twice loaded_twice
check mend.renamed_device renamed_device
