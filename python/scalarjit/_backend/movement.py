"""Copies and rearrangements. Views need no row, since their strides say all."""

import math
from collections.abc import Sequence
from typing import Any

import sympy

from .builder import Builder
from .sizes import Refusal, Shape, Size, is_symbolic, plain
from .table import row, with_an_axis
from .tensors import Tensor


@row("clone _to_copy lift_fresh_copy prims::convert_element_type")
def _copy(g: Builder, out: Tensor, x: Tensor, *options: Any) -> Tensor:
    return x


@row("copy.default fill.Tensor")
def _overwrite(g: Builder, out: Tensor, old: Tensor, source: Tensor, *options: Any) -> Tensor:
    return source.expand(out.shape)


@row("_assert_tensor_metadata")
def _nothing(g: Builder, *arguments: Any) -> None:
    """Tracing has made the check."""


@row("flip prims::rev")
def _flip(g: Builder, out: Tensor, x: Tensor, dims: Sequence[int]) -> Tensor:
    x = with_an_axis(x)
    for dim in dims:
        x = x.narrow(dim, x.shape[dim] - 1, x.shape[dim], -1)
    return x


@row("repeat")
def _repeat(g: Builder, out: Tensor, x: Tensor, repeats: Sequence[Size]) -> Tensor:
    x = x.with_ones(len(repeats) - x.rank)
    shape = tuple(size for pair in zip(repeats, x.shape, strict=True) for size in pair)
    strides = tuple(own for stride in x.strides for own in (0, stride))
    tiles = g.tensor(g.value(x._replace(shape=shape, strides=strides)), x.dtype, shape, range(len(shape)))
    return Tensor.dense(x.dtype, out.shape, range(out.rank))._replace(buffer=tiles.buffer)


@row("cat.default")
def _cat(g: Builder, out: Tensor, parts: Sequence[Tensor], dim: int) -> Tensor:
    return g.concat(parts, dim % out.rank, out)


@row("constant_pad_nd")
def _pad(g: Builder, out: Tensor, x: Tensor, amounts: Sequence[Size], value: Size) -> Tensor:
    pairs = [*amounts, *[0] * (2 * x.rank - len(amounts))][::-1]
    order = g.order_of(out)
    before, after = (g.sizes.extents(tuple(pairs[2 * axis + side] for axis in order)) for side in (1, 0))
    fill = g.sizes.scalar(value) if is_symbolic(value) else value
    return g.tensor(g.value(x.permute(order)).pad(before, after, fill), x.dtype, out.shape, order)


@row("slice_scatter")
def _slice_scatter(
    g: Builder, out: Tensor, x: Tensor, source: Tensor, dim: int, start: Size, end: Size, step: Size
) -> Tensor:
    axis, length = dim % x.rank, source.shape[dim]
    if source.is_empty:
        return x
    start = start or 0
    if is_symbolic(start) and not (start.is_nonnegative or start.is_negative):
        raise Refusal("it has a start whose sign is not known")
    if g.sizes.hint(start) < 0:
        start = plain(sympy.Max(start + x.shape[axis], 0))
    if step == 1:
        rest = x.narrow(axis, start + length, x.shape[axis] - start - length)
        return g.concat([x.narrow(axis, 0, start), source, rest], axis, out)
    table, at = g.table(source), g.domain(out).coordinates
    own = at[axis]
    at[axis] = "k / step"
    return g.map(
        f"auto k = {own} - start; y = k >= 0 && k % step == 0 ? source.value_or(x, {table.at(at)}) : x",
        out,
        x=x,
        source=table,
        start=start,
        step=step,
    )


@row("as_strided_scatter")
def _strided_scatter(
    g: Builder, out: Tensor, x: Tensor, source: Tensor, shape: Shape, strides: Shape, offset: Size
) -> Tensor:
    """The positions are those in the storage of a copy of x."""
    if x.buffer is None or x.offset != 0 or math.prod(x.buffer.shape) != math.prod(x.shape):
        raise Refusal("its input is not the whole of a storage")
    if source.is_empty:
        return x
    view = Tensor(x.dtype, tuple(shape), tuple(strides))
    if not offset and math.prod(shape) == math.prod(x.shape):
        return out._replace(buffer=g.conform(source, view).buffer)
    domain = g.domain(view)
    position = "".join(f" + {own} * n{axis}" for axis, own in enumerate(domain.coordinates))
    (flat,) = g.kernel(
        f"x(offset{position}) = source",
        domain,
        {},
        x=g.table(x._replace(shape=(math.prod(x.shape),), strides=(1,)), is_written=True),
        source=source,
        offset=offset or 0,
        **{f"n{axis}": stride for axis, stride in enumerate(strides)},
    )
    return out._replace(buffer=flat.buffer)


@row("roll")
def _roll(g: Builder, out: Tensor, x: Tensor, shifts: Sequence[Size], dims: Sequence[int]) -> Tensor:
    if not dims:
        rows = g.conform(x, Tensor.dense(x.dtype, x.shape, range(x.rank)))
        flat = rows._replace(shape=(math.prod(x.shape),), strides=(1,))
        return rows._replace(buffer=_roll(g, flat, flat, shifts, [0]).buffer)
    table, at = g.table(x), g.domain(out).coordinates
    numbers: dict[str, Any] = {}
    for k, (shift, dim) in enumerate(zip(shifts, dims, strict=True)):
        at[dim] = f"wrap({at[dim]} - shift{k}, n{k})"
        numbers |= {f"shift{k}": shift, f"n{k}": x.shape[dim]}
    return g.map(f"y = x({table.at(at)})", out, x=table, **numbers)
