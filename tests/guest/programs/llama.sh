# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# llama.cpp on host 2 puts part of a model on host 1's RPC server. Both find the
# RPC backend in their working folder, and their environment is empty.

LLAMA_ROOT=$(lab/image llama) || return
readonly RPC_PORT=50052
# Two of the four layers and the output matrix; see tiny_model.c.
readonly REMOTE_WEIGHT_BYTES=$(((2 * (4 * 128 + 3 * 256) + 512) * 128 * 4))

# generate FILE OPTION...
generate() {
	timeout "$PATIENCE" tests/guest/programs/helpers/in-root "$LLAMA_ROOT" llama-completion \
		--model tiny.gguf --prompt hello --no-display-prompt --n-predict 16 \
		--temp 0 --threads 1 --ctx-size 256 --no-conversation --no-warmup \
		--flash-attn off --fit off "${@:2}" >"$1" ||
		complain "llama-completion ${*:2} gave status $?"
}

generate_split() {
	meet
	is_server || generate /tmp/split --rpc "$SERVER_ON_CABLE:$RPC_PORT" --gpu-layers 3
	meet
}

same_tokens_over_rpc() {
	local server

	if is_server; then
		tests/guest/programs/helpers/in-root "$LLAMA_ROOT" \
			/usr/libexec/x86_64-linux-gnu/llama/bin/ggml-rpc-server \
			--host "$SERVER_ON_CABLE" --port "$RPC_PORT" --threads 1 &
		server=$!
		eventually has_ended_or "$server" listens_on "$RPC_PORT"
	else
		generate /tmp/local --gpu-layers 0
	fi

	# Graphs and activations come on top of the weights.
	expect_payload_between "$REMOTE_WEIGHT_BYTES" $((2 * REMOTE_WEIGHT_BYTES)) \
		generate_split

	if is_server; then
		expect kill "$server"
	else
		expect_equal "the number of tokens" "$(wc -w </tmp/local)" 16
		expect_equal "the split model's text" "$(</tmp/split)" "$(</tmp/local)"
	fi
}

check llama.same-tokens-over-rpc same_tokens_over_rpc
