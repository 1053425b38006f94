"""The backend for torch.compile, and a context that sends PyTorch's own copies on CUDA through scalarjit.

In that context only `aten::copy_` is replaced, by the kernel in src/override.cpp. PyTorch builds
`_to_copy`, `t_copy`, `clone` and `contiguous` from an allocation and that call, so they come here too, and
keep PyTorch's layouts.
"""

import contextlib
import sys
import threading
from collections.abc import Iterator

import torch

from . import _core
from ._adapter import require_version
from ._backend import entry, reports
from ._backend.reports import Fallback
from ._errors import type_error, value_error

__all__ = ["Fallback", "explain", "fallbacks", "use"]

require_version(torch, "PyTorch", (2, 9), "scalarjit.torch")

# An installed package has an entry point for it, and a build's folder has none.
if "scalarjit" not in torch.compiler.list_backends():
    torch._dynamo.register_backend(entry.backend, "scalarjit")

# A smaller copy is bound by the host, so a faster kernel gains nothing and is not worth a compile.
# tools/override_speed.py shows where that ends.
_MIN_BYTES = 2**23

_lock = threading.Lock()
# The contexts that are open, of which the latest sets the policy.
_policies: dict[object, tuple[str, int, bool]] = {}


def fallbacks(*, clear: bool = False) -> list[Fallback]:
    """What backend="scalarjit" has left to PyTorch in this process, and why. The most frequent come first.

    Args:
        clear: Starts a new list afterwards.
    """
    found = [Fallback(*key, nodes) for key, nodes in reports.fallbacks.most_common()]
    if clear:
        reports.fallbacks.clear()
    return found


def explain() -> str:
    """Program.explain for each graph of the backend's that is still in use."""
    return "\n".join(f"{name}: {graph.program.explain()}" for name, graph in reports.graphs.items())


def use(
    *, min_bytes: int = _MIN_BYTES, background_compile: bool = True
) -> contextlib.AbstractContextManager[None]:
    """Inside this context, PyTorch's copies within a GPU go through scalarjit, on every thread.

    Whatever scalarjit does not take goes to PyTorch's own kernel. Contexts may be nested.

    Args:
        min_bytes: Copies to a smaller tensor stay with PyTorch.
        background_compile: Lets PyTorch's kernel serve while ours is compiled, so that no copy waits.
    """
    if not isinstance(min_bytes, int):
        raise type_error(f"min_bytes is a {type(min_bytes).__name__}, but must be an int")
    if min_bytes < 0:
        raise value_error(f"min_bytes is {min_bytes}, but must be at least 0")
    return _take_over("CUDA", min(min_bytes, sys.maxsize), bool(background_compile))


@contextlib.contextmanager
def _take_over(dispatch_key: str, min_bytes: int, background_compile: bool) -> Iterator[None]:
    user, policy = object(), (dispatch_key, min_bytes, background_compile)
    with _lock:
        _core.take_over_copies(torch._C.__file__, *policy)
        _policies[user] = policy
    try:
        yield
    finally:
        with _lock:
            del _policies[user]
            if _policies:
                _core.take_over_copies(torch._C.__file__, *next(reversed(_policies.values())))
            else:
                _core.give_back_copies()
