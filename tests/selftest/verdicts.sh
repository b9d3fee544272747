#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Runs on the machine. A lab that could not fail would prove nothing, so make it fail.
# shellcheck disable=SC2016 # the guests expand their scripts
set -u
status=0
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# fails NAME SCRIPT PATTERNS OPTION...: the run must fail and print each line of PATTERNS.
fails() {
	local name=$1 pattern problem=

	# shellcheck disable=SC2053 # a pattern is meant
	[[ $name == ${TEST_ONLY:-*} ]] || return 0
	echo "$2" >"$folder/script"
	lab/run --no-module --bench --cables 1 "${@:4}" "$folder/script" &>"$folder/log" &&
		problem="the run passed"
	while read -r pattern; do
		grep -q -- "$pattern" "$folder/log" || problem="no '$pattern' in the output"
	done <<<"$3"
	if [[ $problem ]]; then
		cat "$folder/log"
		echo "FAIL $name: $problem"
		status=1
	else
		echo "PASS $name"
	fi
}

fails "a bad option is named" : "mesh, ring or line" --topology star
fails "a bad setting is named" : "the values are 0 to 1" --set loss=2
fails "a bad kernel is named" : "no kernel '2.6'" --kernel 2.6

fails "a panic fails the run and frees the barriers" \
	'((LAB_HOST == 1)) || echo c >/proc/sysrq-trigger; labctl sync never || exit 7' \
	"host 2: the kernel reported a fault
	host 2 died before it reached 'never'
	host 1: the script ended with status 7"

[[ ${1-} == long ]] || exit $status

fails "a hang times out with stacks" 'sleep 1000' \
	"timed out after 40 s
	Show Blocked State" --hosts 1 --timeout 40

# Without its logout, thunderbolt-net's peer goes on sending. It warns if a
# frame arrives while it stops, so lose those.
fails "sending into a disabled path fails the run" '
	. tests/faults/steps.sh
	modprobe thunderbolt_net
	eventually ip address add "203.0.113.$LAB_HOST/24" dev thunderbolt0 2>/dev/null
	ip link set thunderbolt0 up
	eventually ping -qc 1 -W 1 "203.0.113.$((3 - LAB_HOST))"
	router set control_loss=1 loss=1
	on 2 ip link set thunderbolt0 down
	router set loss=0
	on 1 not ping -c 1 -W 1 203.0.113.2' \
	"violation: host 1, controller 0: sent on cable 0, rail 0, whose path host 2 has disabled"
exit $status
