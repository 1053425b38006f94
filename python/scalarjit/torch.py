"""Sends PyTorch's own copies on CUDA through scalarjit.

Only `aten::copy_` is replaced. PyTorch builds `_to_copy`, `t_copy`, `clone` and `contiguous` from an
allocation and that call, so they come here too, and their results keep PyTorch's layouts.
"""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from . import _core
from ._adapter import require_version
from ._errors import type_error, value_error
from ._types import LONG_NAMES, Backend

__all__ = ["use"]

require_version(torch, "PyTorch", (2, 9), "scalarjit.torch")

# A smaller copy is bound by the host, so a faster kernel gains nothing and is not worth a compile.
_MIN_BYTES = 2**22

# PyTorch has rules of its own, or none, for converting the types that are left out.
_DTYPES = frozenset(
    getattr(torch, name) for short, name in LONG_NAMES.items() if short not in ("f8e8m0", "f4e2m1x2", "i4x2")
)
_WRAPPED_DTYPES = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}


def _is_plain(tensor: torch.Tensor) -> bool:
    return tensor.dtype in _DTYPES and not (
        tensor.is_conj() or tensor.is_neg() or tensor._is_zerotensor() or _has_names(tensor)
    )


def _has_names(tensor: torch.Tensor) -> bool:
    return hasattr(tensor, "has_names") and tensor.has_names()


def _is_taken(dst: torch.Tensor, src: torch.Tensor) -> bool:
    """Whether scalarjit would do all that PyTorch does for this copy, and gain from it."""
    if dst.device != src.device or not _is_plain(dst) or not _is_plain(src):
        return False
    # PyTorch warns of a lost imaginary part, and its releases disagree on overflow to f8e4m3.
    loses_imaginary = src.dtype.is_complex and not dst.dtype.is_complex
    return dst.dtype == src.dtype or not (loses_imaginary or dst.dtype == torch.float8_e4m3fn)


def _as_tensor(number: Any) -> torch.Tensor:
    """The dispatcher hands Python a plain number for a tensor that was made from one."""
    is_large = isinstance(number, int) and number >= 2**63
    return torch.tensor(
        number, dtype=torch.uint64 if is_large else _WRAPPED_DTYPES[type(number)], device="cpu"
    )


class _Policy(NamedTuple):
    min_bytes: int
    background_compile: bool


class _Override:
    """The kernel for `aten::copy_` under one dispatch key. It is registered while use() has a user."""

    def __init__(self, dispatch_key: str, backend: Backend) -> None:
        self._dispatch_key = dispatch_key
        self._backend = backend
        self._original = torch.library.get_kernel("aten::copy_", dispatch_key).call_boxed
        self._lock = threading.Lock()
        self._policies: dict[object, _Policy] = {}
        self._policy = _Policy(0, False)  # That of the latest context that is still open.
        self._library: Any = None

    @contextlib.contextmanager
    def use(self, min_bytes: int, background_compile: bool) -> Iterator[None]:
        user = object()
        with self._lock:
            self._policy = _Policy(min_bytes, background_compile)
            if not self._policies:
                self._library = torch.library.Library("aten", "IMPL")
                self._library.impl("copy_", self._copy, self._dispatch_key, with_keyset=True)
            self._policies[user] = self._policy
        try:
            yield
        finally:
            with self._lock:
                del self._policies[user]
                if self._policies:
                    self._policy = next(reversed(self._policies.values()))
                else:
                    self._library._destroy()

    def _copy(self, keys: Any, dst: torch.Tensor, src: Any, non_blocking: bool = False) -> Any:
        if type(src) in _WRAPPED_DTYPES:
            src = _as_tensor(src)
        elif dst.nbytes >= self._policy.min_bytes and _is_taken(dst, src) and self._take(dst, src):
            return dst
        return self._original(keys, dst, src, non_blocking)

    def _take(self, dst: torch.Tensor, src: torch.Tensor) -> bool:
        # A graph keeps whichever kernel it captured.
        waits = not self._policy.background_compile or (
            dst.is_cuda and torch.cuda.is_current_stream_capturing()
        )
        try:
            return _core.take_over_copy(dst, src, self._backend, waits)
        except (TypeError, ValueError):
            return False  # A refused call has written nothing, and PyTorch has its own words for the fault.


_ON_CUDA = _Override("CUDA", "cuda")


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
    return _ON_CUDA.use(min_bytes, background_compile)
