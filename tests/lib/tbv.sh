# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Judges what tbv prints as JSON.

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
