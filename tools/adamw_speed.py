"""An AdamW step as one batch from Python, beside torch.optim.AdamW(fused=True) and memcpy.

PYTHONPATH=build/python python3 tools/adamw_speed.py
"""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable

import scalarjit as sj
import torch

RATE, BETAS, EPS, DECAY = 1e-3, (0.9, 0.999), 1e-8, 1e-2
STEPS, ROUNDS = 20, 9

# The operands are the parameter, its gradient and the two moments. The scalars undo the moments' bias.
ADAMW = sj.Kernel(
    f"""
    float m = *x2 + {1 - BETAS[0]}f * (*x1 - *x2), v = {BETAS[1]}f * *x3 + {1 - BETAS[1]}f * *x1 * *x1;
    *x0 = *x0 * {1 - RATE * DECAY}f - s0 * m / (sqrt(v) * s1 + {EPS}f);
    *x2 = m;
    *x3 = v;
    """,
    scalars=["f32", "f32"],
)

GPT2_BLOCK: list[tuple[int, ...]] = [(768,)] * 6
GPT2_BLOCK += [(768, 2304), (2304,), (768, 768), (768, 3072), (3072,), (3072, 768)]
MODELS: dict[str, list[tuple[int, ...]]] = {
    "300 tensors of 16 x 4,096": [(16, 4096)] * 300,
    "GPT-2's parameters": [(50257, 768), (1024, 768), (768,), (768,), *GPT2_BLOCK * 12],
}


def scalars_of(step: int) -> list[float]:
    return [RATE / (1 - BETAS[0] ** step), (1 - BETAS[1] ** step) ** -0.5]


def step_times(steps: dict[str, Callable[[], object]]) -> dict[str, tuple[float, ...]]:
    """The median microseconds of a step on the host, and until the GPU has finished. The steps take turns."""
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in steps}
    for _ in range(ROUNDS):
        for name, step in steps.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(STEPS):
                step()
            launched = time.perf_counter()
            torch.cuda.synchronize()
            samples[name].append((launched - start, time.perf_counter() - start))
    return {
        name: tuple(statistics.median(part) * 1e6 / STEPS for part in zip(*pairs, strict=True))
        for name, pairs in samples.items()
    }


def measure(shapes: list[tuple[int, ...]]) -> None:
    theirs = [torch.randn(shape, device="cuda", requires_grad=True) for shape in shapes]
    items = []
    for parameter in theirs:
        parameter.grad = torch.randn_like(parameter)
        moments = torch.zeros_like(parameter), torch.zeros_like(parameter)
        items.append((parameter.clone().requires_grad_(), parameter.grad, *moments))
    optimizer = torch.optim.AdamW(theirs, RATE, BETAS, EPS, DECAY, fused=True)
    prepared = ADAMW.prepare_batch(items)

    ADAMW.batch(items, scalars=scalars_of(1))
    prepared.run(scalars=scalars_of(2))
    optimizer.step()
    optimizer.step()
    torch.testing.assert_close([item[0] for item in items], theirs)

    # Four reads and three writes of each element.
    source, destination = torch.empty(2, sum(map(torch.numel, theirs)) * 14, device="cuda", dtype=torch.uint8)
    times = step_times(
        {
            "memcpy": lambda: destination.copy_(source),
            "PyTorch, fused": optimizer.step,
            "scalarjit, direct": lambda: ADAMW.batch(items, scalars=scalars_of(3)),
            "scalarjit, prepared": lambda: prepared.run(scalars=scalars_of(3)),
        }
    )
    for name, (host, whole) in times.items():
        print(f"  {name:20}{whole:7.0f} us, {times['memcpy'][1] / whole:.3f} of memcpy; host {host:.0f} us")


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    for name, shapes in MODELS.items():
        print(name)
        with torch.no_grad():
            measure(shapes)


if __name__ == "__main__":
    main()
