# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# The module unloads and loads on either host, and the link returns.

identity() {
	cat "/sys/class/infiniband/$DEVICE/node_guid" /sys/class/net/tbv0/address
}

# reload_on HOST [COMMAND...]: HOST runs COMMAND while it has no module.
reload_on() {
	local before

	before=$(identity)
	meet
	if ((LAB_HOST == $1)); then
		expect rmmod "$MODULE"
		expect test ! -e "/sys/class/infiniband/$DEVICE"
		"${@:2}"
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

# With no interrupt, only the driver can clear what the last frames have set.
rings_are_left_clean() {
	local before pinger

	before=$(labctl stats host1.stale_status)
	if is_server; then
		labctl set host1.irq_loss=1
	else
		ping -q -i 0.01 192.0.2.1 &
		pinger=$!
	fi
	reload_on 1 labctl set host1.irq_loss=0
	is_server || kill "$pinger"
	expect_equal "rings started with a status" "$(labctl stats host1.stale_status)" "$before"
}

unload_while_posting() {
	meet
	MAY_UNLOAD=1 expect across verbs-test 'removal.*'
	expect test ! -d "/sys/module/$MODULE"
	reload
}

check reload.host_1 reload_on 1
check reload.host_2 reload_on 2
check reload.unload_while_posting unload_while_posting
check reload.rings_are_left_clean rings_are_left_clean
