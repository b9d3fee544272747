# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Random faults under checked traffic, for SOAK_SECONDS. Host 1 throws the dice.

random_fault() {
	local cable=$((RANDOM % 2)) rail faults

	rail=host$((1 + RANDOM % 2)).cable$cable.rail$((RANDOM % 2))
	faults=("set loss=0.0$((RANDOM % 10))" "set crc=0.0$((RANDOM % 10))" "set repeat=0.1"
		"set $rail.delay_us=$RANDOM" "set $rail.rate=$((1 + RANDOM % 20))M" "set $rail.loss=1"
		"set irq_loss=0.2" "set unmask=silent" "set throttle=fixed" "set control_repeat=0.5"
		"unplug $cable" "unplug $cable" "set $rail.tx_stall=1")
	echo "${faults[RANDOM % ${#faults[@]}]}"
}

harm() {
	local end=$((SECONDS + ${SOAK_SECONDS:-1800})) count=0

	while ((SECONDS < end)) && [[ -z $problem ]]; do
		{ random_fault && random_fault && random_fault; } >/tmp/faults
		# One cable is always left in, with at least one rail that works.
		awk '!/^unplug|=1$/ || !fatal++' /tmp/faults | tee -a /tmp/history | labctl batch
		advances busy
		sleep "$((RANDOM % 3)).$((RANDOM % 10))"
		labctl batch <<<$'reset\nplug 0\nplug 1'
		LAB_UP_SECONDS=$PATIENCE expect labctl up "$RAILS"
		count=$((count + 1))
	done
	tail -n 6 /tmp/history
	echo "soak: $count rounds of faults" >/tmp/soak
}

trial soak.random_faults leaks_nothing beside_traffic on 1 harm
[[ ! -e /tmp/soak ]] || cat /tmp/soak
