# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# An ordinary user runs perftest from other releases' roots, which hold nothing
# of ours.

# perftest_from ROOT PROGRAM
perftest_from() {
	expect_payload $((20 * 16384)) pair tests/guest/programs/helpers/in-root "$@" -F -n 20 -s 16384
}

for suite in bookworm sid; do
	root=$(lab/image "$suite") || return
	! is_server || dpkg-query --admindir="$root/var/lib/dpkg" --show libibverbs1
	for program in ib_send_lat ib_write_bw ib_read_bw; do
		check "$suite.$program" perftest_from "$root" "$program"
	done
done

bookworms_verbs_test() {
	with_library_of "$(lab/image bookworm)" verbs-test "$@"
}

# The tests accept a provider without the faults, so see that this one has them.
faults_are_named() {
	dmesg --clear
	meet
	expect across bookworms_verbs_test --prefix bookworm. 'extended.*' 'cq.*' 'srq.*' 'ud.*'
	is_server || expect_equal "the faults in the kernel's log" \
		"$(dmesg | grep -o 'ibv_[a-z_]*() does' | sort -u | xargs)" \
		"ibv_end_poll() does ibv_wr_set_inline_data_list() does"
}

check bookworm.faults_are_named faults_are_named
