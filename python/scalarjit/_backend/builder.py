"""What the rows of the table build a Fusion with."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch

from .. import _core
from .._core import Value
from .._fusion import Fusion, Layout
from .._kernel import Kernel
from .sizes import Refusal, Shape, Size, Sizes, is_symbolic, plain
from .tensors import DTYPES, Buffer, Tensor, working_type


class Domain(NamedTuple):
    """The elements that a kernel ranges over. Its own axes are these in `order`, as its results' will lie."""

    shape: Shape
    order: Sequence[int]
    axes: Sequence[int] = ()
    """Those that it reduces or scans."""

    @property
    def coordinates(self) -> list[str]:
        return [f"i{self.order.index(axis)}" for axis in range(len(self.shape))]


class Table(NamedTuple):
    """An operand that the text reaches by coordinates."""

    tensor: Tensor
    order: Sequence[int]
    is_written: bool = False

    def at(self, coordinates: Sequence[str]) -> str:
        return ", ".join(coordinates[axis] for axis in self.order)


class Parameter(int):
    """A number that stays out of the text, so that kernels which differ only in it are one."""


def cpp_name(dtype: torch.dtype) -> str:
    return _core.cpp_name(DTYPES[dtype])


def _literal(number: Any) -> str:
    if isinstance(number, bool):
        return str(number).lower()
    if isinstance(number, int):
        return "INT64_MIN" if number == -(2**63) else f"{number}{'ULL' if number >= 2**63 else 'LL'}"
    if not isinstance(number, float):
        raise Refusal(f"it has a {type(number).__name__} for a number")
    return repr(number).replace("inf", "INFINITY").replace("nan", "NAN")


@functools.lru_cache(maxsize=4096)
def _kernel(
    text: str, working: str, kinds: tuple[Any, ...], scalars: tuple[Any, ...], axes: tuple[int, ...]
) -> Kernel:
    return Kernel(
        text,
        preamble=f"using T = {working};",
        operand_names=[name for name, _ in kinds],
        kinds=[kind for _, kind in kinds],
        scalar_names=[name for name, _ in scalars],
        scalars=[dtype for _, dtype in scalars],
        reduce_axes=axes,
    )


class Builder:
    def __init__(self, device: torch.device, examples: dict[Any, Any]) -> None:
        self.device = device
        self.fusion = Fusion()
        self.sizes = Sizes(self.fusion, examples)
        self.name = ""
        """That of the nodes which it adds now."""

    def seed(self) -> dict[str, Any]:
        """Operands `seed` and `draw`, whose sum is a key that no other operation or run has."""
        raise NotImplementedError

    def order_of(self, tensor: Tensor) -> list[int]:
        """Its axes from the slowest in memory to the fastest."""
        shape, strides = self.sizes.hint((tensor.shape, tensor.strides))
        return sorted(range(tensor.rank), key=lambda k: (-abs(strides[k]) or -math.inf, shape[k] == 1))

    def domain(self, like: Tensor, axes: Sequence[int] = ()) -> Domain:
        return Domain(like.shape, self.order_of(like), axes)

    def table(self, tensor: Tensor, is_written: bool = False) -> Table:
        return Table(tensor, self.order_of(tensor), is_written)

    def value(self, tensor: Tensor) -> Value:
        buffer = tensor.buffer
        if buffer is None:
            raise Refusal("it has an empty input")
        buffer.is_viewed = True
        strides = tensor.expand(tensor.shape).strides
        key = (tensor.shape, strides, tensor.offset)
        if not buffer.views:
            whole = Tensor.dense(tensor.dtype, buffer.shape, range(len(buffer.shape))).expand(buffer.shape)
            buffer.views[whole.shape, whole.strides, 0] = buffer.value
        if key not in buffer.views:
            sizes = self.sizes
            buffer.views[key] = buffer.value.as_strided(
                sizes.extents(tensor.shape), sizes.extents(strides), sizes.extent(tensor.offset)
            )
        return buffer.views[key]

    def tensor(self, value: Value, dtype: torch.dtype, shape: Shape, order: Sequence[int]) -> Tensor:
        """From a value that has these axes in that order."""
        buffer = Buffer(value, tuple(shape[axis] for axis in order))
        return Tensor.dense(dtype, shape, order)._replace(buffer=buffer)

    def stored(self, tensor: Tensor) -> Value:
        """The whole of its buffer, in memory."""
        buffer = tensor.buffer
        assert buffer is not None
        if buffer.stored is None:
            layout = Layout(DTYPES[tensor.dtype], self.sizes.extents(buffer.shape))
            buffer.stored = self.fusion.store(buffer.value, layout)
        return buffer.stored

    def kernel(
        self,
        text: str,
        domain: Domain,
        results: Mapping[str, torch.dtype],
        reduced: Mapping[str, torch.dtype] | None = None,
        T: torch.dtype = torch.float32,
        **operands: Any,
    ) -> list[Tensor]:
        """Adds a node. It gives the results, those with one value a group, and the tables that it writes.

        Args:
            T: In the text, `T` is the type that this one is computed in.
            operands: Tensors, which broadcast, tables and numbers. One that is None is left out.
        """
        shape, order = domain.shape, domain.order
        kept = tuple(1 if axis in domain.axes else size for axis, size in enumerate(shape))
        made = [(dtype, shape, order) for dtype in results.values()]
        made += [(dtype, kept, order) for dtype in (reduced or {}).values()]
        dtypes = [DTYPES[dtype] for dtype, _, _ in made]
        kinds = [(name, "out") for name in (*results, *(reduced or ()))]
        values, scalars, numbers = [], [], []
        for name, given in operands.items():
            if isinstance(given, Tensor):
                kinds.append((name, "in"))
                values.append(self.value(given.with_ones(len(shape) - given.rank).permute(order)))
            elif isinstance(given, Table):
                kinds.append((name, "indexed_out" if given.is_written else "indexed"))
                values.append(self.value(given.tensor.permute(given.order)))
                made += [(given.tensor.dtype, given.tensor.shape, given.order)] * given.is_written
            elif isinstance(given, Parameter) or is_symbolic(given):
                scalars.append((name, "f64" if isinstance(self.sizes.hint(given), float) else "i64"))
                numbers.append(given if isinstance(given, Parameter) else self.sizes.scalar(given))
            elif given is not None:
                text = f"const auto {name} = {_literal(plain(given))};\n{text}"
        axes = tuple(sorted(order.index(axis) for axis in domain.axes))
        first = self.fusion.call(
            _kernel(text, cpp_name(working_type(T)), tuple(kinds), tuple(scalars), axes),
            *values,
            scalars=numbers,
            dtypes=dtypes,
            shape=self.sizes.extents(tuple(shape[axis] for axis in order)),
            name=self.name,
        )
        return [self.tensor(first[k], *each) for k, each in enumerate(made)]

    def map(self, text: str, like: Tensor, T: torch.dtype | None = None, **operands: Any) -> Tensor:
        """A kernel whose one result, `y`, has the type and the layout of `like`."""
        return self.kernel(text, self.domain(like), {"y": like.dtype}, T=T or like.dtype, **operands)[0]

    def convert(self, tensor: Tensor, dtype: torch.dtype) -> Tensor:
        return tensor if tensor.dtype == dtype else self.map("y = x", tensor._replace(dtype=dtype), x=tensor)

    def concat(self, parts: Sequence[Tensor], axis: int, like: Tensor) -> Tensor:
        order = self.order_of(like)
        values = [
            self.value(self.convert(own, like.dtype).permute(order)) for own in parts if not own.is_empty
        ]
        joined = values[0] if len(values) == 1 else self.fusion.concat(values, order.index(axis))
        return self.tensor(joined, like.dtype, like.shape, order)

    def conform(self, tensor: Tensor, like: Tensor) -> Tensor:
        """A copy with the type and the layout of `like`, which the fuser seldom has to make."""
        if like.is_empty:
            return like
        order = self.order_of(like)
        dense = Tensor.dense(like.dtype, like.shape, order)
        wanted: Size = self.sizes.hint(like.expand(like.shape).strides)
        if self.sizes.hint(dense.expand(like.shape).strides) != wanted:
            raise Refusal("its result is not dense")
        own = self.convert(tensor.squeezed_to(like.shape), like.dtype).permute(order)
        return like._replace(buffer=Buffer(self.value(own), own.shape))
