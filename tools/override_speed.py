"""What scalarjit.torch.use() does to single copies of each size, and to two models, from an empty cache.

PYTHONPATH=build/python python3 tools/override_speed.py

It needs the packages transformers and torchvision. The models have random weights.
"""

from __future__ import annotations

import contextlib
import functools
import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

import scalarjit as sj
import torch
import torchvision
import transformers

COPIES: dict[str, Callable[[Any], Any]] = {
    "cast": lambda x: x.float(),
    "transpose": lambda x: x.reshape(-1, 512).T.contiguous(),
    "heads": lambda x: x.reshape(-1, 32, 8, 64).transpose(1, 2).contiguous(),
}
LENGTHS, ROUNDS = 40, 5


def seconds(work: Callable[[], object], context: Any = None, repeats: int = 1) -> float:
    with context or contextlib.nullcontext():
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(repeats):
            work()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / repeats


def single_copies() -> None:
    print("Microseconds of a copy of f16: PyTorch alone / left to it under use() / taken")
    for power in range(18, 27):
        x = torch.randn(2 ** (power - 1), device="cuda").half()
        cells = []
        for name, copy in COPIES.items():
            left = functools.partial(sj.torch.use, min_bytes=2**40)
            taken = functools.partial(sj.torch.use, min_bytes=0, background_compile=False)
            times = [
                statistics.median(seconds(functools.partial(copy, x), enter(), 50) for _ in range(ROUNDS))
                for enter in (contextlib.nullcontext, left, taken)
            ]
            cells.append(f"{name} " + " / ".join(f"{1e6 * own:5.1f}" for own in times))
        print(f"  {x.nbytes // 1024:6} KiB  ", "   ".join(cells))


def decoder() -> None:
    """Each length is new to both sides, which take turns and so see lengths that differ by 1."""
    config = transformers.LlamaConfig(
        hidden_size=1024,
        intermediate_size=2816,
        num_hidden_layers=8,
        num_attention_heads=16,
        num_key_value_heads=4,
    )
    with torch.device("cuda"):
        model = transformers.LlamaForCausalLM(config).to(torch.bfloat16).eval()

    def prompt(length: int) -> Callable[[], object]:
        return functools.partial(model, torch.randint(config.vocab_size, (1, length), device="cuda"))

    for length in (50, 500, 2100):
        prompt(length)()
    totals = [0.0, 0.0]
    for turn in range(2 * LENGTHS):
        is_ours = turn % 4 in (1, 2)  # Each side goes first in half of the pairs.
        length = 61 + 50 * (turn // 2) + turn % 2
        totals[is_ours] += seconds(prompt(length), sj.torch.use() if is_ours else None)
    plain, ours = totals
    print(f"Llama, {LENGTHS} new lengths: {1e3 * plain:.0f} ms alone, {1e3 * ours:.0f} ms under use()")


def swin() -> None:
    model = torchvision.models.swin_t().cuda().half().eval()
    infer = functools.partial(model, torch.randn(64, 3, 224, 224, device="cuda").half())
    seconds(infer, sj.torch.use())
    sj.wait_for_compiles()
    pairs = [(seconds(infer, None, 3), seconds(infer, sj.torch.use(), 3)) for _ in range(ROUNDS)]
    plain, ours = map(statistics.median, zip(*pairs, strict=True))
    print(f"Swin-T, 64 images of f16: {1e3 * plain:.2f} ms alone, {1e3 * ours:.2f} ms under use()")


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        sj.set_settings(cache_dir=folder)
        for measure in (decoder, swin, single_copies):
            measure()
        sj.wait_for_compiles()


if __name__ == "__main__":
    main()
