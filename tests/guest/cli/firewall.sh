# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Real firewalld on host 1, with its default zone.

firewalld_runs() {
	nft list chain inet firewalld filter_IN_public_allow 2>/dev/null | grep -q 'dport 22'
}

start_firewalld() {
	# Root needs no polkit, which is slow to start.
	rm -f /usr/share/dbus-1/system-services/org.freedesktop.PolicyKit1.service
	start_dbus
	expect firewalld --nopid
	PATIENCE=$((2 * PATIENCE)) eventually firewalld_runs
}

peer_is_blocked() {
	gives 1 tbv doctor --json --peer "$OTHER"
	finds fail peer-firewall "TCP from host2 to a high port of host1"
	finds pass peer-firewall "TCP from host1 to a high port of host2"
	expect_equal "the fix" "$(printed_fix peer-firewall)" "sudo tbv up --trust"
}

peer_is_admitted() {
	gives 0 tbv doctor --json --peer "$OTHER"
	clears peer-firewall
}

firewall_closed() {
	come_up_with_ssh root
	on 1 start_firewalld
	on 2 peer_is_blocked
	on 1 mended firewall "firewalld has tbv0 in the default zone"
	on 2 peer_is_admitted
}

distrust() {
	gives 0 tbv down
	says "firewall-cmd --zone=trusted --remove-interface=tbv0"
	! nft list table inet firewalld | grep tbv0 || complain "firewalld still names tbv0"
}

check cli.fault.firewalld firewall_closed
check cli.down.firewalld on 1 distrust
