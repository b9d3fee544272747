#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Usage: cases.py RANK ADDRESS-OF-RANK-0 TINY-FOLDER EXAMPLE

Two ranks compare PyTorch's collectives and sharded models with one process.
An emulated CPU takes minutes over the imports, so all cases share them.
"""
import fnmatch
import os
import pathlib
import runpy
import sys
import traceback

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import parallel

RANK, ADDRESS, TINY, EXAMPLE = int(sys.argv[1]), *sys.argv[2:]
COUNT = 70001
COUNTERS = "/sys/class/infiniband/usb4_rdma0/ports/1/hw_counters"


def values(rank, count):
    return (torch.arange(count) * (rank + 3) % 251).float()


def inputs(rank):
    return values(rank, 8 * 128).view(8, 128) / 251


def layers():
    torch.manual_seed(1)
    return nn.Sequential(nn.Linear(128, 512), nn.ReLU(), nn.Linear(512, 128))


def all_reduce():
    for count in 1, COUNT, 1 << 19:
        data = values(RANK, count)
        dist.all_reduce(data)
        assert torch.equal(data, values(0, count) + values(1, count))


def broadcast():
    data = values(RANK, COUNT)
    dist.broadcast(data, 1)
    assert torch.equal(data, values(1, COUNT))


def all_gather():
    data = torch.empty(2 * COUNT)
    dist.all_gather_into_tensor(data, values(RANK, COUNT))
    assert torch.equal(data, torch.cat([values(0, COUNT), values(1, COUNT)]))


def reduce_scatter():
    data = torch.empty(COUNT)
    dist.reduce_scatter_tensor(data, values(RANK, 2 * COUNT))
    total = values(0, 2 * COUNT) + values(1, 2 * COUNT)
    assert torch.equal(data, total.chunk(2)[RANK])


def send_and_receive():
    data = values(RANK, COUNT)
    (dist.recv if RANK else dist.send)(data, 1 - RANK)
    assert torch.equal(data, values(0, COUNT))


def tensor_parallel():
    split = parallel.parallelize_module(
        layers(), init_device_mesh("cpu", (2,)),
        {"0": parallel.ColwiseParallel(), "2": parallel.RowwiseParallel()})
    assert torch.allclose(split(inputs(0)), layers()(inputs(0)), atol=1e-5)


def train(model, batch):
    optimizer = torch.optim.SGD(model.parameters(), 1)
    for _ in range(3):
        model(batch).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    return model.parameters()


def fsdp():
    mesh, model = init_device_mesh("cpu", (2,)), layers()
    for part in model[0], model[2], model:
        fully_shard(part, mesh=mesh)
    for shard, wanted, before in zip(
            train(model, inputs(RANK)),
            train(layers(), torch.cat([inputs(0), inputs(1)])),
            layers().parameters()):
        assert torch.allclose(shard.full_tensor(), wanted, atol=1e-5)
        assert not torch.allclose(before, wanted, atol=1e-5)


def weights(path):
    tensors = sorted(torch.load(path).items())
    return torch.cat([tensor.flatten() for _, tensor in tensors])


def fine_tune():
    """Debian's torchrun cannot start, so this sets what that would."""
    os.environ.update(RANK=str(RANK), LOCAL_RANK="0", WORLD_SIZE="2",
                      MASTER_ADDR=ADDRESS, MASTER_PORT="29600")
    sys.argv = [EXAMPLE, TINY, f"{TINY}/text.txt", "--length=32",
                "--learning-rate=1e-3", "--output=/tmp/tuned.pt"]
    runpy.run_path(EXAMPLE, run_name="__main__")
    if RANK == 0:
        wanted = weights(f"{TINY}/after.pt")
        error = (weights("/tmp/tuned.pt") - wanted).norm()
        assert error < (weights(f"{TINY}/before.pt") - wanted).norm() / 100


def payload():
    return sum(int(pathlib.Path(f"{COUNTERS}/rdma_{way}_bytes").read_text())
               for way in ("tx", "rx"))


def check(case, least_bytes):
    name = f"torch.{case.__name__}"
    if not fnmatch.fnmatch(name, os.environ.get("TEST_ONLY") or "*"):
        return
    before = payload()
    try:
        if dist.is_initialized():
            dist.barrier()
        case()
        if dist.is_initialized():
            dist.barrier()
        assert payload() - before >= least_bytes, "too little went over RDMA"
    except Exception as error:
        traceback.print_exc()
        print(f"FAIL {name}: {error!r:.200}", flush=True)
        os._exit(1)
    print(f"PASS {name}", flush=True)


torch.set_num_threads(1)
dist.init_process_group("gloo", f"tcp://{ADDRESS}:29500", rank=RANK,
                        world_size=2)
for collective in (all_reduce, broadcast, all_gather, reduce_scatter,
                   send_and_receive, fsdp):
    check(collective, 4 * COUNT)
check(tensor_parallel, 4 * 8 * 128)
dist.destroy_process_group()
check(fine_tune, 1 << 20)
