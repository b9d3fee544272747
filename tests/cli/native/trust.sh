# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# What tbv says of the membership, and what tbv up and tbv down would change for it.

KEY_A=$(printf 'a%.0s' {1..64})
KEY_B=$(printf 'b%.0s' {1..64})
KEY_C=$(printf 'c%.0s' {1..64})

# closed_machine [REFUSAL]: beta is a member.
closed_machine() {
	usb4_machine
	put "$USB4/trust" "public_key=$KEY_A" "refusals=${1-}" \
		"membership=member 0200000000000100 $KEY_B settled beta"$'\n'closed
}

lists_members() {
	closed_machine
	gives 0 tbv trust
	says "This host is ${KEY_A::32}."
	says "member beta, ${KEY_B::32}"
	gives 0 tbv status --json
	holds '.trust.closed and .trust.members[0].name == "beta" and .trust.refusals == []'
	tbv doctor --json >"$OUT"
	clears trust
}

# is_worded KEY STANDINGS NAME TEXT COMMAND
is_worded() {
	closed_machine "0200000000000109 $1 $2 $3"
	gives 0 tbv
	says "$4"
	says ": $5"
	gives 1 tbv doctor --json
	finds fail trust "$4"
	expect_equal "the fix" "$(printed_fix trust)" "$5"
}

words_refusals() {
	is_worded "$KEY_C" stranger,welcome gamma "gamma is refused, as it is not a member" "sudo tbv trust gamma"
	is_worded "$KEY_C" stranger,welcome --help "is not a member" "sudo tbv trust 0200000000000109"
	is_worded "$KEY_C" other_key,welcome beta "but another key" "sudo tbv trust ${KEY_C::32}"
	is_worded "$KEY_C" welcome,other_key gamma "gamma refuses this host" "sudo tbv trust ${KEY_A::32}"
	is_worded - key_not_loaded,welcome beta "run this on beta" "sudo tbv up"
}

# in_order TEXT...: the output has each, and in this order.
in_order() {
	local rest text

	rest=$(<"$OUT")
	for text; do
		[[ $rest == *"$text"* ]] || complain "'$text' is missing or too early" || return
		rest=${rest#*"$text"}
	done
}

lasts_as_long_as_the_firewall_rule() {
	usb4_machine
	gives 0 tbv up --dry-run --trust 192.168.8.1/24
	in_order "write /run/modprobe.d/tbv.conf" "write /run/tbv/members"
	gives 0 tbv up --dry-run --trust --persist 192.168.8.1/24
	in_order "write /etc/modprobe.d/tbv.conf" "write /etc/tbv/members"
	put /etc/ufw ufw.conf=ENABLED=yes
	gives 0 tbv up --dry-run --trust 192.168.8.1/24
	in_order "write /etc/modprobe.d/tbv.conf" "write /etc/tbv/members" "ufw allow in on tbv0"
}

ends_after_the_firewall_rule() {
	closed_machine
	put /etc tbv/members= modprobe.d/tbv.conf=
	put /var/lib/tbv 'state.json={"undo": [{"run": ["ufw", "delete"], "lasts": true}]}'
	gives 0 tbv down --dry-run
	in_order "ufw delete" "rm /etc/modprobe.d/tbv.conf" "rm /etc/tbv/members"
	put /etc/modprobe.d 'nixos.conf=options thunderbolt_ibverbs members_only=1'
	gives 0 tbv down --dry-run
	never_says members
}

# The first release opened the firewall and kept no members.
first_release_is_closed() {
	usb4_machine
	cp -r tests/cli/format-1/networkd/{etc,var} "$TBV_SYSROOT"
	gives 1 tbv doctor --json
	finds fail trust "tbv up --trust"
	gives 0 tbv up --dry-run
	says "write /etc/tbv/members"

	usb4_machine
	put /proc sys/kernel/random/boot_id=new
	put /etc/ufw ufw.conf=ENABLED=yes
	put /var/lib/tbv 'state.json={"undo": [{"run": ["ufw"], "lasts": true}], "boot": "old", "trust": true}'
	gives 0 tbv up --dry-run 192.168.8.1/24
	says "write /etc/tbv/members"
}

refuses_misuse() {
	closed_machine
	gives 2 tbv trust --json beta
	gives 2 tbv trust ''
	gives 1 tbv trust beta
	says_like "needs root|TBV_SYSROOT"
	gives 1 tbv sync-trust
	says TBV_SYSROOT
	remove "$USB4"
	gives 1 tbv trust
	says "the module is not loaded"
}

for test in lists_members words_refusals lasts_as_long_as_the_firewall_rule \
	ends_after_the_firewall_rule first_release_is_closed refuses_misuse; do
	check "cli.trust.$test" "$test"
done
