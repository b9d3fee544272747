#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Runs on the machine, and types docs/dev/learning.md's commands into "make shell".
# shellcheck disable=SC2016 # the guests expand what is typed
set -u
readonly NEXT_HOST=$'\002o' END_THE_LAB=$'\002d'
folder=$(mktemp -d)
trap 'kill "$terminal" 2>/dev/null; rm -rf "$folder"' EXIT

# shows NAME PATTERN: waits for it, or fails the test NAME and ends.
shows() {
	while ((SECONDS < 500)) && kill -0 "$terminal" 2>/dev/null; do
		grep -qaE -- "$2" "$folder/screen" && return
		sleep 0.2
	done
	tail -c 3000 "$folder/screen" | cat -v
	printf '\nFAIL %s: the terminal never showed %s\n' "$1" "$2"
	exit 1
}

# passes NAME KEYS PATTERN
passes() {
	printf '%s\r' "$2" >&"$keyboard"
	shows "$1" "$3"
	echo "PASS $1"
}

mkfifo "$folder/keys"
: >"$folder/screen"
TERM=xterm script -qec 'stty rows 50 columns 132; exec make shell' /dev/null \
	<"$folder/keys" >"$folder/screen" 2>&1 &
terminal=$!
exec {keyboard}>"$folder/keys"

shows boots root@host1
shows boots root@host2
passes knows_its_width 'echo "columns=$COLUMNS"' columns=132
passes compiles 'cc -o /tmp/send examples/send.c examples/connection.c -libverbs &&
cc -o /tmp/cm examples/cm.c -lrdmacm -libverbs; echo "status=$?"' status=0
passes starts_a_server '/tmp/cm server 192.0.2.1' 'waiting.for.a.client'
passes reaches_it_from_the_next_host "${NEXT_HOST}example-cm client 192.0.2.1 hello" 'received.5.bytes'

printf %s "$END_THE_LAB" >&"$keyboard"
if wait "$terminal"; then
	echo "PASS ends"
else
	echo "FAIL ends: make shell exited with status $?"
	exit 1
fi
