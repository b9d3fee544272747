# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Tests whose steps every host runs together. A failed step never ends a test
# early, since the other hosts wait at its barriers; later waits are cut short.

failure=
failed_tests=0

fail() {
	[[ $failure ]] || failure=$*
	return 1
}

# expect WHAT COMMAND...
expect() {
	"${@:2}" || fail "expected $1"
}

# await SECONDS WHAT COMMAND...
await() {
	local deadline=$((SECONDS + $1))

	until "${@:3}"; do
		[[ -z $failure ]] && ((SECONDS < deadline)) || fail "no $2 within $1 s" || return
		sleep 0.1
	done
}

not() {
	! "$@"
}

together() {
	labctl sync step || exit
}

# on HOST COMMAND...: between two barriers, so that every host knows that it happened.
on() {
	together
	((LAB_HOST != $1)) || "${@:2}" || fail "${*:2} failed"
	together
}

counter_above() {
	(($(labctl stats "$1") > $2))
}

report() {
	if [[ $failure ]]; then
		echo "FAIL $1: $failure"
		dmesg | tail -n 15
		failed_tests=$((failed_tests + 1))
	else
		echo "PASS $1"
	fi
	failure=
}

selected() {
	# shellcheck disable=SC2053 # a pattern is meant
	[[ $1 == ${TEST_ONLY:-*} ]]
}

# run_test NAME COMMAND...
run_test() {
	selected "$1" || return 0
	"${@:2}"
	on 1 labctl reset
	report "$1"
}

finish() {
	exit $((failed_tests > 0))
}
