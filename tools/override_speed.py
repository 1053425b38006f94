"""What scalarjit.torch.use() does to single copies of each size, and to two models, from an empty cache.

PYTHONPATH=build/python python3 tools/override_speed.py [MIN_BYTES]

It needs the packages transformers and torchvision. The models have random weights.
"""

from __future__ import annotations

import contextlib
import functools
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from typing import Any

import scalarjit as sj
import torch
import torchvision
import transformers

Policy = dict[str, Any]

COPIES: dict[str, Callable[[Any], Any]] = {
    "cast": lambda x: x.float(),
    "transpose": lambda x: x.reshape(-1, 512).T.contiguous(),
    "heads": lambda x: x.reshape(-1, 32, 8, 64).transpose(1, 2).contiguous(),
}
LENGTHS, ROUNDS, PAIRS = 40, 5, 30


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
    for power in range(16, 27):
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


def in_turns(works: Iterable[Callable[[], object]], policy: Policy) -> tuple[float, ...]:
    """The seconds of all the works alone, and under use(). The host's speed drifts, so the two take turns."""
    totals = [0.0, 0.0]
    for number, work in enumerate(works):
        for is_ours in (False, True) if number % 2 else (True, False):
            totals[is_ours] += seconds(work, sj.torch.use(**policy) if is_ours else None)
            sj.wait_for_compiles()  # So that none of our work falls in PyTorch's turn.
    return tuple(totals)


def report(title: str, plain: float, ours: float) -> None:
    print(f"  {title:42}{1e3 * plain:7.1f} ms alone, {1e3 * ours:7.1f} under use(): {ours / plain:.3f}")


def decoder(policy: Policy) -> None:
    """Every length is new to scalarjit. PyTorch has seen it, since its own one-off costs would hide ours."""
    config = transformers.LlamaConfig(
        hidden_size=1024,
        intermediate_size=2816,
        num_hidden_layers=8,
        num_attention_heads=16,
        num_key_value_heads=4,
    )
    with torch.device("cuda"):
        model = transformers.LlamaForCausalLM(config).to(torch.bfloat16).eval()
    torch.backends.cuda.enable_cudnn_sdp(False)  # It takes over 100 ms to plan for each length.

    def prompts(shortest: int) -> list[Callable[[], object]]:
        """The longest third have copies that are large enough to be taken by default."""
        lengths = range(shortest, shortest + 75 * LENGTHS, 75)
        tokens = [torch.randint(config.vocab_size, (1, length), device="cuda") for length in lengths]
        works: list[Callable[[], object]] = [functools.partial(model, row) for row in tokens]
        serve(works)
        return works

    def serve(works: list[Callable[[], object]]) -> None:
        for work in works:
            seconds(work)

    print(f"Llama, {LENGTHS} new lengths")
    cold = functools.partial(serve, prompts(61))
    before, ours = seconds(cold), seconds(cold, sj.torch.use(**policy))
    sj.wait_for_compiles()
    report("in one go, while every kernel compiles", (before + seconds(cold)) / 2, ours)
    for shortest in range(62, 62 + ROUNDS):
        report(f"in turns, from {shortest} tokens on", *in_turns(prompts(shortest), policy))


def swin(policy: Policy) -> None:
    model = torchvision.models.swin_t().cuda().half().eval()
    print("Swin-T in f16")
    for count in (64, 256):
        infer = functools.partial(model, torch.randn(count, 3, 224, 224, device="cuda").half())
        in_turns([infer], policy)
        report(f"{count} images", *(total / PAIRS for total in in_turns([infer] * PAIRS, policy)))

        replays = []
        for context in (contextlib.nullcontext(), sj.torch.use(**policy)):
            with context, torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
                infer()
            replays.append(statistics.median(seconds(graph.replay) for _ in range(ROUNDS)))
        report(f"{count} images, replayed in a graph", *replays)


def main() -> None:
    policy = {"min_bytes": int(sys.argv[1])} if sys.argv[1:] else {}
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        sj.set_settings(cache_dir=folder)
        decoder(policy)
        swin(policy)
        single_copies()


if __name__ == "__main__":
    main()
