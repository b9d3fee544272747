# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Controllers are removed and unbound, and the modules around ours are unloaded.
# With LONG=1 this must be the last part, as Linux 7.3 does not recover from its last two tests.

mapfile -t controllers < <(list_controllers)
# Those of a link once one controller has gone.
RAILS_LEFT=$((RAILS - RAILS / ${#controllers[@]}))

# The peer must have been told in time, and nothing may run on what has gone.
went_quietly() {
	await summary_is rails_up "$1"
	is_server || expect rings_are $((2 * $1))
	expect_equal "frames that met no path" "$(labctl stats no_path)" "$2"
}

# one_goes_and_returns HOW BACK
one_goes_and_returns() {
	local before

	set_qp_timeout 0
	for _ in $(rounds 1 2); do
		before=$(labctl stats no_path)
		on 2 "$1" "${controllers[0]}"
		went_quietly "$RAILS_LEFT" "$before"
		((RAILS_LEFT == 0)) || advances busy
		on 2 "$2" "${controllers[0]}"
		link_is_whole
		carry_data "host$LAB_HOST".cable{0,1}.rail0
	done
	set_qp_timeout 30000
}

all_go_then_a_reload() {
	local before

	before=$(labctl stats no_path)
	start_traffic busy 2
	start_traffic idle 2 --idle
	set_qp_timeout 1000
	on 2 remove_controllers "${controllers[@]}"
	fails_with_events busy
	fails_with_events idle
	went_quietly 0 "$before"
	set_qp_timeout 30000
	on 2 rmmod "$MODULE"
	on 2 modprobe "$MODULE"
	on 2 rescan_controllers
	new_qps_work
}

# With no options file, "modprobe -r" also unloads all that only we were using.
unload_thunderbolt_too() {
	start_traffic busy 2
	on 2 silently modprobe -C /dev/null -r thunderbolt-ibverbs
	is_server || expect test ! -d /sys/module/thunderbolt
	fails_with_events busy
}

# The kernel discards the events of its QPs, so the device's event must tell it.
program_sleeps_through_an_unload() {
	start_traffic idle 2 --idle
	on 2 signal_traffic idle STOP
	on 2 rmmod "$MODULE"
	on 2 signal_traffic idle CONT
	fails_with_events idle
	on 2 modprobe "$MODULE"
	new_qps_work
}

# The second unload shows that we come after ib_uverbs among the RDMA core's
# clients, or else host 2's program would not hear of it.
modules_come_and_go() {
	local before

	before=$(labctl stats no_path)
	unload_thunderbolt_too
	on 2 modprobe -r rdma_ucm ib_uverbs
	is_server || expect test ! -d /sys/module/ib_uverbs
	on 2 modprobe "$MODULE"
	on 2 not rmmod ib_uverbs
	link_is_whole
	unload_thunderbolt_too
	on 2 modprobe -a "$MODULE" rdma_ucm
	new_qps_work
	expect_equal "frames that met no path" "$(labctl stats no_path)" "$before"
}

# Linux 7.3 leaves the cable's services on the bus, and they point to freed memory.
goes_while_we_are_unloaded() {
	on 2 rmmod "$MODULE"
	on 2 remove_controllers "${controllers[0]}"
	on 2 modprobe "$MODULE"
	is_server || expect_equal "the cables that are bound" \
		"$(find "/sys/bus/thunderbolt/drivers/$MODULE" -name '*-*' | wc -l)" \
		$((LAB_CABLES * RAILS_LEFT / RAILS))
	((RAILS_LEFT == 0)) || RAILS=$RAILS_LEFT new_qps_work
}

trial removal.removed_and_rescanned beside_traffic one_goes_and_returns remove_controllers rescan_controllers
long_trial removal.unbound_and_bound beside_traffic one_goes_and_returns unbind_controller bind_controller
long_trial removal.all_go_then_a_reload all_go_then_a_reload
long_trial removal.program_sleeps_through_an_unload program_sleeps_through_an_unload
long_trial removal.modules_come_and_go modules_come_and_go
long_trial removal.goes_while_we_are_unloaded goes_while_we_are_unloaded
