"""Sends PyTorch's own copies on CUDA through scalarjit.

Only `aten::copy_` is replaced. PyTorch builds `_to_copy`, `t_copy`, `clone` and `contiguous` from an
allocation and that call, so they come here too, and their results keep PyTorch's layouts.
"""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import torch

from . import _core
from ._adapter import require_version
from ._types import LONG_NAMES, Backend

__all__ = ["use"]

require_version(torch, "PyTorch", (2, 9), "scalarjit.torch")

_DTYPES = frozenset(getattr(torch, name) for name in LONG_NAMES.values())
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


class _Override:
    """The kernel for `aten::copy_` under one dispatch key. It is registered while use() has a user."""

    def __init__(self, dispatch_key: str, backend: Backend) -> None:
        self._dispatch_key = dispatch_key
        self._backend = backend
        self._original = torch.library.get_kernel("aten::copy_", dispatch_key)
        self._lock = threading.Lock()
        self._users = 0
        self._library: Any = None

    @contextlib.contextmanager
    def use(self) -> Iterator[None]:
        with self._lock:
            if self._users == 0:
                self._library = torch.library.Library("aten", "IMPL")
                self._library.impl("copy_", self._copy, self._dispatch_key, with_keyset=True)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._library._destroy()

    def _copy(self, keys: Any, dst: torch.Tensor, src: Any, non_blocking: bool = False) -> Any:
        if not isinstance(src, torch.Tensor):
            src = _as_tensor(src)
        elif _is_taken(dst, src):
            # A refused call has written nothing, and PyTorch has its own words for the fault.
            with contextlib.suppress(TypeError, ValueError):
                _core.copy_(dst, src, self._backend, None, non_blocking, True)
                return dst
        return self._original.call_boxed(keys, dst, src, non_blocking)


_ON_CUDA = _Override("CUDA", "cuda")


def use() -> contextlib.AbstractContextManager[None]:
    """Inside this context, PyTorch's copies within a GPU go through scalarjit, on every thread.

    Whatever scalarjit does not take goes to PyTorch's own kernel. Contexts may be nested.
    """
    return _ON_CUDA.use()
