"""Ranks that share one kernel cache: one of them compiles, and the others wait for it and load the result.

torchrun --nproc-per-node 2 examples/torchrun_ranks.py [--backend host]
"""

import argparse
import os

import scalarjit as sj
import torch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--backend", choices=["cuda", "host"], default="cuda")
backend = parser.parse_args().backend

rank = int(os.environ.get("LOCAL_RANK", "0"))
device = f"cuda:{rank % max(torch.cuda.device_count(), 1)}" if backend == "cuda" else "cpu"

shard = torch.randn(512, 256, device=device)
out = torch.empty(256, 512, device=device, dtype=torch.float16)

# A scalar is no part of a kernel's signature, so every rank asks for the same kernel.
scale = sj.Kernel("*x0 = s0 * *x1", scalars=["f32"], backend=backend)
scale(out, shard.T, scalars=[rank + 1])
torch.testing.assert_close(out, ((rank + 1) * shard.T).half(), rtol=0, atol=0)

stats = sj.stats()
print(f"rank {rank} on {device}: {stats['compiles']} compiled, {stats['disk_hits']} from the cache\n", end="")
