# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Runs NCCL or RCCL as two ranks, under tbv prove and tbv env, and has tbv log read
# what it printed. The part gives its program in the array RANK_PROGRAM.

LIBRARY_LOG=$SCRATCH/library.log
# The hosts of the two ranks.
RANKS=(1 2)

has_rank() {
	[[ " ${RANKS[*]} " == *" $LAB_HOST "* ]]
}

# run_rank STATUS [NAME=VALUE]... [OPTION]...
run_rank() {
	local status=$1 settings=() side=--connect

	shift
	while [[ ${1-} == [A-Z]*=* ]]; do
		settings+=("$1")
		shift
	done
	meet
	has_rank || return 0
	((LAB_HOST != RANKS[0])) || side=--listen
	gives "$status" tbv prove -- tbv env -- env NCCL_DEBUG=INFO "${settings[@]}" \
		"${RANK_PROGRAM[@]}" "$side" "198.51.100.${RANKS[0]}" --patience "$PATIENCE" "$@"
	cat "$OUT" "$ERR" >"$LIBRARY_LOG"
}

# log_means VERDICT [FILTER]: the filter is for jq.
log_means() {
	has_rank || return 0
	tbv log --json "$LIBRARY_LOG" >"$SCRATCH/verdict"
	holds ".verdict == \"$1\" and (${2:-true})" "$SCRATCH/verdict"
}

has_moved() {
	(($(payload_bytes) >= $1))
}

# pulling CABLES BYTES COMMAND...: pulls them once so much of the payload has moved.
pulling() {
	local cable puller start

	start=$(payload_bytes)
	if is_server; then
		{
			eventually has_moved $((start + $2)) || exit
			for cable in $1; do
				labctl unplug "$cable"
			done
			payload_bytes >"$SCRATCH/pulled-at"
		} &
		puller=$!
	fi
	"${@:3}"
	! is_server || wait "$puller" || complain "the cables were not pulled"
	meet
	for cable in $1; do
		on 1 labctl plug "$cable"
	done
	expect labctl up
}

# After pulling: the job went on for at least so many bytes.
went_on() {
	! is_server || expect has_moved $(($(<"$SCRATCH/pulled-at") + $1))
}

# with_loss COMMAND...
with_loss() {
	local before

	before=$(<"$PORT_DIR/hw_counters/frames_resent")
	on 1 labctl set loss=0.01
	"$@"
	on 1 labctl set loss=0
	expect file_above "$PORT_DIR/hw_counters/frames_resent" "$before"
}

# with_short_outages COMMAND...
with_short_outages() {
	local file=/sys/module/$MODULE/parameters/qp_timeout_ms usual

	usual=$(<"$file")
	echo 3000 >"$file"
	"$@"
	echo "$usual" >"$file"
}
