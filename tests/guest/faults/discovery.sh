# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Host 1's Thunderbolt core misses or misreads the news of host 2's services.
. tests/guest/faults/forge.sh

DISCOVERY_UUID=b638d70e42ff40bb97c290e2c0b2ff07
PROPERTIES_RESPONSE=4
ROOT_MAGIC=0x55584401
FORGED_VENDOR=0xbad

sees_no_service() {
	! grep -qsx usb4rdma /sys/bus/thunderbolt/devices/*/key
}

sees_network_on_cable_0() {
	grep -qsx network /sys/bus/thunderbolt/devices/0-1.*/key
}

has_forged_vendor() {
	grep -qx "$FORGED_VENDOR" /sys/bus/thunderbolt/devices/0-1/vendor
}

# load_under SETTING COMMAND...: host 1 runs the command before the setting ends.
load_under() {
	on 2 rmmod "$MODULE"
	! is_server || await sees_no_service
	router set "$1"
	on 2 modprobe "$MODULE"
	expect "${@:2}"
	on 1 sees_no_service
	router reset
	new_qps_work
}

# The core tries 11 times on each of the two cables.
core_gave_up_notices() {
	is_server || (($(dmesg | grep -c 'failed to send properties changed') >= 22))
}

# immediate KEY VALUE: the key's eight letters go as two numbers.
immediate() {
	put 4 $(($1 >> 32))
	put 4 "$1"
	put 4 0x76000001
	put 4 "$2"
}

# answer_for_host_2 MAGIC COMMAND...: gives a directory without services, in the
# last generation that there can be. The command tells if host 1 has read it.
answer_for_host_2() {
	local dwords=10

	is_server || return 0
	frame=
	put 4 $((15 + dwords))
	frame+=$DISCOVERY_UUID
	put 4 "$PROPERTIES_RESPONSE"
	frame+=$(printf '%064d' 0)
	put 2 0
	put 2 "$dwords"
	put 4 -1
	put 4 "$1"
	put 4 $((dwords - 2))
	immediate 0x76656e646f726964 "$FORGED_VENDOR" # vendorid
	immediate 0x6465766963656964 1                # deviceid
	labctl inject host2.cable0.control "$frame" && "${@:2}"
}

# misread_while_linked MAGIC COMMAND...: host 2 gains a service, and then has no more to say.
misread_while_linked() {
	router set host1.control_loss=1
	on 2 modprobe thunderbolt_net
	await answer_for_host_2 "$@"
	router reset
	on 1 await sees_network_on_cable_0
	stop_thunderbolt_net
	new_qps_work
}

trial discovery.notice_is_lost load_under host2.control_loss=1 await core_gave_up_notices
# What a read gives when the properties change between two of its pieces.
trial discovery.properties_do_not_parse load_under host1.control_loss=1 \
	await answer_for_host_2 0 logged 'failed to parse XDomain properties'
trial discovery.properties_lack_the_service load_under host1.control_loss=1 \
	await answer_for_host_2 "$ROOT_MAGIC" has_forged_vendor
trial discovery.linked_peer_does_not_parse misread_while_linked 0 \
	logged 'failed to parse XDomain properties'
trial discovery.linked_peer_lacks_the_service misread_while_linked "$ROOT_MAGIC" has_forged_vendor
