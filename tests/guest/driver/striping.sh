# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# One QP uses every rail. The cap is far below what the emulated CPUs can move,
# so the router sets the pace and the result does not depend on the machine.

RAIL_BITS_PER_SECOND=16M

# Sets kbits to what perftest measures on the client.
measure() {
	pair ib_write_bw -F -s 1048576 -n "$1" --report_gbits --output bandwidth
	kbits=$(awk '{ printf "%d", $1 * 1000000 }' "$OUT")
}

expect_even_shares() {
	local before after rail total=0
	local keys=(host2.cable{0,1}.rail{0,1}.bytes)

	meet
	mapfile -t before < <(labctl stats "${keys[@]}")
	"$@"
	mapfile -t after < <(labctl stats "${keys[@]}")
	for rail in "${!keys[@]}"; do
		total=$((total + after[rail] - before[rail]))
	done
	expect_at_least "what all rails carried" "$total" 1000000
	for rail in "${!keys[@]}"; do
		expect_at_least "${keys[rail]}" $((after[rail] - before[rail])) $((total / 6))
	done
}

four_rails_against_one() {
	local kbits four

	labctl set rate=$RAIL_BITS_PER_SECOND
	expect_even_shares measure 20
	four=$kbits

	meet
	! is_server || labctl unplug 1
	reload lanes=1
	expect summary_is rails_up 1
	measure 5
	if ! is_server; then
		echo "one rail: $kbits kb/s, four rails: $four kb/s" >/tmp/figures
		expect_at_least "one rail's kb/s" "$kbits" 1
		expect_at_least "four rails' kb/s" "$four" $((kbits * 34 / 10))
	fi

	meet
	labctl set rate=0
	! is_server || labctl plug 1
	reload
}

one_message_at_a_time() {
	labctl set rate=$RAIL_BITS_PER_SECOND
	expect_even_shares pair ib_write_bw -F -s 262144 -n 12 --tx-depth 1
	meet
	labctl set rate=0
}

check striping.one_message_uses_every_rail one_message_at_a_time
check striping.four_rails_give_3.4_times_one four_rails_against_one
[[ ! -f /tmp/figures ]] || cat /tmp/figures
