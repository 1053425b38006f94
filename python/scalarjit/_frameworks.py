"""Which library an argument comes from, and its adapter. None is imported until it is seen."""

import contextlib
import importlib
import importlib.util
import operator
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from ._adapter import (
    DLPACK_VERSION,
    PER_THREAD_STREAM,
    Adapter,
    Maker,
    Memory,
    UnusableArray,
    dtype_in,
    not_exported,
    require_version,
)
from ._errors import ErrorCode, value_error
from ._torch_adapter import Torch
from ._types import LONG_NAMES, Backend, Layout, dtype_name

_UNORDERED = -1  # The stream for which a producer of DLPack waits for nothing.
_ML_DTYPES = {name for name in LONG_NAMES.values() if name.startswith(("bfloat", "float8"))}


class Number(Adapter):
    """What a Function passes as a scalar."""

    is_number = True
    unwrap: Callable[[Any], int] | None = None

    def __init__(self, dtype: str) -> None:
        self.dtype = dtype


class Texture(Number):
    """A texture object of CuPy, which a kernel sees as its handle."""

    def __init__(self) -> None:
        super().__init__("u64")
        self.unwrap = lambda texture: texture.ptr


class Jax(Adapter):
    is_immutable = True  # Its capsules do not say so.

    def current_stream(self, array: Any) -> None:
        """It shows none, and orders its earlier work in __dlpack__."""
        return


class NumPy(Adapter):
    lends_memory = True

    def __init__(self) -> None:
        self.numpy = importlib.import_module("numpy")

    def current_stream(self, array: Any) -> None:
        return None

    def promoted(self, first: str, second: str) -> str | None:
        return _promoted_by_numpy(first, second)

    def export(self, array: Any, stream: int) -> object:
        if hasattr(type(array), "mask"):
            raise UnusableArray(ErrorCode.type, "has a mask; pass its values and its mask as two arrays")
        if not _is_ml_dtype(array.dtype):
            return super().export(array, stream)
        is_read_only = not array.flags.writeable
        return Memory(array.ctypes.data, array.dtype.name, array.shape, array.strides, False, is_read_only)

    def empty(self, like: Any, layout: Layout, device: Any, stream: int | None) -> Any:
        if device not in (None, "cpu"):
            raise value_error(
                f"a NumPy array cannot be on {device!r}; call copy_ with an array that is there"
            )
        memory = self.numpy.empty(layout.length, _numpy_dtype(self.numpy, layout.dtype))
        strides = [stride * memory.itemsize for stride in layout.strides]
        return self.numpy.ndarray(
            layout.shape, memory.dtype, memory, layout.offset * memory.itemsize, strides
        )


class CuPy(Adapter):
    is_unordered = True
    lends_memory = True

    def __init__(self) -> None:
        self.cupy = importlib.import_module("cupy")
        require_version(self.cupy, "CuPy", (13, 4))
        self.get_current_stream = self.cupy.cuda.get_current_stream

    def current_stream(self, array: Any) -> int:
        handle: int = self.get_current_stream(array.data.device_id).ptr
        return handle

    def promoted(self, first: str, second: str) -> str | None:
        return _promoted_by_numpy(first, second)

    def export(self, array: Any, stream: int) -> object:
        if _is_ml_dtype(array.dtype):
            return Memory(array.data.ptr, array.dtype.name, array.shape, array.strides, True)
        try:
            return array.__dlpack__(stream=_UNORDERED, max_version=DLPACK_VERSION)
        except BufferError as refusal:
            raise not_exported(refusal) from refusal

    def empty(self, like: Any, layout: Layout, device: Any, stream: int | None) -> Any:
        cuda = self.cupy.cuda
        if not isinstance(device, int | cuda.Device | None):
            raise value_error(f"a CuPy array cannot be on {device!r}; give a GPU's index or a Device")
        dtype = self.cupy.dtype(_numpy_dtype(self.cupy, layout.dtype))
        # CuPy can view the types of ml_dtypes, but cannot make arrays of them all.
        stored = self.cupy.dtype(f"u{dtype.itemsize}") if _is_ml_dtype(dtype) else dtype
        with contextlib.ExitStack() as scope:
            scope.enter_context(cuda.Device(like.data.device_id if device is None else int(device)))
            # The pool keeps memory apart by a stream's handle, which would not tell threads apart.
            if stream is not None and stream != PER_THREAD_STREAM:
                scope.enter_context(self._stream(stream))
            memory = self.cupy.empty(layout.length, stored)
        strides = tuple(stride * memory.itemsize for stride in layout.strides)
        array = self.cupy.ndarray(
            layout.shape, stored, memory.data + layout.offset * memory.itemsize, strides
        )
        return array if stored is dtype else array.view(dtype)

    def maker(self, like: Any, layout: Layout) -> Maker | None:
        if not layout.is_row_major() or LONG_NAMES[layout.dtype] in _ML_DTYPES:
            return None
        runtime, dtype = self.cupy.cuda.runtime, self.cupy.dtype(_numpy_dtype(self.cupy, layout.dtype))
        current_device = runtime.getDevice if runtime.getDeviceCount() > 1 else None
        return Maker(
            self.cupy.ndarray, (layout.shape, dtype), operator.attrgetter("data.ptr"), current_device
        )

    def _stream(self, handle: int) -> Any:
        cuda = self.cupy.cuda
        if not hasattr(cuda.Stream, "from_external"):  # It came with CuPy 14.
            return cuda.ExternalStream(handle)
        return cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, handle)))


def _is_ml_dtype(dtype: Any) -> bool:
    return bool(dtype.isbuiltin == 2 and dtype.name in _ML_DTYPES)  # 2 marks a type from an extension.


def _numpy_dtype(module: Any, dtype: str) -> Any:
    if LONG_NAMES[dtype] in _ML_DTYPES and importlib.util.find_spec("ml_dtypes"):
        module = importlib.import_module("ml_dtypes")
    return dtype_in(module, dtype)


def _promoted_by_numpy(first: str, second: str) -> str | None:
    numpy = importlib.import_module("numpy")
    with contextlib.suppress(TypeError):
        return str(numpy.promote_types(_numpy_dtype(numpy, first), _numpy_dtype(numpy, second)).name)
    return None


def default_array(backend: Backend) -> Any:
    """An array of the framework that the program uses, on its current device, for a call that has none."""
    cupy, torch, numpy = map(sys.modules.get, ["cupy", "torch", "numpy"])
    if cupy and backend in ("auto", "cuda"):
        return cupy.empty(0)
    if torch and (backend == "cuda" or (backend == "auto" and torch.cuda.is_available())):
        return torch.empty(0, device="cuda")
    if numpy and backend != "cuda":
        return numpy.empty(0)
    raise value_error("no argument is an array, so give one as like=, to name the framework and the device")


_known: dict[type, Adapter] = {}


def adapter_of(argument_type: type) -> Adapter:
    if argument_type not in _known:
        _known[argument_type] = _recognise(argument_type)
    return _known[argument_type]


def _recognise(argument_type: type) -> Adapter:
    for base in argument_type.__mro__:
        match base.__module__.partition(".")[0], base.__name__:
            case "torch", "Tensor":
                return Torch(argument_type)
            case "cupy", "ndarray":
                return CuPy()
            case "numpy", "ndarray":
                return NumPy()
            case "jax" | "jaxlib", _:
                return Jax()
            case "numpy", "generic":
                return Number(importlib.import_module("numpy").dtype(argument_type).name)
            case "builtins", "bool" | "int" | "float" | "complex":
                return Number(dtype_name(base))
            case "torch", "SymBool" | "SymInt" | "SymFloat":
                return Number({"SymBool": "bool", "SymInt": "i64", "SymFloat": "f64"}[base.__name__])
            case "cupy", "TextureObject":
                return Texture()
    return Adapter()
