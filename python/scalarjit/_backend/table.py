"""The ATen operations that become nodes.

A row takes the builder, the layout of each result, and the operation's arguments in its schema's order. It
gives the results in any type and layout, and may raise a Refusal.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import torch

from .tensors import Tensor

Row: TypeAlias = Callable[..., Tensor | Sequence[Tensor | None] | None]
R = TypeVar("R", bound=Row)

ROWS: dict[Any, Row] = {}


def operations(names: str) -> list[Any]:
    """From names such as "add max.dim prims::iota". With no overload it means all that change no argument."""
    found = []
    for name in names.split():
        space, _, rest = name.rpartition("::")
        base, _, overload = rest.partition(".")
        packet = getattr(getattr(torch.ops, space or "aten"), base)
        found += [getattr(packet, own) for own in ([overload] if overload else packet.overloads())]
    return [own for own in found if not own._schema.is_mutable and _has_tensor_results(own)]


def _has_tensor_results(operation: Any) -> bool:
    return all("Tensor" in str(result.type) for result in operation._schema.returns)


def row(names: str) -> Callable[[R], R]:
    def add(function: R) -> R:
        ROWS.update(dict.fromkeys(operations(names), function))
        return function

    return add


def axes_of(tensor: Tensor, dims: int | Sequence[int] | None) -> list[int]:
    """None, or an empty list, means all of them."""
    given = [dims] if isinstance(dims, int) else dims or range(tensor.rank)
    return sorted(dim % tensor.rank for dim in given)


def with_an_axis(tensor: Tensor) -> Tensor:
    """PyTorch lets axis 0 of a scalar be named."""
    return tensor if tensor.rank else tensor.with_ones(1)


# These share their input's memory, although their schemas do not say so.
_UNSAFE_VIEWS = operations("_unsafe_view unsafe_split unsafe_split_with_sizes")


def is_view(operation: Any) -> bool:
    return getattr(operation, "is_view", False) or operation in _UNSAFE_VIEWS
