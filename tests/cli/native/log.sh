# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# tbv log. The logs in ../logs are made up, and named after their verdicts.

LOGS=tests/cli/logs

# judged VERDICT [OPTION]...: reads standard input unless a file is named.
judged() {
	gives "$([[ $1 == rdma ]] && echo 0 || echo 1)" tbv log --json "${@:2}"
	holds ".verdict == \"$1\""
}

# line_means VERDICT MESSAGE...
line_means() {
	judged "$1" < <(printf 'alder:1:2 [0] NCCL %s\n' "${@:2}")
}

verdicts() {
	judged rdma "$LOGS/rdma.log"
	holds '[.hosts[] | [.host, .rdma_channels, .gpudirect]] == [["alder", 2, true], ["birch", 2, false]]'
	holds '.library == "NCCL 2.25.1" and .nodes == 2'
	judged tcp "$LOGS/tcp.log"
	holds '[.hosts[0].remarks[].id] == ["no-device", "connect"]'
	judged mixed "$LOGS/mixed.log"
	holds '[.hosts[].verdict] == ["rdma", "tcp"]'
	judged failed "$LOGS/failed.log"
	holds '[.hosts[0].remarks[].id] == ["status-12"]'
	judged unproven "$LOGS/unproven.log"
	holds '.hosts[0].devices == "[0]mlx4_0:1/IB" and .hosts[1].remarks[0].id == "no-device"'
	judged unknown "$LOGS/unknown.log"
	judged unknown </dev/null
	judged mixed "$LOGS/rdma.log" "$LOGS/tcp.log"
}

every_release() {
	local line

	for line in 'Ring 00 : 0 -> 1' 'Ring 00 : 0 -> 1 [send]' 'Ring 00 : 0[1a000] -> 1[3b000] [send]' \
		'Channel 00 : 0[1a000] -> 1[3b000] [receive]' 'Channel 00/0 : 0[0] -> 1[0] [send]'; do
		line_means rdma "INFO $line via NET/IB/0"
		line_means tcp "INFO $line via NET/Socket/0"
	done
	line_means rdma 'INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/IBext_v8/0(1)/GDRDMA/Shared'
	line_means unknown 'INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/Some Fabric/0'
	holds '.hosts[0].plugin == "Some Fabric"'
	line_means rdma 'INFO Assigned NET plugin IB to comm'
	line_means tcp 'INFO Using internal Network Socket'
	line_means unproven 'INFO Using network Socket' 'INFO comm 0x1 rank 0 nRanks 2 nNodes 1 localRanks 2'
	line_means failed 'INFO Using network IB' 'WARN Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory'
	line_means failed 'WARN NET/IB : Got completion with error 12, opcode 0, len 0, vendor err 129'
	holds '.hosts[0].remarks[0].id == "status-12"'
}

tables() {
	judged rdma --rate 200 "$LOGS/rdma.log"
	holds '.table | .rows == 3 and .ranks == 2 and .smallest_time_us == 19.5 and
		.percent_of_link == 88 and .judgement == "healthy"'
	gives 0 tbv log --rate 400 "$LOGS/rdma.log"
	says "44% of 400 Gb/s"
	says "too slow"
	judged failed < <(sed 's/22.00      0$/22.00     17/' "$LOGS/rdma.log")
	holds '.table.wrong_values == 17'
	judged unknown <<-END
		#  size count type redop time algbw busbw error time algbw busbw error
		67108864 16777216 float sum 6.7e+03 10.02 10.02 2e-07 6700 10.01 10.01 N/A
	END
	holds '.table | .peak_busbw_gbytes == 10.02 and .wrong_values == 0'
}

with_mark() {
	printf '\xef\xbb\xbf'
	cat
}

marked_utf16() {
	with_mark | sed 's/$/\r/' | iconv -f utf-8 -t "utf-16$1"
}

bytewise() {
	dd bs=1 status=none
}

# same_when FILTER...
same_when() {
	local log

	for log in "$LOGS"/*.log; do
		diff <(tbv log --json "$log") <("$@" <"$log" | tbv log --json) ||
			complain "'$*' changes the result of $log"
	done
}

as_people_save_them() {
	same_when bytewise
	same_when sed 's/$/\r/'
	same_when tr '\n' '\r'
	same_when with_mark
	same_when marked_utf16 le
	same_when marked_utf16 be
	same_when iconv -t utf-16le
	same_when sed 's/^/\x1b[1;32m/; s/NCCL \(INFO\|WARN\)/\x1b[33m&\x1b[0m/; s/$/\x1b[0m/'
	same_when sed 's/^/\x1b[36m(RayWorkerWrapper pid=88, ip=192.0.2.2)\x1b[0m /'
	same_when sed 's/^/[1,0]<stdout>:/'
	same_when sed 's/^/[rank0]: /'
	same_when sed 's/^/2026-01-05T10:00:00.123Z /'
	same_when sed 's/ /\xc2\xa0/g'
	same_when sed 's/$/  /'
	same_when head -c -1
}

# However a log of TCP is cut, it never passes for RDMA, and the reverse.
cut_anywhere() {
	local line='alder:1:2 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/' length

	for ((length = 1; length <= ${#line} + 6; length += length < 60 ? 7 : 1)); do
		judged tcp < <(head -c "$length" <<<"${line}Socket/0" && echo && cat "$LOGS/tcp.log")
		judged rdma < <(cat "$LOGS/rdma.log" && head -c "$length" <<<"${line}IB/0/GDRDMA")
	done
	judged mixed <<<"${line}IB/0"$'\n'"${line}Socketalder:1:2 [0] NCCL INFO Connected all rings"
	judged tcp < <(head -c 16350 /dev/zero | tr '\0' . && echo " ${line}Socket/0")
	holds '[.hosts[].host] == ["alder"]'
}

text_stays_text() {
	gives 1 tbv log <<<$'alder:1:2 [0] NCCL WARN odd \e]0;title\a\x9b2J\b %s "text"'
	says '%s "text"'
	! grep -qP '[^\x20-\x7e]' "$OUT" || complain "the output has control characters"
}

unreadable() {
	gives 2 tbv log /no/such.log
	says "No such file"
	gives 2 tbv log /tmp
	says "Is a directory"
}

not_text() {
	local log

	for log in "$LOGS"/*.log; do
		gzip --no-name <"$log" >/tmp/packed
		gives 2 tbv log "$LOGS/rdma.log" /tmp/packed
		says "cannot read /tmp/packed: it is not text"
		says zcat
	done
	judged tcp < <(cat "$LOGS/tcp.log" && seq 9999 | gzip)
	says "much of standard input is not text"
	judged unknown < <(printf '\e[1m50%%\b\b\b\a\t\xe2\x96\x88\r\n' | iconv -f utf-8 -t utf-16)
	never_says "not text"
}

check cli.log.verdicts verdicts
check cli.log.every_release every_release
check cli.log.tables tables
check cli.log.as_people_save_them as_people_save_them
check cli.log.cut_anywhere cut_anywhere
check cli.log.text_stays_text text_stays_text
check cli.log.unreadable unreadable
check cli.log.not_text not_text
