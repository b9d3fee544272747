#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck disable=SC2317 # check calls the tests
#
# Two hosts under systemd trust each other with the last release's packages. They take the
# steps of CHANGELOG.md, one host after the other, and reboot. tests/packaging/run-upgrade starts it.
set -u
. tests/packaging/system.sh

OLD_VERSION=$(dpkg-deb --field /mnt/share/old/*-dkms_*.deb Version)
NEW_VERSION=$(<VERSION)
# This folder outlasts a reboot.
BEFORE=/var/lib/before-upgrade

runs_module() {
	expect_equal "the loaded module" "$(<"/sys/module/$MODULE/version")" "$1"
}

has_an_address() {
	[[ $(ip -4 -oneline address show tbv0) ]]
}

knows_peers_address() {
	[[ $(peer_field address) ]]
}

has_saved_peer() {
	grep -qsE '^member \w+ \w{64} settled host' /etc/tbv/members
}

is_linked() {
	eventually summary_is rails_up 4
	eventually has_an_address
	meet
	eventually knows_peers_address
	eventually ping -c 1 -w 2 "$(peer_field address)"
	eventually has_saved_peer
	gives 0 tbv trust --json
	holds '.closed and .seats == [] and .refusals == [] and [.members[].fingerprint | length] == [32]'
	meet
}

what_must_last() {
	sha256sum /etc/tbv/identity
	cat /etc/tbv/members "/sys/class/infiniband/$DEVICE/node_guid" /sys/class/net/tbv0/{address,mtu}
	tbv trust --json | jq -c '[., .members[] | {guid, fingerprint}]'
	ip -4 -oneline address show tbv0 | awk '{ print $4 }'
}

is_as_before() {
	runs_module "$NEW_VERSION"
	is_linked
	expect diff "$BEFORE" <(what_must_last)
	expect_payload $((20 * 65536)) perftest_by_peers_address
}

last_release_links() {
	spare_dkms_its_work
	expect dpkg --install /mnt/share/old/*.deb
	meet
	gives 0 tbv up --persist --trust
	runs_module "$OLD_VERSION"
	is_linked
	what_must_last >"$BEFORE"
}

installing_leaves_the_link() {
	expect dpkg --install /mnt/share/new/*.deb
	expect_equal "DKMS's versions" "$(dkms status | sed 's|.*/||; s/[,:].*//')" "$NEW_VERSION"
	expect grep -q '^remove .* check-unload' /etc/modprobe.d/thunderbolt-ibverbs.conf
	runs_module "$OLD_VERSION"
	expect summary_is rails_up 4
}

reload_and_up() {
	expect modprobe -r thunderbolt-ibverbs
	gives 0 tbv up
}

steps_keep_the_pair() {
	on 1 reload_and_up
	on 2 reload_and_up
	is_as_before
}

# The record of what to undo was begun by the last release.
down_undoes_both_releases() {
	meet
	gives 0 tbv down
	expect test ! -d "/sys/module/$MODULE"
	expect_equal "what is left" "$(grep -rls 'Written by tbv up' /etc)" ''
	expect test ! -e /etc/tbv/members
}

if ((LAB_BOOT == 1)); then
	check upgrade.last_release_links last_release_links
	check upgrade.installing_leaves_the_link installing_leaves_the_link
	check upgrade.steps_keep_the_pair steps_keep_the_pair
	sync
	meet
	((failed)) || labctl reboot
	finish
fi
check upgrade.pair_outlasts_a_reboot is_as_before
check upgrade.down_undoes_both_releases down_undoes_both_releases
finish
