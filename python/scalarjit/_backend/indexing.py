"""Gathers and scatters. The library checks each coordinate."""

from collections.abc import Sequence
from typing import Any

import torch

from .builder import Builder, Domain
from .sizes import Refusal, Shape
from .table import row, with_an_axis
from .tensors import Tensor, working_type

_UPDATES: dict[Any, str] = {
    None: "{} = source",
    **dict.fromkeys(["add", "sum"], "atomic_add({}, source)"),
    **dict.fromkeys(["multiply", "prod"], "{} *= source"),
    "amax": "atomic_max({}, source)",
    "amin": "atomic_min({}, source)",
}


def _gather(g: Builder, out: Tensor, x: Tensor, at: Sequence[str], **indices: Any) -> Tensor:
    table = g.table(x)
    return g.map(f"y = x({table.at(at)})", out, x=table, **indices)


def _scatter(
    g: Builder, domain: Domain, x: Tensor, at: Sequence[str], update: str | None, **operands: Any
) -> Tensor:
    if update not in _UPDATES:
        raise Refusal(f"it combines by {update}")
    if torch.are_deterministic_algorithms_enabled():
        raise Refusal("deterministic algorithms are asked for")
    if update is not None:
        x = g.convert(x, working_type(x.dtype))
    table = g.table(x, is_written=True)
    return g.kernel(_UPDATES[update].format(f"x({table.at(at)})"), domain, {}, x=table, **operands)[0]


def _replaced(coordinates: Sequence[str], dim: int) -> list[str]:
    return ["k" if axis == dim % len(coordinates) else own for axis, own in enumerate(coordinates)]


@row("gather.default")
def _gather_along(g: Builder, out: Tensor, x: Tensor, dim: int, index: Tensor, sparse_grad: bool) -> Tensor:
    out = with_an_axis(out)
    return _gather(g, out, with_an_axis(x), _replaced(g.domain(out).coordinates, dim), k=index)


@row("index_select.default")
def _index_select(g: Builder, out: Tensor, x: Tensor, dim: int, index: Tensor) -> Tensor:
    out = with_an_axis(out)
    index = with_an_axis(index).at_axis(dim % out.rank, out.rank)
    return _gather(g, out, with_an_axis(x), _replaced(g.domain(out).coordinates, dim), k=index)


@row("embedding")
def _embedding(g: Builder, out: Tensor, weight: Tensor, indices: Tensor, *options: Any) -> Tensor:
    return _gather(g, out, weight, ["k", g.domain(out).coordinates[-1]], k=indices.with_ones(0, 1))


@row("scatter.src scatter.value scatter.reduce scatter.value_reduce scatter_reduce.two")
def _scatter_along(
    g: Builder,
    out: Tensor,
    x: Tensor,
    dim: int,
    index: Tensor,
    source: Any,
    update: str | None = None,
    include_self: bool = True,
) -> Tensor:
    if index.is_empty:
        return x
    x, index = with_an_axis(x), with_an_axis(index)
    if isinstance(source, Tensor):
        source = with_an_axis(source)._replace(shape=index.shape)
    domain = g.domain(source if isinstance(source, Tensor) else index)
    at = _replaced(domain.coordinates, dim)
    if not include_self:
        # One of a place's values is as good a start for an extreme as its identity is.
        start = {"sum": 0, "prod": 1}.get(update or "", source)
        x = _scatter(g, domain, x, at, None, k=index, source=start)
    return _scatter(g, domain, x, at, update, k=index, source=source)


@row("scatter_add.default")
def _scatter_add(g: Builder, out: Tensor, x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return _scatter_along(g, out, x, dim, index, source, "add")


class _Subscripts:
    """As in NumPy, the indices' common axes stand where the indices do, or first if those are apart."""

    def __init__(self, x: Tensor, indices: Sequence[Tensor | None]) -> None:
        self._x = x
        self._given = {axis: own for axis, own in enumerate(indices) if own is not None}
        if any(own.dtype not in (torch.int32, torch.int64) for own in self._given.values()):
            raise Refusal("it has a mask for an index")
        rank = max(own.rank for own in self._given.values())
        shapes = [own.with_ones(rank - own.rank).shape for own in self._given.values()]
        common = [next((size for size in sizes if size != 1), 1) for sizes in zip(*shapes, strict=True)]
        first = min(self._given) if max(self._given) - min(self._given) < len(self._given) else 0
        others = [size for axis, size in enumerate(x.shape) if axis not in self._given]
        self._common = range(first, first + rank)
        self.shape: Shape = (*others[:first], *common, *others[first:])
        self.operands = {
            f"k{axis}": own.with_ones(0, len(others) - first) for axis, own in self._given.items()
        }
        self.operands |= {f"n{axis}": x.shape[axis] for axis in self._given}

    def coordinates(self, domain: Domain) -> list[str]:
        others = [own for axis, own in enumerate(domain.coordinates) if axis not in self._common]
        return [
            f"(k{axis} < 0 ? k{axis} + n{axis} : k{axis})" if axis in self._given else others.pop(0)
            for axis in range(self._x.rank)
        ]


@row("index.Tensor _unsafe_index")
def _index(g: Builder, out: Tensor, x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    subscripts = _Subscripts(x, indices)
    return _gather(g, out, x, subscripts.coordinates(g.domain(out)), **subscripts.operands)


@row("index_put.default _unsafe_index_put")
def _index_put(
    g: Builder, out: Tensor, x: Tensor, indices: Sequence[Tensor | None], source: Tensor, accumulate: bool
) -> Tensor:
    mask = indices[0]
    if len(indices) == 1 and mask is not None and mask.dtype == torch.bool and source.rank == 0:
        text = f"y = mask ? {'x + ' * accumulate}source : x"
        return g.map(text, out, x=x, mask=mask.at_axis(0, x.rank), source=source)
    subscripts = _Subscripts(x, indices)
    shape = subscripts.shape
    if 0 in shape:
        return x
    source = source.squeezed_to(source.shape[max(source.rank - len(shape), 0) :])
    domain = Domain(shape, g.order_of(source) if source.shape == shape else range(len(shape)))
    update = "add" if accumulate else None
    return _scatter(
        g, domain, x, subscripts.coordinates(domain), update, source=source, **subscripts.operands
    )
