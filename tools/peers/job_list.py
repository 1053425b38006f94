"""Sixteen jobs, each as a new user would write it for `sj.Function` and for its peers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import scalarjit as sj
import torch
from torch import Tensor
from torch.nn import functional

Run = Callable[[], Any]


@dataclass
class Job:
    """Each way to run it gives a tensor, or a tuple of them."""

    inputs: str
    outputs: str
    text: str
    # Calls the function that the three strings make.
    call: Callable[[Any], Any]
    # The job in PyTorch, as a function of `arguments`. torch.compile takes the same.
    eager: Callable[..., Any]
    arguments: tuple[Tensor, ...]
    # The right result, if eager PyTorch rounds too much to be the judge.
    exact: Run | None = None
    # The error that is allowed, as a share of the result's largest value.
    tolerance: float = 0
    options: dict[str, Any] = field(default_factory=dict)
    peers: tuple[str, ...] = ("torch", "torch.compile")

    def function(self, **options: Any) -> Any:
        return sj.Function(self.inputs, self.outputs, self.text, **self.options, **options)


def least_distances(x: Tensor, c: Tensor) -> Tensor:
    return ((x[:, None] - c) ** 2).sum(2).amin(1)


def least_distances_in_parts(x: Tensor, c: Tensor) -> Tensor:
    return torch.cat([least_distances(part, c) for part in x.split(1 << 14)])


def nearest_by_loops(n: int, k: int, d: int) -> Job:
    x, c = torch.randn(n, d), torch.randn(k, d)
    text = f"""
        float best = 1e30f;
        for (int k = 0; k < {k}; ++k) {{
          float s = 0;
          for (int d = 0; d < {d}; ++d) {{ float t = x[i * {d} + d] - c[k * {d} + d]; s += t * t; }}
          best = min(best, s);
        }}
        y = best;"""
    return Job(
        "raw float32 x, raw float32 c",
        "float32 y",
        text,
        lambda f: f(x, c, size=n),
        least_distances,
        (x, c),
        exact=partial(least_distances_in_parts, x, c),
        tolerance=1e-5,
        peers=("cupy", "torch.compile"),
    )


def nearest_by_axes(n: int, k: int, d: int) -> Job:
    x, c = torch.randn(n, d), torch.randn(k, d)
    text = "T t = x - c; y = reduce_min(reduce_sum(t * t, along(2)), along(1));"
    return Job(
        "T x, T c",
        "reduced T y",
        text,
        lambda f: f(x[:, None], c),
        least_distances,
        (x, c),
        exact=partial(least_distances_in_parts, x, c),
        tolerance=1e-5,
    )


def depthwise(side: int, n: int, height: int, width: int, channels: int) -> Job:
    x, w = torch.randn(n, height, width, channels).half(), torch.randn(side, side, channels).half()
    place = f"i0, i1 + a - {side // 2}, i2 + b - {side // 2}, i3"
    text = f"""
        float s = 0;
        for (int a = 0; a < {side}; ++a)
          for (int b = 0; b < {side}; ++b)
            if (x.contains({place})) s = fma(x({place}), w(a, b, i3), s);
        y = s;"""

    def convolve(x: Tensor, w: Tensor) -> Tensor:  # By cuDNN.
        y = functional.conv2d(x.permute(0, 3, 1, 2), w, padding=side // 2, groups=channels)
        return y.permute(0, 2, 3, 1)

    filters = w.permute(2, 0, 1)[:, None].contiguous(memory_format=torch.channels_last)
    return Job(
        "raw T x, raw T w",
        "T y",
        text,
        lambda f: f(x, w, shape=x.shape),
        convolve,
        (x, filters),
        exact=lambda: convolve(x.float(), filters.float()),
        tolerance=4e-3,
    )


def max_pool(first: int, *shape: int) -> Job:
    """Over the axes `first` and `first + 1`."""
    x = torch.randn(shape).half()
    coordinates, pooled = ["i0", "i1", "i2", "i3"], list(shape)
    for axis, tap in ((first, "a"), (first + 1, "b")):
        coordinates[axis] = f"2 * i{axis} + {tap} - 1"
        pooled[axis] = (shape[axis] + 1) // 2
    place = ", ".join(coordinates)
    text = f"""
        float s = -INFINITY;
        for (int a = 0; a < 3; ++a)
          for (int b = 0; b < 3; ++b)
            if (x.contains({place})) s = maximum(x({place}), s);
        y = s;"""

    def pool(x: Tensor) -> Tensor:
        channels = 3 if first == 1 else 1
        return functional.max_pool2d(x.movedim(channels, 1), 3, 2, 1).movedim(1, channels)

    return Job("raw T x", "T y", text, lambda f: f(x, shape=pooled), pool, (x,))


def resize(n: int, height: int, width: int, rows: int, columns: int) -> Job:
    p = torch.randint(256, (n, height, width, 3), dtype=torch.uint8)
    text = """
        float v = max((i2 + 0.5f) * (float(p.extent(1)) / extent(2)) - 0.5f, 0.f);
        float u = max((i3 + 0.5f) * (float(p.extent(2)) / extent(3)) - 0.5f, 0.f);
        int top = int(v), left = int(u);
        int bottom = min(top + 1, p.extent(1) - 1), right = min(left + 1, p.extent(2) - 1);
        float down = v - top, across = u - left;
        float upper = p(i0, top, left, i1) * (1 - across) + p(i0, top, right, i1) * across;
        float lower = p(i0, bottom, left, i1) * (1 - across) + p(i0, bottom, right, i1) * across;
        y = upper * (1 - down) + lower * down;"""

    def interpolate(p: Tensor) -> Tensor:
        y = functional.interpolate(p.permute(0, 3, 1, 2).float(), (rows, columns), mode="bilinear")
        return y.to(torch.float16, memory_format=torch.contiguous_format)

    shape = (n, 3, rows, columns)
    return Job(
        "raw uint8 p", "float16 y", text, lambda f: f(p, shape=shape), interpolate, (p,), tolerance=1e-3
    )


def stencil(*shape: int) -> Job:
    u = torch.randn(shape, dtype=torch.float64)
    text = """
        auto a = i0 + 1, b = i1 + 1, c = i2 + 1;
        y = u(a-1,b,c) + u(a+1,b,c) + u(a,b-1,c) + u(a,b+1,c) + u(a,b,c-1) + u(a,b,c+1) - 6 * u(a,b,c);"""

    def laplacian(u: Tensor) -> Tensor:
        m = slice(1, -1)
        y = u[:-2, m, m] + u[2:, m, m] + u[m, :-2, m] + u[m, 2:, m] + u[m, m, :-2] + u[m, m, 2:]
        return y - 6 * u[m, m, m]

    inner = [extent - 2 for extent in shape]
    return Job("raw T u", "T y", text, lambda f: f(u, shape=inner), laplacian, (u,), tolerance=1e-14)


def histogram(v: Tensor, bins: int, text: str, eager: Callable[[Tensor], Tensor], tolerance: float) -> Job:
    def call(f: Any) -> Any:
        return f(v, torch.zeros(bins, dtype=torch.int32))

    return Job("T v", "raw int32 h", text, call, eager, (v,), tolerance=tolerance, peers=("torch",))


def byte_histogram(n: int) -> Job:
    v = torch.randint(256, (n,), dtype=torch.uint8)
    return histogram(v, 256, "atomic_add(h(v), 1);", partial(torch.bincount, minlength=256), 0)


def float_histogram(n: int, bins: int) -> Job:
    text = "if (v >= -4 && v <= 4) atomic_add(h(min(int((v + 4) * (h.size() / 8.f)), h.size() - 1)), 1);"
    # PyTorch may round a value on a bin's edge the other way.
    return histogram(torch.randn(n), bins, text, partial(torch.histc, bins=bins, min=-4, max=4), 1e-3)


def running_sum(axis: int, *shape: int) -> Job:
    x = torch.randn(shape)
    return Job(
        "T x",
        "T y",
        f"y = scan_sum(x, along({axis}));",
        lambda f: f(x),
        lambda x: x.cumsum(axis),
        (x,),
        exact=lambda: x.double().cumsum(axis),
        tolerance=1e-4,
    )


def rms_norm_backward(rows: int, width: int) -> Job:
    x, g, w = (torch.randn(shape).bfloat16() for shape in ((rows, width), (rows, width), (width,)))
    text = """
        float r = rsqrt(reduce_mean(x * x, along(1)) + 1e-6f), h = x * r;
        dx = r * (g * w - h * reduce_mean(g * w * h, along(1)));
        dw = reduce_sum(g * h, along(0));"""

    def backward(*narrow: Tensor) -> tuple[Tensor, Tensor]:
        x, g, w = (tensor.float() for tensor in narrow)
        r = torch.rsqrt((x * x).mean(1, keepdim=True) + 1e-6)
        h = x * r
        return (r * (g * w - h * (g * w * h).mean(1, keepdim=True))).bfloat16(), (g * h).sum(0).bfloat16()

    outputs = "T dx, reduced T dw"
    return Job("T x, T g, T w", outputs, text, lambda f: f(x, g, w), backward, (x, g, w), tolerance=1e-2)


def softmax(rows: int, width: int) -> Job:
    x = torch.randn(rows, width).bfloat16()
    text = "float e = exp(x - reduce_max(x)); y = e / reduce_sum(e);"
    return Job(
        "T x",
        "T y",
        text,
        lambda f: f(x),
        lambda x: x.softmax(1),
        (x,),
        tolerance=1e-2,
        options={"reduce_axes": -1},
    )


# What makes each job, from its usual sizes or from its odd ones. The first size counts independent items.
JOBS: dict[str, tuple[Callable[..., Job], tuple[int, ...], tuple[int, ...]]] = {
    "nearest_by_loops": (nearest_by_loops, (1 << 20, 256, 32), (1000003, 201, 27)),
    "nearest_by_axes": (nearest_by_axes, (1 << 18, 256, 32), (250007, 201, 27)),
    "depthwise_3x3": (partial(depthwise, 3), (256, 56, 56, 96), (201, 57, 61, 88)),
    "depthwise_7x7": (partial(depthwise, 7), (256, 56, 56, 96), (201, 57, 61, 88)),
    "pool_channels_last": (partial(max_pool, 1), (128, 112, 112, 64), (101, 113, 109, 72)),
    "pool_last_axes": (partial(max_pool, 2), (128, 64, 112, 112), (101, 72, 113, 109)),
    "resize": (resize, (256, 256, 256, 224, 224), (201, 271, 333, 227, 235)),
    "stencil": (stencil, (400, 400, 400), (383, 397, 411)),
    "byte_histogram": (byte_histogram, (1 << 26,), (60000011,)),
    "float_histogram": (float_histogram, (1 << 26, 1024), (60000011, 777)),
    "running_sum_of_rows": (partial(running_sum, 1), (16384, 4096), (15013, 4391)),
    "running_sum_of_columns": (partial(running_sum, 0), (16384, 4096), (15013, 4391)),
    "running_sum_of_all": (partial(running_sum, 0), (1 << 26,), (60000011,)),
    "rms_norm_backward": (rms_norm_backward, (32768, 4096), (30011, 3583)),
    "softmax": (softmax, (24576, 4096), (23003, 4391)),
    "softmax_of_huge_rows": (softmax, (48, 1 << 21), (53, 1900001)),
}
