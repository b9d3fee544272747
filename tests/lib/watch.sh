# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Watching the driver at work: its tracepoints and its threads.

TRACING=/sys/kernel/tracing
# shellcheck disable=SC2034 # for the tests
FIRST_PEER=/sys/devices/platform/$MODULE/peers/peer0

# start_tracing EVENT...: ours by name, and others as SYSTEM:NAME.
start_tracing() {
	[[ -e $TRACING/trace ]] || expect mount -t tracefs none "$TRACING"
	: >"$TRACING/trace"
	expect tee "$TRACING/set_event" <<<"$*"
}

# Leaves the trace in $OUT.
stop_tracing() {
	: >"$TRACING/set_event"
	forget_output
	cat "$TRACING/trace" >"$OUT"
}

set_parameter() {
	echo "$2" >"/sys/module/$MODULE/parameters/$1"
}

# keeping_poll_limits COMMAND...: it may change them.
keeping_poll_limits() {
	local folder=/sys/module/$MODULE/parameters least most

	least=$(<"$folder/poll_us") most=$(<"$folder/poll_max_us")
	"$@"
	set_parameter poll_us "$least"
	set_parameter poll_max_us "$most"
}

# thread_ms NAME: how long the threads of that name have run.
thread_ms() {
	local pid ns sum=0

	for pid in $(pgrep -x "$1"); do
		read -r ns _ <"/proc/$pid/schedstat"
		sum=$((sum + ns))
	done
	echo $((sum / 1000000))
}

thread_has_run() {
	(($(thread_ms "$1") > $2))
}

thread_sleeps() {
	[[ $(ps -o state= -C "$1") == I ]]
}
