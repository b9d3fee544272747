# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# tbv llama with Debian's llama.cpp, over real OpenSSH, from host 1.

. tests/lib/llama.sh

LLAMA_ROOT=$(lab/image llama) || return
WRAPPER=/opt/llama
MODEL=$PWD/build/programs/tiny.gguf
LLAMA=(tbv llama --wrapper "$WRAPPER")

# The programs are sid's, and run on its libraries. They look for backends beside
# themselves and in their working folder, where the one with RDMA is put.
install_llama() {
	local libraries=$LLAMA_ROOT/usr/lib/x86_64-linux-gnu program

	mkdir -p "$WRAPPER/bin" || return
	ln -s "$PWD/build/programs/libggml-rpc.so" "$libraries"/ggml/backends0/libggml-cpu-x64.so "$WRAPPER"
	for program in bin/llama-server libexec/x86_64-linux-gnu/llama/bin/ggml-rpc-server; do
		install /dev/stdin "$WRAPPER/bin/${program##*/}" <<-END
			#!/bin/sh
			cd $WRAPPER && exec $libraries/ld-linux-x86-64.so.2 \\
				--library-path $libraries:$libraries/libibverbs:$libraries/llama $LLAMA_ROOT/usr/$program "\$@"
		END
	done
}

is_idle() {
	! pgrep --full 'llama-server|rpc-server|tbv agent'
}

# on_first COMMAND...: afterwards, no host may run anything of it.
on_first() {
	on 1 "$@"
	expect is_idle
}

run_alone() {
	local server

	"$WRAPPER/bin/llama-server" --model "$MODEL" --port 8080 "${TINY[@]}" &
	server=$!
	eventually has_ended_or "$server" tokens >/tmp/alone 2>/dev/null
	kill "$server"
	wait "$server"
	expect test -s /tmp/alone
}

# start_serving HOSTS [ARGUMENT]...: leaves the launcher's process in $launcher.
start_serving() {
	env --default-signal=INT "${LLAMA[@]}" --hosts "$1" "$MODEL" -- "${TINY[@]}" "${@:2}" >"$OUT" 2>"$ERR" &
	launcher=$!
	eventually has_ended_or "$launcher" grep -q 'serves on port 8080' "$OUT"
	says "llama-server serves on port 8080 of host1"
}

ends_with() {
	wait "$launcher"
	expect_equal "the launcher's status" $? "$1"
}

# same_tokens HOSTS WORKERS
same_tokens() {
	start_serving "$1"
	says "Each worker is reached by RDMA"
	tbv status --json --interval 0.01 >/tmp/before
	expect_equal "the tokens" "$(tokens)" "$(</tmp/alone)"
	tbv status --json --interval 0.01 | jq -s "[.[0].peers, .[1].peers] | transpose |
		map(select(.[1].rdma_tx_bytes - .[0].rdma_tx_bytes > 8192))" /tmp/before - >/tmp/workers
	holds "length == $2" /tmp/workers
	expect_equal "where an RPC server listens" "$(ssh host2 ss -Hltn sport 50052 | awk '{ print $4 }')" \
		"$(jq -r '.peers[] | select(.name == "host2").address' /tmp/before):50052"
	kill -INT "$launcher"
	ends_with 130
}

tensor_split() {
	local before

	start_serving host1,host2 --split-mode tensor --flash-attn on
	before=$(payload_bytes)
	expect_equal "the tokens" "$(tokens)" "$(</tmp/alone)"
	expect_at_least "the bytes over RDMA" $(($(payload_bytes) - before)) 8192
	says "[host1] [comm_init] device 0 joined pairwise comm as rank 0"
	says "[host2] [comm_init] device 0 joined pairwise comm as rank 1"
	kill -INT "$launcher"
	ends_with 130
}

worker_dies() {
	start_serving host1,host2,host3
	expect ssh host3 "kill -KILL \$(ss -Hltnp sport 50052 | grep -oP 'pid=\\K[0-9]+')"
	ends_with 1
	says "host3: the RPC server ended with status 137"
}

falls_back() {
	GGML_RPC_NO_RDMA=1 gives 1 "${LLAMA[@]}" --hosts host1,host2 --env GGML_RPC_NO_RDMA "$MODEL" -- "${TINY[@]}"
	says "host2: llama.cpp has fallen back to TCP"
}

no_model() {
	gives 1 "${LLAMA[@]}" --hosts host1,host2 /no/such.gguf
	says "/no/such.gguf"
}

smoke() {
	gives 0 "${LLAMA[@]}" --hosts host1,host2 --smoke "$MODEL" -- "${TINY[@]}" --api-key secret
	says "32 tokens came"
}

detach_and_stop() {
	gives 0 "${LLAMA[@]}" --hosts host1,host2 --detach "$MODEL" -- "${TINY[@]}"
	expect_equal "the tokens" "$(tokens)" "$(</tmp/alone)"
	gives 0 tbv jobs stop llama
	says "[host2] stopped"
}

install_llama && come_up_with_ssh root || return
always check cli.llama.alone on 1 run_alone
check cli.llama.two_hosts on_first same_tokens host1,host2 1
check cli.llama.three_hosts on_first same_tokens host1,host2,host3 2
check cli.llama.tensor_split on_first tensor_split
check cli.llama.worker_dies on_first worker_dies
check cli.llama.falls_back on_first falls_back
check cli.llama.no_model on_first no_model
check cli.llama.smoke on_first smoke
check cli.llama.detach on_first detach_and_stop
