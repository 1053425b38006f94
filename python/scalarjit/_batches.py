"""A batch's arrays and scalars as the flat lists that _core takes."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from ._errors import type_error, value_error
from ._types import Array, Number, Stream

Items: TypeAlias = Iterable[Sequence[Array]]
BatchScalars: TypeAlias = Sequence[Number] | Sequence[Sequence[Number]]
TraceCall: TypeAlias = Callable[[tuple[Array, ...], Any, Stream, Any], None]
"""Takes a call's arrays, scalars, stream and shape."""


class Batch(NamedTuple):
    arrays: tuple[Array, ...]
    width: int
    """The arrays in an item."""

    def flat_scalars(self, scalars: Any) -> tuple[Any, bool]:
        """The numbers, and whether each item has its own."""
        if not (isinstance(scalars, list | tuple) and scalars and isinstance(scalars[0], list | tuple)):
            return scalars, False
        if len(scalars) * self.width != len(self.arrays):
            raise value_error(
                f"there are {len(self.arrays) // self.width} item(s), but {len(scalars)} list(s) of scalars; "
                "give a list for each item, or one for all"
            )
        return _flattened(scalars, "scalar")[0], True

    def trace(self, trace_call: TraceCall, scalars: Any, stream: Stream) -> None:
        """Shows a tracer a call for each item."""
        are_per_item = self.flat_scalars(scalars)[1]
        for item, first in enumerate(range(0, len(self.arrays), self.width)):
            own = scalars[item] if are_per_item else scalars
            trace_call(self.arrays[first : first + self.width], own, stream, None)


def batch_of(items: Items) -> Batch:
    if not isinstance(items, Iterable):
        raise type_error(f"the items are a {type(items).__name__}, but must be a list of lists of arrays")
    return Batch(*_flattened([*items], "array"))


def _flattened(lists: Sequence[Any], what: str) -> tuple[tuple[Any, ...], int]:
    """All the members, and how many each list has."""
    # An array in a list's place would come apart into its rows.
    if not all(issubclass(kind, list | tuple) for kind in set(map(type, lists))):
        item = next(k for k, own in enumerate(lists) if not isinstance(own, list | tuple))
        raise type_error(f"item {item} has a {type(lists[item]).__name__}, but needs a list of {what}s")
    width = len(lists[0]) if lists else 1
    if len(set(map(len, lists))) > 1:
        item = next(k for k, own in enumerate(lists) if len(own) != width)
        raise value_error(f"item {item} has {len(lists[item])} {what}(s), but item 0 has {width}")
    if width == 0 and what == "array":
        raise value_error("item 0 has no arrays")
    return tuple(itertools.chain.from_iterable(lists)), width
