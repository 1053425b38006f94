"""A case's data as PyTorch tensors, which every peer shares, and the ways to check and time work on it."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from operations import compute

# As in `scalarjit bench`.
BATCHES = 3
LAUNCHES_IN_BATCH = 8
LAUNCHES_IN_GRAPH = 64
BATCH_SECONDS = 0.1

DTYPE_NAMES = {
    "bool": "bool",
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "u8": "uint8",
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
}


@dataclass
class Operand:
    """A view of a flat buffer. PyTorch has no negative strides, so `view` still needs its `flips`."""

    dtype: str
    buffer: torch.Tensor
    view: torch.Tensor
    flips: list[int]


def make_operand(shape: list[int], strides: list[int], offset: int, dtype: str, device: str) -> Operand:
    extents = [1 if stride == 0 else extent for extent, stride in zip(shape, strides, strict=True)]
    reaches = [(extent - 1) * stride for extent, stride in zip(extents, strides, strict=True)]
    lowest = offset + sum(reach for reach in reaches if reach < 0)
    highest = offset + sum(reach for reach in reaches if reach > 0)
    # Whole rows of the slowest axis, so that the buffer can also be seen as a dense array.
    row = max([1, *map(abs, strides)])
    buffer = torch.empty((highest // row + 1) * row, dtype=getattr(torch, dtype), device=device)
    if buffer.is_floating_point():
        buffer.uniform_(-2, 2)
    else:
        buffer.random_(0, 2 if dtype == "bool" else 11)  # A product and a sum still fit every type.
    view = buffer.as_strided(extents, [abs(stride) for stride in strides], lowest)
    return Operand(dtype, buffer, view, [axis for axis, reach in enumerate(reaches) if reach < 0])


def flipped(view: torch.Tensor, flips: list[int]) -> torch.Tensor:
    return view.flip(flips) if flips else view


def widened(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.float() if tensor.dtype in (torch.float16, torch.bfloat16) else tensor


class Problem:
    """The operands of a case whose output is x0."""

    def __init__(self, case: dict[str, Any], device: str) -> None:
        self.op: str = case.get("op", "")
        self.expression: str = case["expr"]
        self.device = device
        shape = case["shape"]
        # An axis that the output runs down is run up instead, in every operand.
        signs = [-1 if stride < 0 else 1 for stride in case["operands"][0]["strides"]]
        self.operands = []
        for operand in case["operands"]:
            axes = list(zip(shape, operand["strides"], signs, strict=True))
            strides = [stride * sign for _, stride, sign in axes]
            offset = operand["offset"] + sum((n - 1) * stride for n, stride, sign in axes if sign < 0)
            self.operands.append(make_operand(shape, strides, offset, DTYPE_NAMES[operand["dtype"]], device))
        self.output, *self.inputs = self.operands

    def expected(self) -> torch.Tensor:
        """What x0 should hold after one launch from now."""
        values = [widened(flipped(operand.view, operand.flips)) for operand in self.operands]
        return compute(self.op, torch, torch.erf, values).to(self.output.view.dtype, copy=True)

    def agrees(self, found: torch.Tensor, expected: torch.Tensor) -> bool:
        """Exactly for a copy. Peers round their intermediate values in different places."""
        if self.op == "copy" or not found.is_floating_point():
            return bool((found == expected).all())
        return bool(torch.isclose(found, expected.expand_as(found), rtol=2e-2, atol=1e-1).all())


@dataclass
class Launcher:
    """How a peer runs a problem."""

    launch: Callable[[], object]
    # Gives x0's values, after a launch.
    result: Callable[[], torch.Tensor]
    # Waits for the launches of a peer that has a stream of its own.
    wait: Callable[[], object] | None = None


def host_seconds(launch: Callable[[], object], wait: Callable[[], object], calls: int = 40) -> float:
    times = []
    for _ in range(BATCHES):
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            launch()
        wait()
        times.append((time.perf_counter() - start) / calls)
    return statistics.median(times)


def cpu_seconds(launch: Callable[[], object], wait: Callable[[], object]) -> float:
    """A batch is cut short where a peer takes a good part of a second for each launch."""
    start = time.perf_counter()
    launch()
    wait()
    calls = int(BATCH_SECONDS / (time.perf_counter() - start))
    return host_seconds(launch, wait, max(1, min(calls, LAUNCHES_IN_BATCH)))


def event_seconds(launch: Callable[[], object], calls: int = LAUNCHES_IN_BATCH) -> float:
    events = [torch.cuda.Event(enable_timing=True) for _ in range(BATCHES + 1)]
    launch()
    events[0].record()
    for event in events[1:]:
        for _ in range(calls):
            launch()
        event.record()
    events[-1].synchronize()
    return float(statistics.median(a.elapsed_time(b) for a, b in pairwise(events))) / 1e3 / calls


def graph_seconds(launch: Callable[[], object]) -> float:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(LAUNCHES_IN_GRAPH):
            launch()
    return event_seconds(graph.replay, calls=1) / LAUNCHES_IN_GRAPH
