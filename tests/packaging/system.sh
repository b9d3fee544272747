# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# For guests with their own systemd, and the module and tbv as a user would have them.

. tests/lib/lib.sh
PATH=/usr/local/bin:/usr/sbin:/usr/bin

peer_field() {
	tbv status --json | sed -n "/\"peers\"/,\$ s/.*\"$1\": *\"\\(.*\\)\".*/\\1/p" | head -n 1
}

perftest_by_peers_address() {
	SERVER_ON_CABLE=$(peer_field address) pair ib_write_bw -F -n 20 -s 65536
}

# For an installed module that is not signed, where signatures are enforced.
doctor_explains_unsigned() {
	meet
	expect rmmod "$MODULE"
	! modprobe "$MODULE" || complain "the unsigned module loaded"
	gives 1 tbv doctor
	says 'is not signed'
}
