# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# What the receiver and the sender cost the rest of their host.

# network_passes [CPU]: how often the network's softirq has run there, or anywhere.
network_passes() {
	awk -v cpu="${1-}" '$1 == "NET_RX:" {
		for (i = 2; i <= NF; i++)
			if (cpu == "" || i == cpu + 2)
				sum += $i
		print sum
	}' /proc/softirqs
}

squeezes() {
	local count sum=0

	while read -r _ _ count _; do
		sum=$((sum + 16#$count))
	done </proc/net/softnet_stat
	echo "$sum"
}

# Sets frames to the number that came, and is true once the polls are ten times as many.
mostly_polls_in_vain() {
	ping -q -c 3 -i 0.2 192.0.2.2 >/dev/null
	frames=$(($(labctl stats host2.delivered) - $1))
	(($(network_passes) - $2 > 10 * frames))
}

# The budget is cut to what one busy poll claims, as if four more links shared the CPU.
waiting_leaves_the_budget() {
	local poll_us=/sys/module/$MODULE/parameters/poll_us before frames old_poll_us old_budget

	old_poll_us=$(<"$poll_us")
	old_budget=$(sysctl net.core.netdev_budget{,_usecs})
	expect sysctl -q net.core.netdev_budget=64 net.core.netdev_budget_usecs=10000000
	echo 100000 >"$poll_us"
	before=$(squeezes)
	await mostly_polls_in_vain "$(labctl stats host2.delivered)" "$(network_passes)"
	before=$(($(squeezes) - before))
	echo "$old_poll_us" >"$poll_us"
	expect sysctl -q -p - <<<"$old_budget"
	# The poll that finds a frame claims all, and so do the next one and the sender.
	((before <= 4 * frames)) || complain "$before squeezes for $frames frames"
}

# Bulk both ways, which moves the sender to another CPU if it may.
isolated_cpu_is_left_alone() {
	local before

	before=$(network_passes 1)
	router set rate=0
	pair taskset 1 ib_write_bw -d "$DEVICE" -F --bidirectional -s $((1 << 20)) -n 50
	expect_equal "the network's softirqs on the isolated CPU" "$(network_passes 1)" "$before"
}

trial contexts.waiting_leaves_the_budget on 1 waiting_leaves_the_budget
if [[ $(</sys/devices/system/cpu/isolated) == 1 ]]; then
	trial contexts.isolated_cpu_is_left_alone isolated_cpu_is_left_alone
else
	skip contexts.isolated_cpu_is_left_alone "it needs two CPUs and isolcpus=1"
fi
