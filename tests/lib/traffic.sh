# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Checked traffic from host 1 that runs while a test does harm, and the driver's view of it.

RAILS=${RAILS:-$((${RAILS_PER_CABLE:-2} * ${LAB_CABLES:-0} * (${LAB_HOSTS:-1} - 1)))}
QPS=2
# More than can have been in flight when a fault began.
FRESH_OPERATIONS=20
QPS_FAILED=3

declare -A traffic=()
traffic_port=19000

# For tests that start hundreds of programs, each of which would load every provider.
keep_only_rxe() {
	find /etc/libibverbs.d -type f ! -name rxe.driver -delete
}

is_long() {
	[[ ${LONG-}${SOAK-} ]]
}

# rounds QUICK LONG [SOAK]: counts from 0.
rounds() {
	local count=$1

	! is_long || count=$2
	[[ -z ${SOAK-} ]] || count=${3:-$2}
	seq 0 $((${ROUNDS:-$count} - 1))
}

long_trial() {
	! is_long || trial "$@"
}

driver_count() {
	sed -n "s/^$1: //p" "$SUMMARY"
}

driver_count_above() {
	(($(driver_count "$1") > $2))
}

# Only since the test began.
logged() {
	dmesg | grep -q -- "$1"
}

link_is_whole() {
	meet
	LAB_UP_SECONDS=$PATIENCE expect labctl up "$RAILS"
	meet
}

# Counts both directions.
rings_are() {
	(($(labctl rings | wc -l) == $1))
}

set_qp_timeout() {
	set_parameter qp_timeout_ms "$1"
}

# launch_between NAME LISTENER CALLER PORT [OPTION...]: with no wait.
launch_between() {
	local role=--connect

	((LAB_HOST == $2 || LAB_HOST == $3)) || return 0
	((LAB_HOST != $2)) || role=--listen
	rm -f "/tmp/$1.progress"
	verbs-traffic "$role" "198.51.100.$2" --port "$4" --qps "$QPS" --patience "$PATIENCE" \
		--progress "/tmp/$1.progress" "${@:5}" &>"/tmp/$1.output" &
	traffic[$1]=$!
}

# launch NAME HOST [OPTION...]: between host 1 and HOST.
launch() {
	traffic_port=$((traffic_port + 1))
	launch_between "$1" 1 "$2" "$traffic_port" --size 32768 \
		--seed $((traffic_port + ${SEED:-1})) "${@:3}"
}

is_connected() {
	[[ -z ${traffic[$1]-} ]] || await has_ended_or "${traffic[$1]}" test -e "/tmp/$1.progress"
}

start_traffic() {
	launch "$@"
	is_connected "$1"
	meet
}

advances() {
	local before

	[[ ${traffic[$1]-} ]] || return 0
	before=$(<"/tmp/$1.progress")
	await has_ended_or "${traffic[$1]}" file_above "/tmp/$1.progress" $((before + FRESH_OPERATIONS))
	kill -0 "${traffic[$1]}" || complain "the traffic ended: $(<"/tmp/$1.output")"
}

# signal_traffic NAME SIGNAL
signal_traffic() {
	kill -s "$2" "${traffic[$1]}"
}

# ends NAME STATUS
ends() {
	[[ ${traffic[$1]-} ]] || return 0
	[[ -z $problem ]] || kill -KILL "${traffic[$1]}"
	wait "${traffic[$1]}"
	expect_equal "the status of the traffic" $? "$2"
	cat "/tmp/$1.output"
	unset "traffic[$1]"
}

stop_traffic() {
	meet
	[[ -z ${traffic[$1]-} ]] || ! is_server || kill "${traffic[$1]}"
	ends "$1" 0
}

# Every request completes, and each QP has its event.
fails_with_events() {
	[[ ${traffic[$1]-} ]] || return 0
	ends "$1" "$QPS_FAILED"
	expect grep -q "failed_qps=$QPS events=$QPS " "/tmp/$1.output"
}

# beside_traffic COMMAND...: the traffic must come through without an error.
beside_traffic() {
	start_traffic busy 2
	expect "$@"
	advances busy
	stop_traffic busy
}

new_qps_work() {
	link_is_whole
	launch fresh 2 --operations 40
	ends fresh 0
}

# Until these rails, given as router keys, have each carried data.
carry_data() {
	local rail before

	for rail; do
		before=$(labctl stats "$rail.bytes")
		await counter_above "$rail.bytes" $((before + 50000))
	done
}

resources() {
	grep '^verbs_' "$SUMMARY" | xargs
	# Each CPU holds back small changes to these counts.
	echo >/proc/sys/vm/stat_refresh
	awk '/^nr_foll_pin_acquired/ { n += $2 } /^nr_foll_pin_released/ { n -= $2 }
		END { print "pinned:", n }' /proc/vmstat
}

resources_are() {
	[[ $(resources) == "$1" ]]
}

# leaks_nothing COMMAND...: objects and pinned pages return to where they began.
leaks_nothing() {
	local before

	before=$(resources)
	expect "$@"
	await resources_are "$before" || echo "before: $before; after: $(resources)"
}
