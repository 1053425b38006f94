"""What the backend has done so far in this process."""

import collections
import weakref
from typing import Any, NamedTuple


class Fallback(NamedTuple):
    """An operation that runs in PyTorch."""

    operation: str
    reason: str
    nodes: int
    """How many of the graphs' nodes it is."""


fallbacks: collections.Counter[tuple[str, str]] = collections.Counter()
graphs: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
"""Each CompiledGraph that is still in use."""
