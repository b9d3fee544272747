# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# What the parts that run in the guests share.

# shellcheck disable=SC2034 # the parts read it
OTHER=host$((3 - LAB_HOST))

as_nobody() {
	setpriv --reuid nobody --regid nogroup --clear-groups "$@"
}

status_holds() {
	tbv status --json --interval 0.01 | jq -e "$1" >/dev/null
}

await_rails() {
	eventually summary_is rails_up "$1"
}

other_address() {
	tbv status --json --interval 0.01 | jq -r '.peers[0].address'
}

# mended CHECK TEXT [PREFIX...]
mended() {
	gives 1 "${@:3}" tbv doctor --json
	finds fail "$1" "$2"
	apply_fix "$1"
	gives 0 "${@:3}" tbv doctor --json
	clears "$1"
}

# bench_pair COMMAND...: COMMAND ends in "tbv bench" and its options. Host 2 measures.
bench_pair() {
	local options=(--json --sizes "1,4099,64K" --seconds 0.05) server

	if is_server; then
		gives 0 "$@" "${options[@]}" &
		server=$!
		eventually has_ended_or "$server" listens_on 18520
		meet
		wait "$server" || complain "the waiting side failed"
	else
		meet
		gives 0 "$@" "${options[@]}" host1
	fi
}

# prove_perftest SERVER-ADDRESS COMMAND...
prove_perftest() {
	local address=$1

	shift
	if is_server; then
		serve "listens_on 18515" "$@"
	else
		call "$@" "$address"
	fi
	cp /tmp/output "$OUT"
}

# prove_iperf ADDRESS OPTION...: TCP alone proves nothing.
prove_iperf() {
	if is_server; then
		serve "listens_on 5201" iperf3 --server --one-off
		return
	fi
	meet
	gives 1 tbv prove --json "${@:2}" -- iperf3 --client "$1" --bytes 2M
	holds '.exit_status == 0 and .ip_bytes > 1000000 and .rdma_bytes < 10000'
}
