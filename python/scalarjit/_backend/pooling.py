"""Pooling and its gradients, as loops. A gradient gathers from the windows that have its element."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from .builder import Builder
from .sizes import Size, static
from .table import ROWS, operations
from .tensors import Tensor


class _Window(NamedTuple):
    """Along one pooled axis. In a text, the first one's extent is `n0` and its loop's variable `k0`."""

    number: int
    size: int
    stride: int
    padding: int
    dilation: int

    def start(self, window: str) -> str:
        return f"({window} * {self.stride} - {self.padding})"

    def element(self, window: str) -> str:
        return f"({self.start(window)} + k{self.number} * {self.dilation})"

    @property
    def overlaps(self) -> int:
        """The most windows that span one element."""
        return (self.size - 1) * self.dilation // self.stride + 1

    def window(self, element: str) -> str:
        return f"(({element} + {self.padding}) / {self.stride} - k{self.number})"

    def length(self, window: str, counts_padding: bool) -> str:
        start, margin = self.start(window), self.padding * counts_padding
        return f"(min({start} + {self.size}, n{self.number} + {margin}) - max({start}, {-margin}))"


def _windows(rank: int, size: Any, stride: Any, padding: Any, dilation: Any = (1,)) -> list[_Window]:
    lists = [[*own] * (rank // len(own)) for own in (size, stride or size, padding, dilation)]
    return [_Window(number, *map(static, own)) for number, own in enumerate(zip(*lists, strict=True))]


def _loops(counts: Sequence[int], body: str) -> str:
    heads = "".join(f"for (int k{k} = 0; k{k} < {count}; ++k{k}) " for k, count in enumerate(counts))
    return f"{heads}{{ {body} }}"


def _flat(coordinates: Sequence[str]) -> str:
    return functools.reduce(
        lambda sum, k: f"({sum}) * n{k} + {coordinates[k]}", range(1, len(coordinates)), coordinates[0]
    )


def _extents(x: Tensor, rank: int) -> dict[str, Size]:
    return {f"n{k}": size for k, size in enumerate(x.shape[-rank:])}


def _split(g: Builder, out: Tensor, rank: int) -> tuple[list[str], list[str]]:
    """The coordinates that are not pooled, and those that are."""
    coordinates = g.domain(out).coordinates
    return coordinates[:-rank], coordinates[-rank:]


def _max_pool(rank: int, g: Builder, outs: list[Tensor], x: Tensor, *options: Any) -> list[Tensor]:
    windows, table = _windows(rank, *options[:4]), g.table(x)
    batch, own = _split(g, outs[0], rank)
    taps = [window.element(at) for window, at in zip(windows, own, strict=True)]
    starts = [(window.start(at), window.dilation) for window, at in zip(windows, own, strict=True)]
    first = _flat([f"({start} < 0 ? wrap({start}, {dilation}) : {start})" for start, dilation in starts])
    least = "-INFINITY" if x.dtype.is_floating_point else "lowest<T>()"
    step = f"""T v = x.value_or(T({least}), {table.at(batch + taps)});
        bool wins = v > best | v != v; best = wins ? v : best; found = wins ? P({_flat(taps)}) : found;"""
    is_short = (
        all(isinstance(size, int) for size in x.shape[-rank:]) and x.count_along(range(-rank, 0)) < 2**31
    )
    return g.kernel(
        f"""using P = {"int" if is_short else "int64_t"}; T best = {least}; P found = {first};
        {_loops([window.size for window in windows], step)} y = best; position = found""",
        g.domain(outs[0]),
        {"y": x.dtype, "position": torch.int64},
        T=x.dtype,
        x=table,
        **_extents(x, rank),
    )


def _max_pool_backward(rank: int, g: Builder, out: Tensor, grad: Tensor, x: Tensor, *options: Any) -> Tensor:
    windows, table, positions = _windows(rank, *options[:4]), g.table(grad), g.table(options[-1])
    batch, own = _split(g, out, rank)
    at = batch + [window.window(at) for window, at in zip(windows, own, strict=True)]
    step = f"""T share = grad.value_or(T(0), {table.at(at)});
        sum += positions.value_or(0, {positions.at(at)}) == {_flat(own)} ? share : T(0);"""
    text = f"T sum = 0; {_loops([window.overlaps for window in windows], step)} y = sum"
    return g.map(text, out, grad=table, positions=positions, **_extents(out, rank))


def _divisor(windows: Sequence[_Window], at: Sequence[str], options: Sequence[Any]) -> str:
    counts_padding, override = options[4:]
    counts = [window.length(own, counts_padding) for window, own in zip(windows, at, strict=True)]
    return f"T({' * '.join(counts) if override is None else static(override)})"


def _average_pool(rank: int, g: Builder, out: Tensor, x: Tensor, *options: Any) -> Tensor:
    windows, table = _windows(rank, *options[:3]), g.table(x)
    batch, own = _split(g, out, rank)
    taps = [window.element(at) for window, at in zip(windows, own, strict=True)]
    loops = _loops([window.size for window in windows], f"sum += x.value_or(T(0), {table.at(batch + taps)});")
    return g.map(
        f"T sum = 0; {loops} y = sum / {_divisor(windows, own, options)}", out, x=table, **_extents(x, rank)
    )


def _average_pool_backward(
    rank: int, g: Builder, out: Tensor, grad: Tensor, x: Tensor, *options: Any
) -> Tensor:
    windows, table = _windows(rank, *options[:3]), g.table(grad)
    batch, own = _split(g, out, rank)
    at = [window.window(each) for window, each in zip(windows, own, strict=True)]
    spans = [
        f"{each} < {w.start(window)} + {w.size}" for w, window, each in zip(windows, at, own, strict=True)
    ]
    place = table.at(batch + at)
    step = f"""if ({" && ".join(spans)} && grad.contains({place}))
        sum += T(grad({place})) / {_divisor(windows, at, options)};"""
    text = f"T sum = 0; {_loops([window.overlaps for window in windows], step)} y = sum"
    return g.map(text, out, grad=table, **_extents(out, rank))


def _adaptive_pool(is_backward: bool, rank: int, g: Builder, out: Tensor, x: Tensor, *options: Any) -> Tensor:
    """Element j of m has those from j * n / m to (j + 1) * n / m rounded up, in the gradient too."""
    table = g.table(x)
    batch, own = _split(g, out, rank)
    loops = [f"k{k}" for k in range(rank)]

    def bounds(at: str, k: int, source: str, result: str) -> tuple[str, str]:
        return (
            f"{at} * {source}{k} / {result}{k}",
            f"(({at} + 1) * {source}{k} + {result}{k} - 1) / {result}{k}",
        )

    ranges = [bounds(at, k, "n", "m") for k, at in enumerate(own)]
    windows = [bounds(at, k, "m", "n") for k, at in enumerate(loops)] if is_backward else ranges
    count = " * ".join(f"({end} - {start})" for start, end in windows)
    heads = "".join(
        f"for (int64_t k{k} = {start}; k{k} < {end}; ++k{k}) " for k, (start, end) in enumerate(ranges)
    )
    term = f"T(x({table.at(batch + loops)}))"
    text = (
        f"{heads} sum += {term} / T({count}); y = sum"
        if is_backward
        else f"{heads} sum += {term}; y = sum / T({count})"
    )
    results = {f"m{k}": size for k, size in enumerate(out.shape[-rank:])}
    return g.map(f"T sum = 0; {text}", out, x=table, **_extents(x, rank), **results)


_POOLS: dict[str, Any] = {
    "max_pool{}d_with_indices": _max_pool,
    "max_pool{}d_with_indices_backward": _max_pool_backward,
    "avg_pool{}d": _average_pool,
    "avg_pool{}d_backward": _average_pool_backward,
    "_adaptive_avg_pool{}d": functools.partial(_adaptive_pool, False),
    "_adaptive_avg_pool{}d_backward": functools.partial(_adaptive_pool, True),
}
for _name, _function in _POOLS.items():
    for _rank in (2, 3):
        ROWS.update(dict.fromkeys(operations(_name.format(_rank)), functools.partial(_function, _rank)))
