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

# with_library_of ROOT COMMAND...: our own programs need this root's libc, so only
# libibverbs and its providers are replaced.
with_library_of() {
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount bash -ec '
		for name in libibverbs.so.1 libibverbs; do
			mount --bind "$1/$2/$name" "/$2/$name"
		done
		mount -t tmpfs tmpfs /etc/libibverbs.d
		echo "driver rxe" >/etc/libibverbs.d/rxe.driver
		exec "${@:3}"
	' with-library "$1" usr/lib/x86_64-linux-gnu "${@:2}"
}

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
