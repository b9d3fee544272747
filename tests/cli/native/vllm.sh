# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Real vLLM, Ray and torchrun on CPUs, over real SSH; see ../run-vllm. The ranks talk by TCP.

. tests/cli/native/namespaces.sh

MODEL=/tmp/model
PROMPT="t5 t17 t256 t3"
TOKENS=24
PYTHON=$PYTHON_PREFIX/bin/python3
VLLM=(timeout $((5 * PATIENCE)) tbv vllm --hosts "alder,birch" --wrapper tests/cli/vllm-on-cpu --env "PYTHON_PREFIX,VLLM_PREFIX")

completion() {
	inside alder "$PYTHON" - "$PROMPT" "$TOKENS" <<-'END'
		import http.client, json, sys
		api = http.client.HTTPConnection("127.0.0.1", 8000, timeout=120)
		api.request("POST", "/v1/completions",
		            json.dumps({"prompt": sys.argv[1], "max_tokens": int(sys.argv[2]), "temperature": 0}),
		            {"Content-Type": "application/json", "Authorization": "Bearer sk-of-the-test"})
		print(json.load(api.getresponse())["choices"][0]["text"].strip())
	END
}

# serves_split SPLIT ARGUMENT...: SPLIT is as vLLM logs it.
serves_split() {
	gives 0 "${VLLM[@]}" --detach "${@:2}" --dtype float32 --api-key sk-of-the-test
	says "$1"
	says "vLLM serves on port 8000 of alder"
	never_says sk-of-the-test
	expect_equal "the tokens" "$(completion)" "$(<"$MODEL/expected")"
}

tensor_split() {
	serves_split "tensor_parallel_size=2, pipeline_parallel_size=1" "$MODEL" --
	says "so it gets Ray"
	lan_is_kept_out 6379
	expect_equal "the tokens after the strangers" "$(completion)" "$(<"$MODEL/expected")"
}

job_has_failed() {
	not tbv jobs >"$OUT" 2>"$ERR"
}

# killed_worker PATTERN CAUSE: no request is made, so vLLM itself would not notice.
killed_worker() {
	local started=$SECONDS

	expect kill -KILL "$(jobs_on birch | awk -v pattern="$1" '$2 ~ pattern { print $1 }')"
	eventually job_has_failed
	says "birch: $2"
	eventually is_idle
	echo "the job ended after $((SECONDS - started)) s"
	gives 0 tbv jobs stop vllm
}

smoke_beside_a_server() {
	gives 0 "${VLLM[@]}" --backend ray --smoke --min 0 "$MODEL"
	says "32 tokens came"
	expect_equal "the server's tokens" "$(completion)" "$(<"$MODEL/expected")"
}

# Birch starts without the model, and must get it from alder, as this host has no RDMA port.
pipeline_split() {
	expect inside birch mount -t tmpfs none "$MODEL"
	serves_split "tensor_parallel_size=1, pipeline_parallel_size=2" --backend ray "$MODEL" -- -pp 2
	expect inside birch test -s "$MODEL/config.json"
}

# The weights must be those that one process learns from the same text.
torchrun_needs_no_flags() {
	gives 0 timeout $((3 * PATIENCE)) tbv run --hosts alder,birch --wrapper "$PYTHON_PREFIX" -- \
		torchrun examples/fine_tune.py /tmp/tiny /tmp/tiny/text.txt --length=32 --learning-rate=1e-3 --output=/tmp/tiny/tuned.pt
	says "[birch] step 3 of 3"
	expect env -C /tmp/tiny "$PYTHON" -c 'if True:
		import torch
		before, after, tuned = (torch.load(f"{name}.pt") for name in ("before", "after", "tuned"))
		def distance(weights): return sum((weights[key] - after[key]).norm() for key in after)
		assert distance(tuned) < distance(before) / 100'
}

# A thread of Gloo's that is left at the exit aborts the rank now and then.
example_ends_its_threads() {
	expect inside alder env -C "$PWD" RANK=0 WORLD_SIZE=1 MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 \
		GLOO_SOCKET_IFNAME=lo "$PYTHON" -c 'if True:
		import gc, os, runpy, torch.distributed as dist
		def threads(): return set(os.listdir("/proc/self/task"))
		def join(backend, join=dist.init_process_group):
			global started
			before = threads()
			join(backend)
			started = threads() - before
			gc.disable()
		dist.init_process_group = join
		runpy.run_path("examples/fine_tune.py", run_name="__main__")
		assert started and not started & threads()' /tmp/tiny /tmp/tiny/text.txt --length=32 --output=/tmp/tiny/alone.pt
}

set_up && "$PYTHON" tests/cli/vllm-on-cpu/make_model.py "$MODEL" "$PROMPT" "$TOKENS" >/tmp/expected &&
	mv /tmp/expected "$MODEL" || return
if group_selected vllm.tensor; then
	always check vllm.tensor.tokens tensor_split
	check vllm.tensor.smoke_beside_it smoke_beside_a_server
	always check vllm.tensor.killed_worker killed_worker ^ray::RayWorker "vLLM's worker has ended"
fi
if group_selected vllm.pipeline; then
	always check vllm.pipeline.tokens pipeline_split
	always check vllm.pipeline.killed_ray killed_worker '/raylet$' ""
fi
group_selected vllm.torchrun || return 0
"$PYTHON" tests/guest/programs/helpers/pytorch/make_tiny.py /tmp/tiny || return
check vllm.torchrun.no_flags torchrun_needs_no_flags
check vllm.torchrun.example_ends_its_threads example_ends_its_threads
