#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# "make demo": unmodified perftest and a content check between two hosts.
set -u
. tests/lib/lib.sh

show() {
	is_server || printf '%-14s %s\n' "$1" "$2"
}

# Keeps a command's output for the case that something goes wrong.
quietly() {
	"$@" >>/tmp/demo.log 2>&1
}

rail_frames() {
	labctl stats host2.cable{0,1}.rail{0,1}.frames
}

show_device() {
	quietly expect ibv_devinfo -d "$DEVICE"
	show Device "$DEVICE, port $(cut -d' ' -f2 "$PORT_DIR/state"), Linux $(uname -r)"
}

show_latency() {
	quietly pair ib_write_lat -F -n 300
	show Latency "$(perftest_column 5) us one way (ib_write_lat, median)"
}

show_bandwidth() {
	local before after rail frames=() used=0

	mapfile -t before < <(rail_frames)
	quietly pair ib_write_bw -F -s 1048576 -n 64 --report_gbits
	mapfile -t after < <(rail_frames)
	show Bandwidth "$(perftest_column 4) Gb/s (ib_write_bw, 1 MiB messages, one QP)"

	for rail in "${!after[@]}"; do
		frames+=($((after[rail] - before[rail])))
		((frames[rail] < 100)) || used=$((used + 1))
	done
	show Rails "$used in use on $LAB_CABLES cables; the routers counted ${frames[*]} frames"
	is_server || quietly expect_equal "the number of rails in use" "$used" 4
}

show_content() {
	meet
	if quietly expect across verbs-test bytes.{send,write,read}; then
		show Content "every byte right: SEND, WRITE and READ, 0 bytes to 4 MiB"
	fi
}

show_device
show_latency
show_bandwidth
show_content
if [[ $problem ]]; then
	tail -n 40 /tmp/demo.log
	echo "The demo failed: $problem"
	exit 1
fi
is_server || echo "The CPUs and routers are emulated: these figures say nothing about real cables."
