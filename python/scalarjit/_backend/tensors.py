"""A graph's tensors, laid out as eager PyTorch would have them. So a view of any kind is only new strides."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import sympy
import torch

from .._core import Value
from .sizes import Refusal, Shape, Size, is_symbolic, plain

DTYPES = {
    torch.bool: "bool",
    torch.uint8: "u8",
    **{getattr(torch, f"int{bits}"): f"i{bits}" for bits in (8, 16, 32, 64)},
    **{getattr(torch, f"float{bits}"): f"f{bits}" for bits in (16, 32, 64)},
    torch.bfloat16: "bf16",
    torch.float8_e4m3fn: "f8e4m3",
    torch.float8_e5m2: "f8e5m2",
}


def working_type(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if dtype.is_floating_point and dtype.itemsize < 4 else dtype


@dataclasses.dataclass(eq=False)
class Buffer:
    """What would be a storage. The value's row-major positions are those in it."""

    value: Value
    shape: Shape
    stored: Value | None = None
    """The value in real memory, once an operation of PyTorch's needs it there."""
    arrives_as: Tensor | None = None
    """For an input or a result of PyTorch's, the tensor that it is."""
    is_viewed: bool = False
    """Whether anything counts on that tensor's strides."""
    views: dict[Any, Value] = dataclasses.field(default_factory=dict)


class Tensor(NamedTuple):
    dtype: torch.dtype
    shape: Shape
    strides: Shape
    offset: Size = 0
    buffer: Buffer | None = None
    """There is none for an empty tensor, or for the layout of a result to come."""

    @staticmethod
    def like(fake: Any) -> Tensor:
        return Tensor(fake.dtype, (*map(plain, fake.shape),), (*map(plain, fake.stride()),))

    @staticmethod
    def dense(dtype: torch.dtype, shape: Shape, order: Sequence[int]) -> Tensor:
        """`order` lists the axes from the slowest to the fastest."""
        strides, count = [0] * len(shape), 1
        for axis in reversed(order):
            strides[axis], count = count, count * shape[axis]
        return Tensor(dtype, shape, tuple(strides))

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_empty(self) -> bool:
        return 0 in self.shape

    @property
    def span(self) -> Size:
        """The elements from its first to its last."""
        span = 1 + sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))
        return sympy.Max(sympy.expand(span), 0, evaluate=False) if is_symbolic(span) else span

    def count_along(self, axes: Sequence[int]) -> Size:
        return math.prod(self.shape[axis] for axis in axes)

    def permute(self, order: Sequence[int]) -> Tensor:
        return self._replace(
            shape=tuple(self.shape[k] for k in order), strides=tuple(self.strides[k] for k in order)
        )

    def narrow(self, axis: int, start: Size, length: Size, step: Size = 1) -> Tensor:
        shape, strides = [*self.shape], [*self.strides]
        shape[axis], strides[axis] = length, strides[axis] * step
        offset = self.offset + start * self.strides[axis]
        return self._replace(shape=tuple(shape), strides=tuple(strides), offset=offset)

    def with_ones(self, before: int, after: int = 0) -> Tensor:
        """With more axes, of extent 1."""
        return self._replace(
            shape=(1,) * before + self.shape + (1,) * after,
            strides=(0,) * before + self.strides + (0,) * after,
        )

    def at_axis(self, axis: int, rank: int) -> Tensor:
        """With its own axes from this one on, among so many."""
        return self.with_ones(axis, rank - axis - self.rank)

    def expand(self, shape: Shape) -> Tensor:
        own = self.with_ones(len(shape) - self.rank)
        strides = [0 if size == 1 else stride for size, stride in zip(own.shape, own.strides, strict=True)]
        return own._replace(shape=shape, strides=tuple(strides))

    def squeezed_to(self, shape: Shape) -> Tensor:
        """Adds and drops axes of extent 1."""
        strides = [stride for size, stride in zip(self.shape, self.strides, strict=True) if size != 1]
        if len(strides) != sum(size != 1 for size in shape):
            raise Refusal("its result's shape is not the expected one")
        return self._replace(shape=shape, strides=tuple(0 if size == 1 else strides.pop(0) for size in shape))
