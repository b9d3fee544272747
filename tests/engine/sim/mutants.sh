#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Breaks a copy of the engine in one place at a time. Each test passes if the
# simulator notices. Run it inside the lab's dev image.
set -uo pipefail
cd "$(dirname "$0")/../../.." || exit

make -s -j2 -C tests/engine/sim || exit
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
status=0

# try FILE GOOD BAD [OPTION...]: prints the simulator's complaint, or why there is none.
try() {
	local text output
	rm -rf "$work/engine" "$work/obj"
	cp -a engine "$work/engine"
	cp -a build/tests/sim "$work/obj"
	text=$(<"engine/$1")
	if [[ $text != *"$2"* ]]; then
		echo "engine/$1 no longer has '$2'"
		return 1
	fi
	printf '%s\n' "${text/"$2"/"$3"}" >"$work/engine/$1"
	if ! make -s -C tests/engine/sim SOURCE="$work" OBJ="$work/obj" >&2; then
		echo "the mutant does not build"
		return 1
	fi
	output=$("$work/obj/sim" --seeds 1000 "${@:4}" 2>&1)
	if [[ $output != *"FAIL "* ]]; then
		echo "the simulator did not notice"
		return 1
	fi
	sed -n '/^connection /d; /^=*$/d; s/^FAIL simulation: \(seed [0-9]*\).*/\1/; s/^FAIL \(.*\):.*/\1/; p' \
		<<<"$output" | sed -n '1p; $p' | paste -sd ,
}

# mutant NAME FILE GOOD BAD [OPTION...]
mutant() {
	local verdict
	# shellcheck disable=SC2053 # TEST_ONLY is a pattern
	[[ $1 == ${TEST_ONLY:-*} ]] || return 0
	if verdict=$(try "${@:2}"); then
		echo "$verdict"
		echo "PASS $1"
	else
		echo "FAIL $1: $verdict"
		status=1
	fi
}

mutant no-resend link/status.c 'losses != link->tx.peer_losses' 'false'
mutant no-ordering link/rx.c \
	'hold(link, frame, le32_to_cpu(header.seq))' \
	'hold(link, frame, link->rx.next)'
mutant no-failover link/status.c 'tx->silence >= SILENCE_LIMIT_NS' \
	'tx->silence >= TBV_NEVER'
mutant no-credits link/tx.c 'tbv_rail_room(rail) > reserve' 'reserve >= 0'
mutant no-reserve link/tx.c 'oldest ? RESERVE_OLDEST : RESERVE_RESEND' \
	'oldest ? RESERVE_NEW + 8 : RESERVE_RESEND'
mutant no-crc link/rx.c 'unlikely(frame->damaged)' 'false'
mutant no-runs transport/recv.c 'resp->in_run && in->run == resp->run' 'resp'
mutant no-psn transport/recv.c 'in->key != qp->attr.rq_psn' 'false'
mutant opens-any-responder transport/probe.c 'req->opened ? 0 :' 'false ? 0 :'
mutant no-withdrawing transport/flush.c 'tbv_link_withdraw(link, seq)' '(void)seq'
mutant no-asking-again transport/probe.c 'req->quiet_ticks < SILENT_TICKS' 'req'
mutant no-rest link/health.c 'health->resting = true' 'health->resting = false' \
	--scripted 'lossy_rails_*'
mutant never-stuck link/health.c 'max(outward, inward) >=' 'min(outward, inward) / 2 >= now +'
mutant no-header-check link/rx.c 'if (header->seal.check !=' 'if (!header && 0 !='
mutant no-fence transport/send.c 'send->flags & TBV_WORK_FENCE' 'false'
mutant torn-words transport/send.c '(send->remote.addr + req->offset) % 64' '0'
mutant no-range-check memory/access.c \
	'return tbv_region_covers(region, range->addr, range->length)' \
	'return true'
mutant wrong-lock-order transport/qp.c $'rx_lock);\n\ttbv_lock(&qp->tx_lock' \
	$'tx_lock);\n\ttbv_lock(&qp->rx_lock'
mutant no-new-maps relay/forward.c 'changed || hop->is_new' 'changed && hop->is_new' --relay
mutant torn-parcels relay/forward.c 'hop->leaving->bytes + hop->sent' 'hop->leaving->bytes' --relay

# The rules of login and admission.
mutant no-echo login/login.c 'hello->echo == login->nonce && !is_replay' '!is_replay' --scripted 'hello_that_*'
mutant old-login login/login.c 'tbv_before(hello->serial_seen, login->first_serial)' false --scripted 'no_earlier_*'
mutant old-serial login/login.c 'tbv_before(hello->serial, login->theirs.serial)' false --scripted 'no_earlier_*'
mutant no-repeat login/login.c '(!is_settled(login) && now >= login->repeat_at)' false --relay
mutant no-restart login/login.c 'restarted || why || leaving' 'why || leaving' --relay
mutant same-nonce login/login.c $'false);\n\trenew_nonce(login);' 'false);' --relay
mutant no-lapse login/login.c 'proof_has_lapsed(login, hello))' 'proof_has_lapsed(login, hello) && !now)' \
	--scripted 'leg_starts_over_*'
mutant own-guid login/login.c 'login->theirs.host_id == leg->peers->guid' false --scripted 'our_own_*'
mutant no-proof login/admit.c 'hello->proof == tbv_proof(leg, &peer->token, hello)' true --scripted 'guid_of_*'
mutant no-live-link login/admit.c 'peer && is_live(peer, now)' 'peer && !now && is_live(peer, now)' --scripted 'guid_of_*'
mutant no-leader login/admit.c '!leads && hello->proof' 'false && hello->proof' --relay
mutant stolen-mac login/admit.c 'if (tbv_claims_others_mac(peers, hello))' 'if (false)' --scripted 'mac_of_*'
mutant stolen-mac-later login/peers.c '!tbv_claims_others_mac(peers, hello)' true --scripted 'peer_cannot_*'
mutant no-goodbye login/peers.c 'why && list_empty' '!why && why && list_empty' --scripted 'goodbye_*'
mutant no-timeout login/peers.c 'now > peer->since + timeout_ns' false --scripted 'link_outlives_*'
exit $status
