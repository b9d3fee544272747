#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck disable=SC2317 # check calls the tests
#
# A ring of four is set up with --trust in a seeded order, and then all reboot. After
# its tbv up, only udev loads and saves a host's members. tests/packaging/run-ring starts it.
set -u
. tests/packaging/system.sh

is_whole() {
	local host

	eventually summary_is peers_up 3
	for host in 1 2 3 4; do
		((host == LAB_HOST)) || eventually ping -c 1 -w 2 "192.168.9.$host"
	done
	gives 0 tbv trust --json
	holds '.closed and .seats == [] and .refusals == [] and [.members[].fingerprint | length] == [32, 32, 32]'
	meet
}

has_saved_all() {
	[[ $(grep -cE '^member \w+ \w{64} settled host' /etc/tbv/members) == 3 ]]
}

closes_in_any_order() {
	local host

	expect cp -r /mnt/share/root/{etc,usr} /
	expect tar -C /usr/lib/modules -xf /mnt/share/modules.tar
	expect udevadm control --reload
	for host in $(shuf -i 1-4 --random-source=<(sha256sum <<<"$SEED")); do
		echo "host $host is next"
		on "$host" gives 0 tbv up --persist --trust "192.168.9.$host/24"
	done
	never_says "udev does not run"
	is_whole
	eventually has_saved_all
}

outlasts_a_reboot() {
	expect_equal members_only "$(<"/sys/module/$MODULE/parameters/members_only")" Y
	is_whole
}

reload_host() {
	expect modprobe -r "$MODULE"
	expect modprobe "$MODULE"
}

outlasts_a_reload() {
	on 2 reload_host
	is_whole
}

if ((LAB_BOOT == 1)); then
	check trust.ring_closes_in_any_order closes_in_any_order
	sync
	meet
	((failed)) || labctl reboot
	finish
fi
check trust.ring_outlasts_a_reboot outlasts_a_reboot
check trust.ring_outlasts_a_reload outlasts_a_reload
finish
