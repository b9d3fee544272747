# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# tbv log. The logs in ../logs are made up, and named after their verdicts.

LOGS=tests/cli/logs
CHANNEL='INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/0'
HEADER='# size count type redop root time algbw busbw #wrong time algbw busbw #wrong'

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
	holds '[.hosts[0].remarks[].id] == ["no-device", "connect"] and (.summary | startswith("the run failed"))'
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
	for line in ROCM-IB IB-CAST RCCL-ANP; do
		line_means rdma "INFO Using network $line" "INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/$line/0/GDRDMA"
	done
	line_means unproven 'INFO Assigned NET plugin IB to comm' 'INFO Using network IB'
	line_means unproven "$CHANNEL" 'INFO comm 0x1 rank 0 nRanks 2 nNodes 1 localRanks 2'
	line_means unproven 'ATTN Could not open libibverbs.so'
	holds '.hosts[0].remarks[0].id == "no-libibverbs"'
	line_means tcp 'INFO Using internal Network Socket'
	line_means unproven 'INFO Using network Socket' 'INFO comm 0x1 rank 0 nRanks 2 nNodes 1 localRanks 2'
	line_means failed 'INFO Using network IB' 'WARN Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory'
	line_means failed 'WARN NET/IB : Got completion with error 12, opcode 0, len 0, vendor err 129'
	holds '.hosts[0].remarks[0].id == "status-12"'
}

warnings() {
	local text

	for text in 'NET/IB : mlx5_1:1 async fatal event on QP (0x2000): access violation' \
		'NET/IB : Got async event : local catastrophic error' \
		'ibv_post_send() failed with error Invalid argument, Bad WR 0x1, First WR 0x1' \
		'Call to ibv_poll_cq() returned -1' 'Bootstrap : no socket interface found' \
		'Message truncated : received 8 bytes instead of 4' "Cuda failure 2 'out of memory'" \
		'Could not find any local path from gpu 0 to net.' 'Could not find real path of /sys/class/pci_bus/0000:01' \
		'socketStartConnect: exceeded retries (20000)' 'Duplicate GPU detected : rank 0 and rank 1'; do
		line_means failed "$CHANNEL" "WARN $text"
	done
	for text in 'Something that no release has said yet' 'NET/IB : mlx5_1:1 Got non-fatal async event: port error(10)'; do
		line_means unproven "$CHANNEL" "WARN $text"
	done
	for text in 'Missing "iommu=pt" from the command line' 'Could not read node # 3' \
		'NET/IB : mlx5_1:1 Got non-fatal async event: client reregistration(17)' \
		'Could not find real path of rxe0 (/sys/class/infiniband/rxe0/device)' \
		'NCCL_WORK_FIFO_BYTES=3 is being ignored because it is not a power of 2.'; do
		line_means rdma "$CHANNEL" "WARN $text"
	done
	line_means failed 'WARN NET/IB: Got completion from peer a with status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0)' \
		'WARN NET/IB: Got CQE with error (devIndex=0, req=0x1)'
	holds '[.hosts[0].remarks[].id] == ["status-12"]'
}

callers_last_words() {
	local text

	for text in "alder: Test NCCL failure common.cu:300 'unhandled system error'" \
		'[rank1]: torch.distributed.DistBackendError: NCCL error in: ProcessGroupNCCL.cpp:1' \
		'[rank0]:[E101] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=1)' \
		'RuntimeError: NCCL error: unhandled system error'; do
		judged failed < <(cat "$LOGS/rdma.log" && echo "$text")
	done
	judged failed <<<$'[rank1]: Last error:\n[rank1]: NET/IB: Got completion from peer 192.0.2.1<4> with status=12 opcode=0'
	holds '.remarks[0].id == "status-12"'
}

# blames PATTERN WARNING: which of the two usual suspects it names.
blames() {
	gives 1 tbv log <<<"alder:1:2 [0] NCCL WARN $2"
	expect_equal "the blame for '$2'" "$(grep -oE 'memlock|firewall' "$OUT" | xargs)" "$1"
}

blame() {
	blames "" 'Call to ibv_reg_mr failed with error Bad address'
	blames "" 'Call to ibv_create_qp failed with error Invalid argument'
	blames "" '[Service thread] Error encountered progressing operation=Connect, res=2, closing connection'
	blames "" 'socketPollConnect: Connect to 192.0.2.1<4> returned 111(Connection refused)'
	blames firewall 'socketStartConnect: Connect to 192.0.2.1<4> failed : No route to host'
	blames memlock 'Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory'
	says "whether the memlock limit or the kernel"
}

# toolbox ADDRESS NETWORK: one container's lines. Each has the same name and process.
toolbox() {
	printf 'toolbox:7:7 [0] NCCL INFO %s\n' "Bootstrap: Using eth0:$1<0>" "Using network $2" \
		"Channel 00/0 : 0[0] -> 1[0] [send] via NET/$2/0"
}

hosts_of_one_name() {
	local apart='[.hosts[] | [.address, .verdict]] == [["192.0.2.1", "rdma"], ["192.0.2.2", "tcp"]]'

	judged mixed < <(toolbox 192.0.2.1 IB && toolbox 192.0.2.2 Socket)
	holds "$apart"
	judged mixed <(toolbox 192.0.2.1 IB) <(toolbox 192.0.2.2 Socket)
	holds "$apart"
	judged mixed < <(toolbox 192.0.2.1 IB | sed 's/^/(Worker pid=7) /' &&
		toolbox 192.0.2.2 Socket | sed '1d; 3d; s/^/(Worker pid=7, ip=192.0.2.2) /')
	holds "$apart"
	judged mixed < <(toolbox 192.0.2.1 IB | sed 1d && toolbox 192.0.2.2 Socket | sed '1d; 3d')
	judged rdma < <(toolbox 192.0.2.1 IB && toolbox 192.0.2.1 IB | sed 's/:7:7/:8:8/')
	holds '[.hosts[].rdma_channels] == [2]'
}

several_tables() {
	local fast='1073741824 268435456 float sum -1 46000 23.34 23.34 0 46000 23.34 23.34 0'
	local slow='1073741824 268435456 float sum -1 358000 3.00 3.00 0 358000 3.00 3.00 0' count

	judged unknown --rate 200 < <(printf '%s\n' "$HEADER" "$fast" "$HEADER" "$slow" "$HEADER" "$fast")
	holds '[.tables[].judgement[:7]] == ["healthy", "too slo", "healthy"] and .table == .tables[1]'
	judged unknown < <(printf '%s\n' "$slow" '8 2 float sum -1 20.0 0.00 0.00 0 20.0 0.00 0.00 0' "$fast")
	holds '[.tables[].largest_busbw_gbytes] == [3, 23.34]'
	judged failed < <(yes "$HEADER"$'\n'"$fast" | head -n 400 && echo "$HEADER"$'\n'"${fast%0}1")
	for count in 1200000 1.2e+06 1,200,000; do
		judged failed <<<"${fast%0}$count"
		holds '.table.wrong_values == 1200000'
	done
	for count in 0 3; do
		judged unknown <<<"134217728 33554432 float sum $count 18000 7.46 3.73 0 18000 7.46 3.73 0"
		holds '.table.largest_busbw_gbytes == 3.73'
	done
	judged failed <<<'# Out of bounds values : 1 FAILED'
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

in_dockers_json() {
	jq -Rc '{log: (. + "\r\n")}' | sed 's/>/\\u003e/g; s/</\\u003c/g'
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
	same_when jq -Rac '{log: (. + "\n"), stream: "stdout"}'
	same_when in_dockers_json
	same_when jq -Rc '{_PID: "1", MESSAGE: ., _HOSTNAME: "x"}'
	same_when jq -R '{MESSAGE: .}'
	same_when jq -Rc '{MESSAGE: ("\u001b[0m" + . | explode)}'
}

# However a log of TCP is cut, it never passes for RDMA, and the reverse.
cut_anywhere() {
	local line='alder:1:2 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/' length

	for ((length = 1; length <= ${#line} + 6; length += length < 60 ? 7 : 1)); do
		judged tcp < <(head -c "$length" <<<"${line}Socket/0" && echo && cat "$LOGS/tcp.log")
		judged rdma < <(cat "$LOGS/rdma.log" && head -c "$length" <<<"${line}IB/0/GDRDMA")
	done
	judged mixed <<<"${line}IB/0"$'\n'"${line}Socketalder:1:2 [0] NCCL INFO Connected all rings"
	judged tcp < <(head -c 65500 /dev/zero | tr '\0' . && echo " ${line}Socket/0")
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
check cli.log.warnings warnings
check cli.log.callers_last_words callers_last_words
check cli.log.blame blame
check cli.log.hosts_of_one_name hosts_of_one_name
check cli.log.tables tables
check cli.log.several_tables several_tables
check cli.log.as_people_save_them as_people_save_them
check cli.log.cut_anywhere cut_anywhere
check cli.log.text_stays_text text_stays_text
check cli.log.unreadable unreadable
check cli.log.not_text not_text
