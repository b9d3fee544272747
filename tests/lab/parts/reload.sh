# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# The module unloads and loads on either host, and the link returns.

identity() {
	cat "/sys/class/infiniband/$DEVICE/node_guid" /sys/class/net/tbv0/address
}

reload_on() {
	local before

	before=$(identity)
	meet
	if ((LAB_HOST == $1)); then
		expect rmmod "$MODULE"
		expect test ! -e "/sys/class/infiniband/$DEVICE"
		meet
		expect labctl load
	else
		eventually summary_is rails_up 0
		meet
		expect labctl up
	fi
	expect_equal "the GUID and MAC" "$(identity)" "$before"
	expect_traffic
}

check reload.host_1 reload_on 1
check reload.host_2 reload_on 2
