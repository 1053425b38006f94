"""What scalarjit asks of a library that arrays come from, and the answers for one that it does not know.

A stream is its handle here: 0 is the legacy default stream, and None the framework's current one.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ._errors import ErrorCode, error, type_error, value_error
from ._types import LONG_NAMES, Layout, dense_layout

DLPACK_VERSION = (1, 0)
LEGACY_STREAM = 1  # DLPack does not accept 0 for it.
PER_THREAD_STREAM = 2
_DLPACK_GPUS = (2, 13)  # Device memory and managed memory.
_KINDS = {"b": "bool", "i": "int", "u": "uint", "f": "float", "c": "complex"}


class UnusableArray(Exception):
    """From export(): an ErrorCode, and a message that goes on from the array's name."""


class Memory(NamedTuple):
    """An array that DLPack cannot describe."""

    address: int
    dtype: str
    shape: Sequence[int]
    strides: Sequence[int] | None
    """In bytes. None means row-major."""
    is_on_gpu: bool
    is_read_only: bool = False


class Maker(NamedTuple):
    """Makes arrays of one layout without running any Python code."""

    make: Callable[..., Any]
    arguments: tuple[Any, ...]
    address_of: Callable[[Any], int]
    current_device: Callable[[], int] | None
    """The GPU on which `make` allocates. None if there is only one place."""


class Adapter:
    """Any producer of DLPack or of the CUDA array interface. New arrays need the array API standard."""

    exchange: object = None
    """The capsule of DLPack's exchange interface."""
    is_immutable = False
    lends_memory = False
    """Whether staging and scratch memory come from empty(). On a GPU, that is a pool in stream order."""
    is_unordered = False
    """Whether __dlpack__ may be asked to wait for no stream, because calls follow current_stream()."""
    is_number = False
    is_torch = False

    def current_stream(self, array: Any) -> int | None:
        """The stream of the owner's earlier and later work on the array. None for an array on the CPU."""
        if not _is_on_gpu(array):
            return None
        return getattr(array, "__cuda_array_interface__", {}).get("stream") or 0

    def promoted(self, first: str, second: str) -> str | None:
        """The framework's name for the type in which arrays of two types meet, if it has one."""
        return None

    def export(self, array: Any, stream: int) -> object:
        """A capsule of the array's own memory, or a Memory, for use on `stream`."""
        if not hasattr(array, "__dlpack__"):
            return _from_cuda_interface(array)
        consumer = stream or LEGACY_STREAM if _is_on_gpu(array) else None
        try:
            try:
                return array.__dlpack__(stream=consumer, max_version=DLPACK_VERSION, copy=False)
            except TypeError:  # It predates DLPack 1.
                return array.__dlpack__(stream=consumer)
        except BufferError as refusal:
            raise not_exported(refusal) from refusal

    def can_allocate(self, like: Any) -> bool:
        return self.lends_memory or (not self.is_immutable and hasattr(like, "__array_namespace__"))

    def empty(self, like: Any, layout: Layout, device: Any, stream: int | None) -> Any:
        """An array of the same kind as `like`, for use on `stream`."""
        if not self.can_allocate(like):
            raise type_error(
                f"a {type(like).__name__} can only be an input; make the result yourself and pass it in"
            )
        # The standard has no strides, so only the order of the axes is kept.
        space = like.__array_namespace__()
        axes = range(len(layout.shape))
        order = sorted(axes, key=lambda axis: -abs(layout.strides[axis]))
        stored = space.empty(
            tuple(layout.shape[axis] for axis in order),
            dtype=dtype_in(space, layout.dtype),
            device=like.device if device is None else device,
        )
        return space.permute_dims(stored, tuple(order.index(axis) for axis in axes))

    def scratch(self, like: Any, count: int, stream: int) -> Any:
        """`count` bytes on the device of `like`."""
        return self.empty(like, dense_layout("u8", (count,), [0]), None, stream)

    def serves_capture(self, like: Any, stream: int, capture: int) -> bool:
        """Whether scratch() stays reserved for the graph of this capture, though the array is dropped."""
        return False

    def maker(self, like: Any, layout: Layout) -> Maker | None:
        """A quicker empty() for a dense layout on the current stream, if there is one."""
        return None


def _is_on_gpu(array: Any) -> bool:
    if hasattr(array, "__dlpack__"):
        return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in _DLPACK_GPUS
    return hasattr(array, "__cuda_array_interface__")


def _from_cuda_interface(array: Any) -> Memory:
    interface = getattr(array, "__cuda_array_interface__", None)
    if interface is None:
        raise UnusableArray(
            ErrorCode.type,
            f"is a {type(array).__name__}, but must be an array with __dlpack__ or "
            "__cuda_array_interface__; a Kernel's numbers go in scalars",
        )
    if interface.get("mask") is not None:
        raise UnusableArray(ErrorCode.type, "has a mask; pass its values and its mask as two arrays")
    code = re.fullmatch(r"[<|=]([biufc])(\d+)", interface["typestr"])
    if code is None:
        raise UnusableArray(
            ErrorCode.type, f"has the type {interface['typestr']}, but must hold plain numbers"
        )
    dtype = _KINDS[code[1]] + ("" if code[1] == "b" else str(8 * int(code[2])))
    address, is_read_only = interface["data"]
    return Memory(address or 0, dtype, interface["shape"], interface.get("strides"), True, bool(is_read_only))


def stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    if not isinstance(stream, int):
        raise type_error(
            f"stream is a {type(stream).__name__}, but must be a handle as an int or have __cuda_stream__"
        )
    if not 0 <= stream < 2**64:
        raise value_error(f"stream is {stream}, but a handle is from 0 to 2**64 - 1")
    return stream


def dtype_in(module: Any, dtype: str) -> Any:
    """A framework's own type for one of scalarjit's short names."""
    name = LONG_NAMES[dtype]
    found = getattr(module, f"{name}_", None) or getattr(module, name, None)
    if found is None:
        raise type_error(f"{module.__name__} has no type {name} for the result")
    return found


def not_exported(refusal: Exception) -> UnusableArray:
    reason = str(refusal).partition("\n")[0]
    return UnusableArray(ErrorCode.type, f"cannot be exported through DLPack: {reason}")


def require_version(module: Any, title: str, least: tuple[int, int], user: str = "scalarjit") -> None:
    found = str(module.__version__)
    if tuple(map(int, re.findall(r"\d+", found)[:2])) < least:
        raise error(
            ErrorCode.unavailable, f"{user} needs {title} {least[0]}.{least[1]} or later, but this is {found}"
        )
