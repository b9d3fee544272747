# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Host 2 restarts under traffic. It runs this file again, and joins in where it left.

# goes_down HOW EVENT
goes_down() {
	router set "reboot=$2"
	start_traffic busy 2
	start_traffic idle 2 --idle
	# An orderly shutdown says goodbye, and needs no timeout.
	[[ $1 == reboot ]] || set_qp_timeout 1000
	restart_host_2 "$1"
	fails_with_events busy
	fails_with_events idle
	set_qp_timeout 30000
}

restart() {
	[[ $resuming ]] || goes_down "$@"
	resuming=
	# shellcheck disable=SC2034 # launch uses it
	traffic_port=$((20000 + 10 * restarts))
	new_qps_work
}

restart_trial() {
	selected "$1" || return 0
	restarts=$((restarts + 1))
	((restarts + 1 < LAB_BOOT)) || trial "$1" restart "${@:2}"
}

restarts=0
resuming=
((LAB_BOOT == 1)) || resuming=1
restart_trial restarts.crash_without_an_event crash silent
if is_long; then
	restart_trial restarts.crash crash unplug
	restart_trial restarts.reboot reboot unplug
fi
