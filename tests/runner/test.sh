#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Checks that tests/run lets no kind of failure pass, on a copy of it that has
# made-up suites.
set -u
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
mkdir -p "$tree/tests/made-up"
cp tests/run "$tree/tests/"
cat >"$tree/tests/made-up/suites" <<'END'
good     both  9  echo PASS a; echo '[1] PASS b'; echo 'SKIP c: no reason'
mixed    both  9  echo '[1] FAIL a: why'; echo '[2] PASS a'; exit 1
dies     both  9  echo PASS a; exit 3
silent   both  9  true
hangs    both  1  echo PASS a; sleep 30
long     full  9  echo PASS a
picks    both  9  [ "$TEST_ONLY" = one ] && echo PASS one
END

status=0
# expect NAME STATUS LAST_LINE ARGUMENT...
expect() {
	local output got
	output=$("$tree/tests/run" "${@:4}" 2>&1)
	got="$? ${output##*$'\n'}"
	if [[ $got == "$2 $3" ]]; then
		echo "PASS $1"
	else
		echo "FAIL $1: got '$got'"
		status=1
	fi
}

expect skip_is_not_a_pass 0 '2 passed, 0 failed' good
expect worst_host_counts 1 '0 passed, 1 failed' mixed
expect death_fails 1 '1 passed, 1 failed' dies
expect silence_fails 1 '0 passed, 1 failed' silent
expect hang_fails 1 '1 passed, 1 failed' hangs
expect quick_leaves_out_long 0 '2 passed, 0 failed' '[gl]o*'
expect full_includes_long 0 '3 passed, 0 failed' --full '[gl]o*'
expect one_test 0 '1 passed, 0 failed' picks:one
exit $status
