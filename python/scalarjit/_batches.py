"""A batch's arrays and scalars as the flat lists that _core takes, and its errors in the user's terms."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from ._errors import Error, type_error, value_error
from ._types import Array, Number

Items: TypeAlias = Iterable[Sequence[Array]]
BatchScalars: TypeAlias = Sequence[Number] | Sequence[Sequence[Number]]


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

    def calls(self, scalars: Any) -> Iterator[tuple[tuple[Array, ...], Any]]:
        """Each item's arrays and scalars."""
        are_per_item = self.flat_scalars(scalars)[1]
        for item, first in enumerate(range(0, len(self.arrays), self.width)):
            yield self.arrays[first : first + self.width], scalars[item] if are_per_item else scalars

    def name(self, position: int) -> str:
        return "item {}: x{}".format(*divmod(position, self.width))

    def reworded(self, raised: Error, scalars: Any) -> Error:
        """Names the item of an error that counts through the flat lists."""
        found = re.match(r"scalar s(\d+)", str(raised))
        if found and self.flat_scalars(scalars)[1]:
            item, own = divmod(int(found[1]), len(scalars[0]))
            raised.args = (f"item {item}: scalar s{own}{str(raised)[found.end() :]}",)
        return renamed(raised, self.name)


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


def renamed(raised: Error, name: Callable[[int], str]) -> Error:
    """Names the array of an error that counts through the flat list. The library's own name their item."""
    raised.args = (re.sub(r"^x(\d+)", lambda found: name(int(found[1])), str(raised)),)
    return raised
