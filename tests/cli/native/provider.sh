# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# doctor names the faults of the rxe provider that libibverbs has loaded.

# examine_with LIBRARY...
examine_with() {
	printf '7f0000000000-7f0000001000 r-xp 00000000 08:01 7 /usr/lib/%s\n' "$@" \
		>"$TBV_SYSROOT/proc/self/maps"
	gives 0 tbv doctor --json
}

provider_faults() {
	local rxe=libibverbs/librxe-rdmav34.so

	usb4_machine
	examine_with libibverbs.so.1.14.38.0 "$rxe"
	finds warn provider-faults "overfill"
	examine_with libibverbs.so.1.14.54.0 "$rxe"
	finds warn provider-faults "rdma-core 54, unless patched: ibv_end_poll()"
	examine_with libibverbs.so.1.14.55.0 "$rxe"
	finds warn provider-faults "unless patched: ibv_next_poll()"
	examine_with libibverbs.so.1.15.59.0 "$rxe"
	finds warn provider-faults "unless patched: ibv_wr_set_inline_data_list()"
	expect_equal "the fix" "$(printed_fix provider-faults)" "eval \"\$(tbv env)\""
	examine_with libibverbs.so.1.14.39.0 "$rxe" tbv/tbv-mend.so
	finds pass provider-faults "the library of tbv env"
	examine_with libibverbs.so.1.14.38.0 "$rxe" tbv/tbv-mend.so
	finds warn provider-faults "overfill the send queue programs"
	examine_with libibverbs.so.1.16.64.0 "$rxe"
	finds pass provider-faults "no known fault"
	examine_with libibverbs.so.1 "$rxe"
	finds unknown provider-faults
	examine_with libibverbs.so.1.14.44.0 "$rxe" libusb4_rdma-rdmav34.so
	never_says provider-faults

	roce_machine
	examine_with libibverbs.so.1.14.44.0 "$rxe"
	never_says provider-faults
}

check cli.doctor.provider_faults provider_faults
