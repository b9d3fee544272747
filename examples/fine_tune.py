#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Fine-tunes a language model on a text, sharded over all ranks by FSDP.

Start it with tbv run and torchrun; docs/jobs.md has the commands. It uses
the GPU if there is one, and the CPU if not.
"""
import argparse
import gc
import os
import pathlib

import torch
import torch.distributed as dist
import torch.distributed.checkpoint.state_dict as checkpoint
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from transformers import AutoModelForCausalLM, AutoTokenizer


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a folder, or a Hugging Face name")
    parser.add_argument("text", type=pathlib.Path, help="in UTF-8")
    parser.add_argument("--output", default="tuned.pt",
                        help="where rank 0 saves the weights")
    parser.add_argument("--length", type=int, default=512,
                        help="tokens for each rank in a step")
    parser.add_argument("--learning-rate", type=float, default=1e-5)
    return parser.parse_args()


def join_ranks() -> torch.device:
    if not torch.cuda.is_available():
        dist.init_process_group("gloo")
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
    dist.init_process_group("nccl")  # which is RCCL on AMD
    return device


def own_batches(options: argparse.Namespace) -> torch.Tensor:
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    text = options.text.read_text(encoding="utf-8-sig")
    tokens = tokenizer(text, return_tensors="pt").input_ids[0]
    ranks = dist.get_world_size()
    steps = len(tokens) // (ranks * options.length)
    if not steps:
        raise SystemExit(f"{options.text} has {len(tokens)} tokens, and one"
                         f" step takes {ranks * options.length}")
    batches = tokens[:steps * ranks * options.length]
    return batches.view(steps, ranks, 1, options.length)[:, dist.get_rank()]


def train(options: argparse.Namespace, device: torch.device) -> None:
    batches = own_batches(options)
    mesh = init_device_mesh(device.type, (dist.get_world_size(),))
    model = AutoModelForCausalLM.from_pretrained(options.model).train()
    for layer in model.model.layers:
        fully_shard(layer, mesh=mesh)
    fully_shard(model, mesh=mesh)
    optimizer = torch.optim.AdamW(model.parameters(), options.learning_rate)

    for step, batch in enumerate(batches.to(device), 1):
        loss = model(input_ids=batch, labels=batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print(f"step {step} of {len(batches)}: loss {loss.item():.4f}")

    whole = checkpoint.StateDictOptions(full_state_dict=True, cpu_offload=True)
    weights = checkpoint.get_model_state_dict(model, options=whole)
    if dist.get_rank() == 0:
        torch.save(weights, options.output)


def main() -> None:
    options = parse_options()
    train(options, join_ranks())
    dist.barrier()
    # The model keeps Gloo's threads alive, and they can abort Python's exit.
    gc.collect()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
