#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Uses Ray as vLLM does, with no GPU and no model.

It knows only flags that vLLM's documentation lists. The model "crash" fails.
"""
import argparse
import os
import signal
import socket
import sys

import ray


def parse() -> argparse.Namespace:
    engine = argparse.ArgumentParser(add_help=False)
    engine.add_argument("--distributed-executor-backend", choices=["ray"])
    engine.add_argument("--tensor-parallel-size", type=int, default=1)
    engine.add_argument("--enforce-eager", action="store_true")
    engine.add_argument("--load-format", choices=["auto", "dummy"])
    engine.add_argument("--max-model-len", type=int)

    parser = argparse.ArgumentParser()
    commands = parser.add_subparsers(dest="command", required=True)
    serve = commands.add_parser("serve", parents=[engine])
    serve.add_argument("model")
    serve.add_argument("--host", default="")
    serve.add_argument("--port", type=int, default=8000)
    benchmarks = commands.add_parser("bench").add_subparsers(required=True)
    latency = benchmarks.add_parser("latency", parents=[engine])
    latency.add_argument("--model")
    for name in ("input-len", "output-len", "batch-size", "num-iters",
                 "num-iters-warmup"):
        latency.add_argument("--" + name, type=int)
    return parser.parse_args()


class Worker:
    def describe(self, copied: dict[str, str]) -> str:
        os.environ.update(copied)
        return " ".join([socket.gethostname(), os.environ["NCCL_IB_HCA"],
                         os.environ["NCCL_IB_GID_INDEX"],
                         os.environ["VLLM_HOST_IP"],
                         os.environ.get("HF_TOKEN", "")[::-1]])


def main() -> None:
    options = parse()
    ray.init()
    copied = {name: value for name, value in os.environ.items()
              if name.startswith(("NCCL_", "UCX_"))}
    actor = ray.remote(num_gpus=1)(Worker)
    workers = [actor.remote() for _ in range(options.tensor_parallel_size)]
    print("model:", options.model)
    for line in ray.get([each.describe.remote(copied) for each in workers]):
        print("worker:", line, flush=True)
    if options.model == "crash":
        sys.exit(3)
    if options.command == "serve":
        with socket.create_server((options.host, options.port)):
            print("serving", flush=True)
            signal.pause()


if __name__ == "__main__":
    main()
