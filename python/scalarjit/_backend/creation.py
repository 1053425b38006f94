"""Tensors made from nothing, and random numbers."""

from typing import Any

import torch

from .builder import Builder, cpp_name
from .sizes import Refusal, Size
from .table import row
from .tensors import Tensor


def _filled(g: Builder, out: Tensor, value: Size) -> Tensor:
    return g.map("y = value", out, value=value)


@row("full.default full_like fill.Scalar")
def _full(g: Builder, out: Tensor, shape: Any, value: Size, *options: Any) -> Tensor:
    return _filled(g, out, value)


@row("scalar_tensor")
def _scalar(g: Builder, out: Tensor, value: Size, *options: Any) -> Tensor:
    return _filled(g, out, value)


@row("zeros.default zeros_like empty.memory_format empty_like empty_strided empty_permuted new_empty_strided")
def _zeros(g: Builder, out: Tensor, *arguments: Any) -> Tensor:
    return _filled(g, out, 0)


@row("prims::iota")
def _iota(g: Builder, out: Tensor, length: Size, start: Size, step: Size, *options: Any) -> Tensor:
    return g.map("y = start + step * i0", out, start=start, step=step)


@row("rand.default rand_like.default")
def _uniform(g: Builder, out: Tensor, *arguments: Any) -> Tensor:
    return g.map(f"y = uniform<{cpp_name(out.dtype)}>(uint64_t(seed) + draw, i)", out, **g.seed())


@row("randn.default randn_like.default")
def _normal(g: Builder, out: Tensor, *arguments: Any) -> Tensor:
    if out.dtype == torch.float64:
        raise Refusal("normal numbers are drawn in float32")
    return g.map("y = normal(uint64_t(seed) + draw, i)", out, **g.seed())


@row("native_dropout")
def _dropout(g: Builder, outs: list[Tensor], x: Tensor, p: Size, train: bool | None) -> list[Tensor]:
    p = 0.0 if train is False else p
    text = "y = random_bits(uint64_t(seed) + draw, i) >= uint32_t(p * 4294967295.0) && p < 1"
    mask = g.map(text, outs[1], p=p, **g.seed())
    return [g.map("y = T(x) * (mask ? T(1 / (1.0 - p)) : T(0))", outs[0], x=x, mask=mask, p=p), mask]
