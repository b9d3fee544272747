# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# What the tests of old stock providers share.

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

mended_verbs_test() {
	tbv env -- verbs-test "$@"
}
