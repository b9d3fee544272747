# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# What standard tools can see: counters, resources and tracepoints.

BYTES=$((100 * 65536))

write_bytes() {
	pair ib_write_bw -F -s 65536 -n 100
	meet
}

# moved BEFORE AFTER: perftest sends nothing else.
moved() {
	expect_equal "the bytes" $(($2 - $1)) "$BYTES"
}

standard_counters() {
	local names=(rcv xmit) counter before

	counter=$PORT_DIR/counters/port_${names[LAB_HOST - 1]}_data
	before=$(<"$counter")
	write_bytes
	moved $((4 * before)) $((4 * $(<"$counter")))
	expect grep -qx '[0-9]*' "$PORT_DIR"/counters/{link_downed,port_rcv_errors}
	expect_equal out_of_buffer "$(<"$PORT_DIR/hw_counters/out_of_buffer")" \
		"$(<"$PORT_DIR/hw_counters/drop_no_receive")"
}

# statistic NAME
statistic() {
	rdma statistic show link "$DEVICE/1" | grep -oE "\b$1 [0-9]+" | cut -d' ' -f2
}

rdma_statistic() {
	local names=(rdma_rx_bytes rdma_tx_bytes) before after

	before=$(statistic "${names[LAB_HOST - 1]}")
	write_bytes
	after=$(statistic "${names[LAB_HOST - 1]}")
	moved "${before:-0}" "${after:-0}"
}

cable_counters() {
	gives 0 ethtool -S tbv0
	says_like 'cable_0-1_tx_bytes: [1-9]'
	says_like 'cable_1-1_rx_frames: [1-9]'
	says 'cable_1-1_rx_damaged: '
}

qp_has_peer_and_bytes() {
	gives 0 rdma -dd resource show qp
	says_like "peer host$((3 - LAB_HOST)) .*tx_bytes [1-9][0-9]* .*rx_bytes [1-9]"
}

trace_events() {
	local event

	start_tracing "$MODULE:*"
	router set cable0.rail0.crc=0.2
	expect_traffic
	router unplug 1
	await summary_is rails_up $((RAILS / 2))
	router plug 1
	link_is_whole
	on 2 rmmod "$MODULE"
	is_server || expect labctl load
	is_server || return 0
	await summary_is rails_up "$RAILS"
	stop_tracing
	for event in post completion frame_out frame_in loss rail link login qp_state drop polling; do
		says " tbv_$event: "
	done
	says drop_damaged
	never_says key
}

scrape() {
	local reply

	exec {reply}<>/dev/tcp/127.0.0.1/9100 || return
	printf 'GET /metrics HTTP/1.0\r\n\r\n' >&"$reply"
	awk -v name="node_infiniband_port_data_$1_bytes_total" \
		'index($1, name "{device=\"usb4_rdma0\"") == 1 { printf "%.0f\n", $2 }' <&"$reply"
	exec {reply}>&-
}

node_exporter() {
	local names=(received transmitted) exporter before

	prometheus-node-exporter --web.listen-address=127.0.0.1:9100 \
		--collector.disable-defaults --collector.infiniband &
	exporter=$!
	eventually listens_on 9100
	before=$(scrape "${names[LAB_HOST - 1]}")
	write_bytes
	moved "${before:-0}" "$(scrape "${names[LAB_HOST - 1]}")"
	kill "$exporter"
}

# The commands of docs/troubleshooting.md, as they stand there.
message_is_followed() {
	local record report

	record=$(grep -o 'trace-cmd record .* -- ' docs/troubleshooting.md)
	report=$(grep -o 'trace-cmd report .*' docs/troubleshooting.md)
	[[ -e $TRACING/trace ]] || expect mount -t tracefs none "$TRACING"
	# shellcheck disable=SC2086 # their words are meant
	pair env -C /tmp $record ib_write_lat -F -s 64 -n 5
	# shellcheck disable=SC2086
	gives 0 env -C /tmp $report
	# shellcheck disable=SC2016 # for awk
	expect awk '/\(\+[0-9]+\)/ && $0 ~ stages[seen + 1] && seen < 4 { seen++ } END { exit seen < 4 }
		BEGIN { split("tbv_post: tbv_frame_out:.*data tbv_frame_in:.*data tbv_completion:", stages) }' "$OUT"
}

check monitoring.standard_counters standard_counters
check monitoring.rdma_statistic rdma_statistic
check monitoring.cable_counters cable_counters
check monitoring.qp_has_peer_and_bytes beside_traffic qp_has_peer_and_bytes
trial monitoring.trace_events trace_events
if [[ ${WITH_TOOLS-} ]]; then
	check monitoring.node_exporter node_exporter
	check monitoring.message_is_followed message_is_followed
else
	skip monitoring.node_exporter "it needs the image of the suite monitoring"
	skip monitoring.message_is_followed "it needs the image of the suite monitoring"
fi
