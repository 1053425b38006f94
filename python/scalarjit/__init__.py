"""Scalar expressions and copies over strided arrays, compiled to CUDA kernels at run time.

axpy = scalarjit.Kernel("*x0 = s0 * *x1 + *x2", scalars=["f32"])
axpy(out, a.T, bias, scalars=[2.0])
"""

import importlib
import os
from typing import Any

from . import _core, _nvrtc
from ._copies import copy, copy_, fill, prepare_copy, t_copy, to_copy
from ._errors import CompileError
from ._kernel import Kernel, PreparedOp

__all__ = [
    "CompileError",
    "Kernel",
    "PreparedOp",
    "copy",
    "copy_",
    "fill",
    "prepare_copy",
    "stats",
    "t_copy",
    "to_copy",
]
__version__: str = _core.version


def stats() -> dict[str, int]:
    """Totals since the process started: compiles, memory_hits, disk_hits, memcpys and launches."""
    return _core.stats()


def __getattr__(name: str) -> Any:
    # scalarjit.torch imports PyTorch, so it waits until it is asked for.
    if name == "torch":
        return importlib.import_module(".torch", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


if _library := _nvrtc.from_wheel():
    _core.suggest_nvrtc(os.fsencode(_library))
