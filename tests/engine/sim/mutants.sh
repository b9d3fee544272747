#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck disable=SC2317 # check calls the tests
#
# Breaks a copy of the engine in one place at a time. Each test passes if the
# simulator notices. Run it inside the lab's dev image.
set -uo pipefail
cd "$(dirname "$0")/../../.." || exit

make -s -j2 -C tests/engine/sim || exit
. tests/lib/lib.sh

# is_noticed FILE GOOD BAD [OPTION...]
is_noticed() {
	local text work=/tmp/mutant

	rm -rf "$work"
	mkdir "$work"
	cp -a engine "$work/engine"
	cp -a build/tests/sim "$work/obj"
	text=$(<"engine/$1")
	[[ $text == *"$2"* ]] || complain "engine/$1 no longer has '$2'" || return
	printf '%s\n' "${text/"$2"/"$3"}" >"$work/engine/$1"
	expect make -s -C tests/engine/sim SOURCE="$work" OBJ="$work/obj" || return
	gives 1 "$work/obj/sim" --seeds 1000 "${@:4}"
	says 'FAIL '
}

mutant() {
	check "$1" is_noticed "${@:2}"
}

mutant no-resend link/status.c 'losses != link->tx.peer_losses' 'false'
mutant no-ordering link/rx.c \
	'hold(link, frame, le32_to_cpu(header.seq))' \
	'hold(link, frame, link->rx.next)'
mutant no-failover link/status.c 'tx->silence >= SILENCE_LIMIT_NS' \
	'tx->silence >= TBV_NEVER'
mutant no-credits link/tx.c 'tbv_rail_room(rail) <= reserve' 'reserve < 0'
mutant no-reserve link/tx.c 'oldest ? RESERVE_OLDEST : RESERVE_RESEND' \
	'oldest ? RESERVE_NEW + 8 : RESERVE_RESEND'
mutant no-crc link/rx.c 'unlikely(frame->damaged)' 'false'
mutant no-runs transport/recv.c 'resp->in_run && in->run == resp->run' 'resp'
mutant no-psn transport/recv.c 'in->key != qp->attr.rq_psn' 'false'
mutant opens-any-responder transport/probe.c 'req->rc.opened ? 0 :' 'false ? 0 :'
mutant no-withdrawing transport/flush.c 'tbv_link_withdraw(link, seq, groups)' '(void)seq'
mutant no-asking-again transport/probe.c 'req->quiet_ticks < SILENT_TICKS' 'req'
mutant no-rest link/health.c 'health->resting = true' 'health->resting = false' \
	--scripted 'lossy_rails_*'
mutant never-stuck link/health.c 'max(outward, inward) >=' 'min(outward, inward) / 2 >= now +'
mutant no-header-check link/rx.c 'if (header->seal.check !=' 'if (!header && 0 !='
mutant no-fence transport/send.c 'send->flags & TBV_WORK_FENCE' 'false'
mutant torn-words transport/send.c '(send->remote.addr + req->offset + room) % 64' '0'
mutant no-range-check memory/access.c \
	'return tbv_region_covers(region, range->addr, range->length)' \
	'return true'
mutant wrong-lock-order transport/qp.c $'rx_lock);\n\ttbv_lock(&qp->tx_lock' \
	$'tx_lock);\n\ttbv_lock(&qp->rx_lock'
mutant no-new-maps relay/neighbours.c 'changed || port->is_new' 'changed && port->is_new' --relay
mutant torn-parcels relay/outgoing.c 'parcel->bytes + port->sent' 'parcel->bytes' --relay
mutant lent-frame-is-reused link/rx.c 'if (!frame->lent)' 'if (frame)' --relay
mutant loans-outlast-their-rail link/link.c 'if (has_lent)' 'if (has_lent && !link)' --scripted 'rail_that_*'

# Packed frames.
mutant withdraws-all transport/flush.c 'link, seq, groups)' 'link, seq, 0xffff)' --scripted 'withdrawing_*'
mutant gathers-for-good transport/send_done.c 'was_full || gathered' 'was_full || (gathered && !qp)' --scripted 'stream_*'
mutant full-slots-wait transport/gather.c 'takes_last_slot(qp);' '(takes_last_slot(qp) && !qp);' --scripted 'full_slots_ask_*'
mutant full-slots-strand transport/send_done.c 'proceed(qp, was_full)' 'proceed(qp, was_full && !qp)' --scripted 'full_slots_go_*'
mutant uneven-slices transport/send.c 'rails < 2 ||' 'rails < 99 ||' --scripted 'lone_message_*'
mutant delays-in-vain transport/recv.c 'TO_DELAY 32' 'TO_DELAY 1' --scripted 'acknowledgement_*'
mutant tops-up-rails link/tx.c 'link->tx.batched || !tbv_link_has_backlog(link)' link --scripted 'bulk_*'

# A send that loses its region in mid-message leaves bytes behind, which land on the next packet.
load=$'\tif (unlikely(!may_read(qp, send, size) ||\n\t\t     !tbv_qp_load(qp, send, packet->payload, size))) {'
stray=$'\tstatic u8 *stray;\n\tbool loaded = may_read(qp, send, size) && tbv_qp_load(qp, send, packet->payload, size);
	if (loaded && size && stray == packet->payload) *stray ^= 0xaa;
	stray = !loaded && req->offset ? packet->payload : NULL;
	if (!loaded) {'
mutant stray-copy transport/send.c "$load" "$stray"
mutant stray-copy-relayed transport/send.c "$load" "$stray" --relay
mutant closed-region-is-used memory/keys.c $'make_invalid(region);\n\t\tregion->domain = NULL;' '(void)region;'

# The rules of login and admission.
mutant no-echo login/login.c 'le64_to_cpu(wire->echo) == login->nonce &&' '' --scripted 'hello_that_*'
mutant old-login login/login.c 'tbv_before(hello->serial_seen, login->first_serial)' false --scripted 'no_earlier_*'
mutant old-serial login/login.c 'tbv_before(hello->serial, login->theirs.serial)' false --scripted 'no_earlier_*'
mutant no-repeat login/login.c '(!is_settled(login) && now >= login->repeat_at)' false --relay
mutant no-restart login/login.c 'restarted || why || leaving' 'why || leaving' --relay
mutant same-nonce login/login.c $'false);\n\trenew_nonce(login);' 'false);' \
	--scripted 'leg_starts_over_*'
mutant no-lapse login/login.c 'proof_has_lapsed(login, hello))' 'proof_has_lapsed(login, hello) && !now)' \
	--scripted 'leg_starts_over_*'
mutant own-guid login/login.c 'login->theirs.host_id == leg->peers->guid' false --scripted 'our_own_*'
mutant no-proof login/admit.c 'hello->proof == tbv_proof(leg, &peer->token, hello)' true --scripted 'guid_of_*'
mutant no-live-link login/admit.c 'peer && is_live(peer, now)' 'peer && !now && is_live(peer, now)' --scripted 'guid_of_*'
mutant no-leader login/admit.c '!leads && hello->proof' 'false && hello->proof' --scripted 'only_the_lower_*'
mutant stolen-mac login/admit.c 'if (tbv_claims_others_mac(peers, hello))' 'if (false)' --scripted 'mac_of_*'
mutant stolen-mac-later login/peers.c '!tbv_claims_others_mac(peers, hello)' true --scripted 'peer_cannot_*'
mutant no-goodbye login/peers.c 'why && list_empty' '!why && why && list_empty' --scripted 'goodbye_*'
mutant no-timeout login/peers.c 'now > peer->since + timeout_ns' false --scripted 'link_outlives_*'

# The handshake and the membership.
mutant no-signature login/handshake.c 'return !crypto_memneq(' 'return hello || !crypto_memneq(' --scripted 'recorded_*'
mutant unsigned-way login/handshake.c '{ .way = leg->way }' '{}' --scripted 'signature_*'
mutant free-pairings login/handshake.c 'shake->paid_until > now + PAIRING_CREDIT_NS' false --scripted 'flood_*'
mutant any-key login/trust.c 'tbv_same_key(&member->host.key, &host->key)' host --scripted 'copied_*'
mutant no-refusal login/admit.c '!tbv_trust_is_mutual(leg, hello)' false --scripted 'stranger_gets_*'
mutant lasting-seat login/trust.c 'remove_seat(trust, seat)' '(void)seat' --scripted 'seat_admits_one_*'
mutant never-settles login/trust.c '!(marks & TBV_MARK_EXPECTING)' false --scripted 'ring_forms_*'
mutant settles-early login/trust.c '!(marks & TBV_MARK_EXPECTING)' true --scripted 'seat_admits_the_*'
mutant introduced-again login/trust.c 'member->stage = TBV_SETTLED' '(void)member' --scripted 'forgotten_*'
mutant guid-is-identity login/trust.c 'find_former(leg->peers, &host) ||' 'false ||' --scripted 'member_with_*'
mutant copy-evicts login/trust.c '!is_linked(peers, member)' '(is_linked(peers, member), true)' --scripted 'clone_*'
mutant names-spread login/trust.c 'marks & TBV_MARK_NAMING' false --scripted 'named_*'
mutant relays-for-strangers relay/forward.c 'here && may_relay(relay, label)' 'here || may_relay(relay, label)' \
	--scripted 'stranger_behind_*'
mutant strangers-relay relay/route.c 'i < way->count - 1' false --scripted 'stranger_is_not_*'
mutant strangers-introduce relay/members.c 'reach = map->distances[host]' '(void)reach' --scripted 'stranger_cannot_*'
finish
