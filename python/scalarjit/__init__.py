"""Scalar expressions and copies over strided arrays, compiled to CUDA kernels at run time.

axpy = scalarjit.Function("T a, T x, T y", "T z", "z = a * x + y")
z = axpy(2.0, x.T, bias)
"""

import importlib
from typing import Any

from . import _core, _nvrtc
from ._copies import copy, copy_, fill, prepare_copy, t_copy, to_copy
from ._errors import CompileError, Error, ErrorCode
from ._function import Function
from ._fusion import Fusion, Layout, Program, Value
from ._joins import concat, copy_all, split_copy, stack
from ._kernel import Kernel, Tuning
from ._prepared_op import PreparedOp
from ._reduction import Reduction
from ._settings import Settings, check_indices, set_settings, settings, stats, wait_for_compiles

__all__ = [
    "CompileError",
    "Error",
    "ErrorCode",
    "Function",
    "Fusion",
    "Kernel",
    "Layout",
    "PreparedOp",
    "Program",
    "Reduction",
    "Settings",
    "Tuning",
    "Value",
    "check_indices",
    "concat",
    "copy",
    "copy_",
    "copy_all",
    "fill",
    "prepare_copy",
    "set_settings",
    "settings",
    "split_copy",
    "stack",
    "stats",
    "t_copy",
    "to_copy",
    "wait_for_compiles",
]
__version__: str = _core.version


def __getattr__(name: str) -> Any:
    # scalarjit.torch imports PyTorch, so it waits until it is asked for.
    if name == "torch":
        return importlib.import_module(".torch", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


if (_library := _nvrtc.from_wheel()) and not settings().nvrtc:
    set_settings(nvrtc=_library)
