# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Steps for tests that make the lab misbehave.

router() {
	on 1 labctl "$@"
}

# Like eventually, but a test that has failed already waits no more.
await() {
	[[ -z $problem ]] && eventually "$@"
}

is_unplugged() {
	labctl cables | grep -x "$1 .* unplugged"
}

counter_above() {
	(($(labctl stats "$1") > $2))
}

file_above() {
	[[ -s $1 ]] && (($(<"$1") > $2))
}

CONTROLLER_DRIVER=/sys/bus/pci/drivers/thunderbolt

# Their PCI addresses, in the order of the cables.
list_controllers() {
	basename -a "$CONTROLLER_DRIVER"/*:*
}

# controllers_are STATE: of runtime power management.
controllers_are() {
	[[ $(sort -u "$CONTROLLER_DRIVER"/*:*/power/runtime_status) == "$1" ]]
}

# Both cables at once: "plug" or "unplug".
move_all() {
	on 1 labctl batch <<<"$1 0"$'\n'"$1 1"
}

# At real-time priority, so that no work item runs unless the removal waits for it.
remove_controllers() {
	local address

	for address; do
		chrt --fifo 50 tee "/sys/bus/pci/devices/$address/remove" <<<1 >/dev/null || return
	done
}

rescan_controllers() {
	echo 1 >/sys/bus/pci/rescan
}

unbind_controller() {
	echo "$1" >"$CONTROLLER_DRIVER/unbind"
}

bind_controller() {
	echo "$1" >"$CONTROLLER_DRIVER/bind"
}

# Host 2 restarts by "crash" or "reboot", and so begins to count its barriers anew.
restart_host_2() {
	meet
	((LAB_HOST != 2)) || labctl "$1"
	# shellcheck disable=SC2034 # meet reads it
	barriers=0
}

then_reset() {
	dmesg --clear
	expect "$@"
	router reset
	[[ -z $problem ]] || dmesg | tail -n 12
}

# Like check, but with a fresh kernel log, and no setting outlasts the test.
trial() {
	local started=$SECONDS

	selected "$1" || return 0
	check "$1" then_reset "${@:2}"
	! is_server || echo "$1 took $((SECONDS - started)) s"
}
