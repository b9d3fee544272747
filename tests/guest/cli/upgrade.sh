# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# A chosen address outlasts a reload: with no network manager, and from the files
# that the first release wrote, which are in tests/cli/format-1.

. tests/guest/cli/managers.sh

CHOSEN=192.168.76.$LAB_HOST/23

# The steps in CHANGELOG.md.
reload_and_up() {
	meet
	expect modprobe -r "$MODULE"
	meet
	gives 0 tbv up
	says "tbv0 is $CHOSEN."
	expect has_address "$CHOSEN"
	await_rails 4
	meet
	expect ping -c 1 -W 20 "192.168.76.$((3 - LAB_HOST))"
}

leaves_nothing() {
	meet
	gives 0 tbv down
	never_says failed
	expect_equal "what is left" "$(tbv_files)" ""
	expect test ! -e /sys/class/net/tbv0
	meet
}

address_is_kept() {
	gives 0 tbv up "$CHOSEN"
	reload_and_up
}

persists_by_udev() {
	start_udev
	gives 0 tbv up --persist --mtu 4000
	meet
	expect modprobe -r "$MODULE"
	meet
	expect /usr/lib/systemd/systemd-modules-load
	eventually has_address "$CHOSEN"
	await_rails 4
	gives 0 tbv doctor --json
	holds '.node.mtu == 4000'
	leaves_nothing
}

format_1_opens() {
	local manager=networkd

	! is_server || manager=networkmanager
	expect cp -r "tests/cli/format-1/$manager"/{etc,var} /
	! is_server || chmod 600 /etc/NetworkManager/system-connections/tbv.nmconnection
	start_manager
	meet
	gives 0 tbv up
	says "tbv0 is $CHOSEN."
	reload_and_up
	gives 0 tbv status --json
	holds '.trust.closed and .trust.seats == [] and [.trust.members[].guid] == [.peers[].guid]'
	expect grep -qE "^member $(jq -r '.peers[0].guid' "$OUT") \\w{64} " /etc/tbv/members
	leaves_nothing
}

check cli.upgrade.address_is_kept address_is_kept
check cli.upgrade.persists_by_udev persists_by_udev
check cli.upgrade.format_1 format_1_opens
