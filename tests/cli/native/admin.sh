# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2016 # the hosts' shells expand these
#
# What tbv up, down and trust ask of each host's root. The stand-in for sudo only notes that, and
# wants the password that is in its host's file "password". The suite first-token has the real one.

. tests/cli/native/ring-of-four.sh

key_of() {
	printf %064x $((0xb0 + $1))
}

install_sudo() {
	local number

	program sudo "cd $DISK"'
		if [[ -e password && $1 == -n ]]; then
			echo "sudo: a password is required" >&2 && exit 1
		elif [[ -e password ]] && read -r typed && [[ $typed != "$(<password)" ]]; then
			echo "Sorry, try again." >&2 && exit 1
		fi
		until [[ $1 == */tbv ]]; do shift; done
		[[ $2 == --version ]] || echo "${*:2}" >>asked'
	program modinfo "cat $DISK/installed"
	for number in 1 2 3 4; do
		TBV_SYSROOT=${tree[h$number]} put "$USB4/trust" "public_key=$(key_of "$number")"
		TBV_SYSROOT=${tree[h$number]} put /sys/module/thunderbolt_ibverbs srcversion=OLD
	done
}

# was_asked HOST LINE...
was_asked() {
	expect_equal "what root did on $1" "$(at "$1" sh -c 'cat asked 2>/dev/null; rm -f asked')" "$(printf '%s\n' "${@:2}")"
}

# admitting NUMBER...
admitting() {
	local number

	printf admit
	for number; do
		printf ' member 020000000000010%d %s named h%d' "$number" "$(key_of "$number")" "$number"
	done
}

admits_exactly_the_named() {
	gives 0 typed up --hosts h1,h2,h3 --persist --trust
	was_asked h1 load "$(admitting 2 3)" "up --persist --trust"
	was_asked h3 load "$(admitting 1 2)" "up --persist --trust"
	was_asked h4
	says "were members before, and stay: h4"
	gives 2 typed up --hosts all 10.0.0.1/24
}

# on_terminal ARGUMENT...: what is typed comes from the input.
on_terminal() {
	at h1 ssh -q h1 "python3 -c 'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))' tbv $*"
}

passwords() {
	local odd="it's \$ecret"

	write h1 password "$odd"
	write h2 password "$odd"
	write h4 password other
	gives 0 on_terminal down --hosts h1,h2,h3,h4 <<<"$odd"$'\n\nwrong\nother'
	never_says "on h3:"
	was_asked h2 down
	was_asked h4 down
	gives 1 on_terminal down --hosts h4 <<<$'a\nb\nc'
	says "h4: sudo has refused the password"
	was_asked h4
}

finishes_after_a_failure() {
	write h3 password secret
	gives 1 typed up --hosts h1,h2,h3
	says "h3: sudo wants a password, and there is no terminal"
	says "done on h1, h2;"
	was_asked h2 load "$(admitting 1)" up
	at h3 rm password
	gives 0 typed up --hosts h1,h2,h3
	was_asked h2 load "$(admitting 1 3)" up
}

reloads_unless_a_job_runs() {
	write h2 installed NEW
	gives 0 typed run --hosts h3 --detach -- sleep 600
	gives 1 typed up --hosts h2,h3
	says "the job sleep uses the old one on h3"
	was_asked h2 load "$(admitting 3)" up
	gives 0 typed jobs stop sleep
	gives 0 typed up --hosts h2,h3
	was_asked h2 "load --again" "$(admitting 3)" up
}

forgets_everywhere() {
	gives 0 typed trust --hosts h1,h2,h3 --forget h4
	was_asked h3 "trust --forget h4"
	gives 1 typed trust --hosts all nobody
	says "no host 'nobody' is waiting"
}

# SSH knows only the LAN's addresses. The second command must not spoil the third.
# The address that was typed is also the way while the cables are down.
remembers_the_way() {
	name_hosts
	knows_keys_as 198.51.100.{1..4}
	gives 0 at h1 ssh -q 198.51.100.1 "tbv up --hosts $(seq -s, -f 198.51.100.%g 4) && tbv up --hosts all &&
		tbv run --hosts all -- hostname && tbv down --hosts all"
	says "[h3] h3"
	expect_equal "the last step on h3" "$(at h3 tail -n 1 asked)" down
	gives 0 at h1 ssh -q 198.51.100.1 'tbv run --hosts all -- printenv SSH_CONNECTION'
	says_like '^\[h3\] [0-9. ]+ 198.51.100.3 2222$'
	TBV_SYSROOT=${tree[h1]} remove "$USB4/peers"
	at h1 ssh -q 198.51.100.1 tbv status --json --hosts h1,h3 | sed 1d >"$OUT"
	holds '[.hosts[].error] == [null, null]'
}

set_up_ring && install_sudo || return
for name in admits_exactly_the_named passwords finishes_after_a_failure reloads_unless_a_job_runs forgets_everywhere \
	remembers_the_way; do
	check "cli.admin.$name" afresh "$name"
done
