"""Five layers as one-line functions with derived gradients, forward and backward, beside torch.compile.

The sizes are those of a Llama of width 2,048 on 4 x 2,048 tokens, in bf16.

PYTHONPATH=build/python python3 tools/gradient_speed.py [LAYER...]
"""

from __future__ import annotations

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import scalarjit as sj
import torch
from torch.nn import functional

BATCH, LENGTH, WIDTH, MLP, HEADS, WORDS = 4, 2048, 2048, 8192, 32, 128256
HEAD = WIDTH // HEADS
STEPS, ROUNDS = 10, 7

rms_norm = sj.Function("T x, T w", "T y", "y = x * rsqrt(reduce_mean(x * x) + 1e-6f) * w", reduce_axes=-1)
layer_norm = sj.Function(
    "T x, T w, T b",
    "T y",
    "auto d = x - reduce_mean(x); y = d * rsqrt(reduce_mean(d * d) + 1e-5f) * w + b",
    reduce_axes=-1,
)
swiglu = sj.Function("T gate, T up", "T y", "y = gate * sigmoid(gate) * up")
# A head is viewed as (2, HEAD / 2), and each half needs the other.
rope = sj.Function(
    "T x, T cos, T sin",
    "T y",
    """auto first = reduce_sum(index(-2) == 0 ? x : 0), second = reduce_sum(index(-2) == 1 ? x : 0);
       y = index(-2) == 0 ? first * cos - second * sin : second * cos + first * sin""",
    reduce_axes=-2,
)
cross_entropy = sj.Function(
    "T x, reduced int64 label",
    "reduced float32 loss",
    """auto top = reduce_max(x);
       auto lost = log(reduce_sum(exp(x - top))) + top - reduce_sum(index(-1) == label ? x : 0);
       loss = label == -100 ? 0 : lost""",
    reduce_axes=-1,
)


class Layer(NamedTuple):
    ours: Callable[..., Any]
    theirs: Callable[..., Any]
    inputs: Callable[[], list[Any]]


def leaves(*shapes: tuple[int, ...]) -> list[Any]:
    return [torch.randn(shape, device="cuda", dtype=torch.bfloat16, requires_grad=True) for shape in shapes]


def rope_inputs() -> list[Any]:
    angles = torch.randn(LENGTH, 1, 1, HEAD // 2, device="cuda")
    return [*leaves((BATCH, LENGTH, HEADS, 2, HEAD // 2)), angles.cos().bfloat16(), angles.sin().bfloat16()]


def logits_and_labels() -> list[Any]:
    labels = torch.randint(WORDS, (BATCH * LENGTH,), device="cuda")
    labels[::16] = -100
    return [*leaves((BATCH * LENGTH, WORDS)), labels]


HIDDEN = (BATCH, LENGTH, WIDTH)
LAYERS = {
    "rms_norm": Layer(
        rms_norm, lambda x, w: functional.rms_norm(x, (WIDTH,), w, 1e-6), lambda: leaves(HIDDEN, (WIDTH,))
    ),
    "layer_norm": Layer(
        layer_norm,
        lambda x, w, b: functional.layer_norm(x, (WIDTH,), w, b),
        lambda: leaves(HIDDEN, (WIDTH,), (WIDTH,)),
    ),
    "swiglu": Layer(
        swiglu, lambda gate, up: functional.silu(gate) * up, lambda: leaves(*[(BATCH, LENGTH, MLP)] * 2)
    ),
    "rope": Layer(
        rope, lambda x, cos, sin: x * cos + torch.cat([-x[..., 1:, :], x[..., :1, :]], -2) * sin, rope_inputs
    ),
    "cross_entropy": Layer(
        cross_entropy,
        lambda x, labels: functional.cross_entropy(x.float(), labels, reduction="none"),
        logits_and_labels,
    ),
}


def gpu_time(step: Callable[[], object]) -> float:
    """The microseconds that a step's kernels take, by the profiler."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(STEPS):
            step()
        torch.cuda.synchronize()
    return (
        float(
            sum(
                event.device_time
                for event in profile.events()
                if event.device_type == torch.autograd.DeviceType.CUDA
            )
        )
        / STEPS
    )


def clock_time(step: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(STEPS):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e6 / STEPS


def measure(name: str, layer: Layer) -> tuple[float, float]:
    """How many times as fast ours is, by the GPU and by the clock."""
    inputs = layer.inputs()
    wanted = [tensor for tensor in inputs if tensor.requires_grad]
    incoming = torch.randn_like(layer.ours(*inputs))

    def step_of(function: Callable[..., Any]) -> Callable[[], Any]:
        return lambda: (result := function(*inputs), *torch.autograd.grad(result, wanted, incoming))

    steps = [step_of(layer.ours), step_of(torch.compile(layer.theirs))]
    for ours, theirs in zip(steps[0](), steps[1](), strict=True):
        if not (ours - theirs).norm(dtype=torch.float32) < 0.01 * theirs.norm(dtype=torch.float32):
            raise SystemExit(f"{name} differs from PyTorch's")
    on_gpu = [*map(gpu_time, steps)]
    rounds = [[*map(clock_time, steps)] for _ in range(ROUNDS)]
    by_clock = [*map(statistics.median, zip(*rounds, strict=True))]
    print(f"{name:14}" + "".join(f"{a:10.0f}{b:10.0f}{b / a:7.2f}" for a, b in (on_gpu, by_clock)))
    return on_gpu[1] / on_gpu[0], by_clock[1] / by_clock[0]


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, microseconds")
    print(f"{'':14}{'GPU: ours':>10}{'compiled':>10}{'':7}{'clock':>10}{'compiled':>10}")
    gains = [measure(name, LAYERS[name]) for name in sys.argv[1:] or LAYERS]
    print(
        f"{'mean':14}"
        + "".join(f"{statistics.geometric_mean(own):27.2f}" for own in zip(*gains, strict=True))
    )


if __name__ == "__main__":
    main()
