# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Usage: generate.py RANK RANKS HOST:PORT MODEL PROMPT TOKENS

One tensor-parallel rank of vLLM on the CPU. The communicator that vLLM would
use sums over Gloo, and this one sums through libtbv-collective.so.
"""
import ctypes
import os
import sys

import torch
from on_cpu import PlainCpu
from vllm import LLM, ModelRegistry, SamplingParams
from vllm.distributed.device_communicators import cpu_communicator
from vllm.model_executor.models.qwen3 import Qwen3ForCausalLM

TYPES = {torch.bfloat16: 1, torch.float16: 2, torch.float32: 3}

rank, ranks, place, model, prompt, tokens = sys.argv[1:]
host, port = place.split(":")
library = ctypes.CDLL("build/collective/libtbv-collective.so")
library.tbv_collective_error.restype = ctypes.c_char_p
group = ctypes.c_void_p()
summed_bytes = []


class Options(ctypes.Structure):
    _fields_ = [("rank", ctypes.c_uint), ("ranks", ctypes.c_uint),
                ("meeting_place", ctypes.c_char_p),
                ("left_at_zero", ctypes.c_size_t * 6)]


def must_work(result):
    if result:
        sys.exit(library.tbv_collective_error().decode())


class Communicator(cpu_communicator.CpuCommunicator):
    def all_reduce(self, tensor):
        tensor = tensor.contiguous()
        at = ctypes.c_void_p(tensor.data_ptr())
        must_work(library.tbv_all_reduce(
            group, at, at, ctypes.c_size_t(tensor.numel()),
            TYPES[tensor.dtype]))
        summed_bytes.append(tensor.nbytes)
        return tensor


PlainCpu.get_device_communicator_cls = lambda *_: "__main__.Communicator"
# Otherwise vLLM would import itself once more, to look at this class.
ModelRegistry.register_model("Qwen3ForCausalLM", Qwen3ForCausalLM)
os.environ.update(RANK=rank, LOCAL_RANK="0", WORLD_SIZE=ranks,
                  MASTER_ADDR=host, MASTER_PORT=str(int(port) + 1),
                  VLLM_ENABLE_V1_MULTIPROCESSING="0", USE_LIBUV="0")
must_work(library.tbv_group_join(ctypes.byref(group), ctypes.byref(
    Options(int(rank), int(ranks), place.encode()))))
engine = LLM(model, dtype="float32", tensor_parallel_size=int(ranks),
             distributed_executor_backend="external_launcher", swap_space=0,
             max_model_len=64, max_num_batched_tokens=64, max_num_seqs=1)
answer = engine.generate(prompt, SamplingParams(
    temperature=0, max_tokens=int(tokens)), use_tqdm=False)
print("tokens:", answer[0].outputs[0].text.strip())
print(f"summed {sum(summed_bytes)} bytes in {len(summed_bytes)} calls")
library.tbv_group_leave(group)
