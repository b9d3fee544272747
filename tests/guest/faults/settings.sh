# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# The router misbehaves in each way that has been seen on hardware.

# under COUNTER SETTING...: traffic goes on, while the router's count of that fault rises.
under() {
	local before

	router set "${@:2}"
	before=$(labctl stats "$1")
	await counter_above "$1" $((before + 2))
	advances busy
}

# More than the regular check, four times a second, could have made since SECONDS.
rescues_are_frequent() {
	driver_count_above interrupt_rescues $(($1 + 8 * (SECONDS - $2 + 1)))
}

interrupts_are_lost() {
	local before started=$SECONDS

	before=$(driver_count interrupt_rescues)
	router set irq_loss=1
	advances busy
	await rescues_are_frequent "$before" "$started"
}

# Credits keep a ring from running empty, so it takes a flood of frames that have none.
empty_ring_stalls() {
	local before

	before=$(labctl stats stalls)
	router set rx_empty=stall
	router inject host1.cable0.rail0 00 2000
	await counter_above stalls "$before"
	# What follows the flood on its rail has waited behind it.
	carry_data host1.cable0.rail0
	advances busy
}

# A ring that used the hardware's flow control would stall for good.
e2e_stays_off() {
	router set e2e=broken
	expect_equal "the rings without E2E" "$(labctl rings | grep -c e2e=0)" $((2 * RAILS))
	advances busy
}

# Each ping finds the driver asleep. Unless that has pushed its clear through, the router
# erases the event of every one, and the backup timer has to find it. Either count also
# rises alone: an event may be erased while the driver looks, and on a busy machine the
# timer beats the worker that serves a single MSI.
no_interrupt_is_erased() {
	local counter=host$LAB_HOST.erased_status pings=40 erased rescues

	router set status_clear=late rate=0
	erased=$(labctl stats "$counter")
	rescues=$(driver_count interrupt_rescues)
	on 1 ping -q -c "$pings" -i 0.1 -w "$PATIENCE" 192.0.2.2
	counter_above "$counter" $((erased + pings / 2)) || return 0
	expect not driver_count_above interrupt_rescues $((rescues + pings / 4))
}

# throttles_are NS: on every RX data ring.
throttles_are() {
	expect_equal "the throttles" "$(labctl throttles | cut -d' ' -f3 | sort -u | xargs)" "$1"
}

# throttle_is_overridden SETTING NS: any traffic raises interrupts, so this also shows
# that the driver had asked for another throttle than the one that paces them.
throttle_is_overridden() {
	expect grep -qv " $2\$" <<<"$(labctl throttles)"
	under interrupts "throttle=$1"
	throttles_are "$2"
}

# Rings run on beside the controller's other cable, unless frames are stuck on them in the core's own lists.
stop_rings_of_one_cable() {
	router set unplugged_tx=stall
	carry_data cable0.rail{0,1}
	router unplug 0
	await summary_is rails_up $((RAILS / 2))
	is_server || await not rings_are $((2 * RAILS))
}

# The rings share one throttle. The first to stop must leave it, and the last restore the core's.
shared_throttle_is_restored() {
	local ours

	reload own_descriptors=0
	ours=$(labctl throttles | awk 'NR == 1 { print $3 }')
	expect test "$ours" -lt 128000
	beside_traffic stop_rings_of_one_cable
	is_server || throttles_are "$ours"
	on 2 rmmod "$MODULE"
	is_server || throttles_are 128000
	on 2 modprobe "$MODULE"
	router plug 0
	reload
}

# logs_in_under SETTING...
logs_in_under() {
	router set "$@"
	reload
	new_qps_work
}

replug_both() {
	move_all unplug
	await summary_is rails_up 0
	move_all plug
}

restore_by_replug() {
	router reset
	replug_both
	new_qps_work
}

only_one_tunnel_carries() {
	router set tunnels=1
	replug_both
	RAILS=2 new_qps_work
	expect summary_is rails_up 2
	router reset
	link_is_whole
}

one_slow_lane() {
	router set lanes=1 speed=10
	replug_both
	new_qps_work
	expect grep -q '^20 Gb/sec' "$PORT_DIR/rate"
	restore_by_replug
}

a_completion_never_comes() {
	router set host1.cable0.rail0.completion_loss=1
	start_traffic busy 2
	! is_server || await summary_is rails_up $((RAILS - 1))
	! is_server || await logged "lost a rail"
	advances busy
	stop_traffic busy
	router reset
	link_is_whole
}

# The goodbye is lost, so host 1 sends into disabled paths and its routers wedge.
goodbye_is_lost() {
	start_traffic busy 2
	set_qp_timeout 1000
	router set control_loss=1 disabled_path=wedge
	on 2 rmmod "$MODULE"
	ends busy "$QPS_FAILED"
	expect counter_above host1.no_path 0
	on 1 rmmod "$MODULE"
	router set control_loss=0
	expect modprobe "$MODULE"
	restore_by_replug
}

# Full queues take a second to leave at this rate, and none of it may meet a disabled path.
slow_rails_drain_before_goodbye() {
	local before

	router set rate=3M
	before=$(labctl stats no_path)
	start_traffic busy 2 --size $((8 << 20))
	carry_data cable{0,1}.rail{0,1}
	on 2 rmmod "$MODULE"
	ends busy "$QPS_FAILED"
	expect_equal "frames that met no path" "$(labctl stats no_path)" "$before"
	on 2 modprobe "$MODULE"
	new_qps_work
}

fault() {
	trial "settings.$1" under "${@:2}"
}

if group_selected settings; then
	start_traffic busy 2
	fault loss lost loss=0.05
	fault crc crc_flagged crc=0.05
	fault repeat repeated repeat=0.2
	fault skew overtaken cable0.rail0.delay_us=20000 cable1.rail1.delay_us=2000
	fault uneven_rates cable1.rail0.paced rate=50M cable1.rail0.rate=1M
	trial settings.fixed_throttle throttle_is_overridden fixed 128000
	trial settings.no_throttle throttle_is_overridden ignore 0
	fault some_interrupts_lost lost_interrupts irq_loss=0.1
	fault unmasking_is_silent silent_unmasks unmask=silent rx_moment=unmask
	fault unmasking_sticks silent_unmasks unmask=stuck rx_moment=unmask
	trial settings.empty_ring_stalls empty_ring_stalls
	trial settings.e2e_stays_off e2e_stays_off
	trial settings.all_interrupts_lost interrupts_are_lost
	always check settings.every_byte_was_right stop_traffic busy
fi
trial settings.no_frame_met_an_empty_ring expect_equal overflows "$(labctl stats overflows)" 0
trial settings.no_wake_up_is_lost no_wake_up_is_lost silent
trial settings.no_wake_up_sticks no_wake_up_is_lost stuck
trial settings.a_late_clear_erases_no_interrupt no_interrupt_is_erased
trial settings.control_messages_suffer logs_in_under control_repeat=0.3 control_delay_us=20000 \
	no_path=stall host1.control_loss=0.2
if [[ ${SHARED_THROTTLE-} ]]; then
	trial settings.shared_throttle_is_restored shared_throttle_is_restored
else
	skip settings.shared_throttle_is_restored "it needs host=intel, host2.interrupts=msi and Linux before 7.2"
fi
long_trial settings.only_one_tunnel_carries only_one_tunnel_carries
long_trial settings.one_slow_lane one_slow_lane
long_trial settings.a_completion_never_comes a_completion_never_comes
long_trial settings.slow_rails_drain_before_goodbye slow_rails_drain_before_goodbye
long_trial settings.goodbye_is_lost goodbye_is_lost
