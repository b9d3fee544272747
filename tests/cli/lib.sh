# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# What the tests of tbv share, in the guests and outside them. The last
# command's output is in $OUT and its errors in $ERR.

# shellcheck source=../lab/lib.sh
. tests/lab/lib.sh

OUT=/tmp/out
ERR=/tmp/err

# gives STATUS COMMAND...
gives() {
	local status=0

	"${@:2}" >"$OUT" 2>"$ERR" || status=$?
	[[ $status != "$1" ]] || return 0
	cat "$OUT" "$ERR"
	complain "'${*:2}' gave status $status, not $1"
}

says() {
	grep -qF -- "$1" "$OUT" "$ERR" && return
	cat "$OUT" "$ERR"
	complain "the output lacks '$1'"
}

never_says() {
	! grep -F -- "$1" "$OUT" "$ERR" || complain "the output has '$1'"
}

# holds FILTER [FILE]: a jq filter is true of the output.
holds() {
	jq -e "$1" "${2:-$OUT}" >/dev/null && return
	jq -c 'del(.checks[]? | select(.status == "pass"))' "${2:-$OUT}"
	complain "not true of the output: $1"
}

# finds STATUS CHECK [TEXT]: in the output of tbv doctor --json.
finds() {
	holds "any(.checks[]; .status == \"$1\" and .check == \"$2\" and
		(\"\(.seen) \(.fix) \(.command)\" | contains(\"${3-}\")))"
}

clears() {
	holds "[.checks[] | select(.check == \"$1\").status] | unique == [\"pass\"]"
}

printed_fix() {
	jq -r "first(.checks[] | select(.check == \"$1\" and .status != \"pass\")).command" "$OUT"
}

# Runs the command that doctor printed for a check. The guests have no sudo.
apply_fix() {
	local command

	command=$(printed_fix "$1")
	echo "applying: $command"
	eval "${command//sudo /}" || complain "the fix '$command' failed"
}

# run_parts FOLDER PART...
run_parts() {
	local part started

	for part in "${@:2}"; do
		started=$SECONDS
		# shellcheck source=/dev/null
		. "tests/cli/$1/$part.sh" || TEST_ONLY='' check "cli.$part" false
		echo "$part took $((SECONDS - started)) s"
	done
}
