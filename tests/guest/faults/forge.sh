# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2034,SC2154 # shares variables with traffic.sh and bad-peer.sh
# Frames and hellos in host 2's name, as docs/dev/wire-format.md gives them. Host 1
# makes them itself, since it knows best what would hurt.

BAD_RAIL=host2.cable0.rail0
FRAME_DATA=1
OP_WRITE=2
OP_READ=3
OP_FETCH_ADD=5
OP_PROBE=13
FIRST=1
OPENS=2
HEADERS_SIZE=64
# In hex digits: the dword count and three UUIDs come before a hello.
HELLO_OFFSET=104

# put BYTES VALUE: appends a little-endian number to $frame.
put() {
	local i

	for ((i = 0; i < $1; i++)); do
		printf -v frame '%s%02x' "$frame" $((($2 >> 8 * i) & 255))
	done
}

# get HEX OFFSET: sets $number to the 32 bits there.
get() {
	local word=${1:2*$2:8}

	number=$((16#${word:6:2}${word:4:2}${word:2:2}${word:0:2}))
}

# Mutes host 2's driver, and learns the rail's tag, the link's numbers and a key.
take_over() {
	local rail line lines

	labctl set host2.capture=1
	# One at a time: a reply that is cut short leaves a gap in the link's numbers.
	for _ in {1..8}; do
		expect ping -qc 1 -W "$PATIENCE" -s 20000 192.0.2.2
	done
	labctl set host2.capture=0 host2.loss=1 host3.capture=1
	await overhear_write
	next_seq=0
	# The captures begin with frames of earlier logins.
	for rail in host2.cable0.rail1 "$BAD_RAIL"; do
		mapfile -t lines < <(labctl captured "$rail")
		tag=${lines[-1]:0:8}
		for line in "${lines[@]}"; do
			[[ $line == $tag????0$FRAME_DATA* ]] || continue
			get "$line" 8
			((number < next_seq)) || next_seq=$((number + 1))
			get "$line" 12
			recent_ack=$number
		done
	done
}

# link_header TYPE SEQ [ACK]
link_header() {
	frame=$tag
	put 2 0
	put 1 "$1"
	put 1 0
	put 4 "$2"
	put 4 "${3-0}"
	put 8 0
}

# packet OP FLAGS TO FROM LENGTH ADDRESS KEY: the link's next data frame, up to its payload.
packet() {
	link_header "$FRAME_DATA" $((next_seq++))
	put 1 "$1"
	put 1 "$2"
	put 2 77
	put 4 "$3"
	put 4 "$4"
	put 8 0
	put 4 "$5"
	put 8 "$6"
	put 4 "$7"
	put 4 0
}

# Puts the right check into $frame, if that has a link header.
seal() {
	local size=$((${#frame} / 2)) sum offset word whole=$frame

	((size >= 24)) || return 0
	sum=$size
	[[ ${frame:12:2} != "0$FRAME_DATA" ]] || size=$((size < HEADERS_SIZE ? size : HEADERS_SIZE))
	for ((offset = 0; offset + 8 <= size; offset += 8)); do
		get "$frame" $((offset + 4)) && word=$((offset == 16 ? 0 : number << 32))
		get "$frame" "$offset"
		sum=$((((sum << 29 | sum >> 35 & (1 << 29) - 1) ^ (word | number)) * 0x9e3779b97f4a7c15))
	done
	frame=${whole:0:40}
	put 4 $((sum >> 32))
	frame+=${whole:48}
}

queue_frame() {
	seal
	echo "inject $BAD_RAIL $frame ${1-1}" >>/tmp/forged
}

send_queued() {
	expect labctl batch </tmp/forged
	rm /tmp/forged
}

# counted COUNTER LEAST COMMAND...
counted() {
	local before

	before=$(driver_count "$1")
	"${@:3}"
	await driver_count_above "$1" $((before + $2 - 1)) || cat "$SUMMARY"
}

# qps_of NAME: prints "OURS THEIRS" for each QP of that traffic.
qps_of() {
	rdma -j resource show qp pid "${traffic[$1]}" | jq -r '.[] | "\(.lqpn) \(.rqpn)"'
}

# Sets $key and $address to those of a WRITE from host 3, which shows them on its cable.
overhear_write() {
	local line

	while read -r line; do
		[[ ${line:12:2} == "0$FRAME_DATA" && ${line:48:2} == "0$OP_WRITE" ]] || continue
		((16#${line:50:2} & 1)) || continue
		get "$line" 56 && key=$number
		get "$line" 52 && address=$((number << 32))
		get "$line" 48 && address=$((address + number))
		return
	done < <(labctl captured host3.cable1.rail0)
	return 1
}
