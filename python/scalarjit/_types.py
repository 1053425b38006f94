"""The types of arguments, and the names that frameworks have for element types."""

from collections.abc import Sequence
from typing import (
    Any,
    Literal,
    NamedTuple,
    Protocol,
    SupportsComplex,
    SupportsFloat,
    SupportsIndex,
    TypeAlias,
)

from ._errors import type_error


class DLPackArray(Protocol):
    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...


class CudaArray(Protocol):
    @property
    def __cuda_array_interface__(self) -> Any: ...


class CudaStream(Protocol):
    """A stream of PyTorch, CuPy or cuda.core."""

    def __cuda_stream__(self) -> tuple[int, int]: ...


Array: TypeAlias = DLPackArray | CudaArray
Backend: TypeAlias = Literal["auto", "cuda", "host", "simulator"]
Number: TypeAlias = complex | SupportsIndex | SupportsFloat | SupportsComplex
OutOfRange: TypeAlias = Literal["stop", "report"]
Stream: TypeAlias = CudaStream | int | None


class Layout(NamedTuple):
    """A new array: a view, counted in elements, of a buffer of `length` elements."""

    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    length: int

    def is_row_major(self) -> bool:
        return self == dense_layout(self.dtype, self.shape, range(len(self.shape)))


def dense_layout(dtype: str, shape: tuple[int, ...], order: Sequence[int]) -> Layout:
    """`order` lists the axes from the slowest to the fastest."""
    strides, stride, length = [0] * len(shape), 1, 1
    for axis in reversed(order):
        strides[axis] = stride
        stride, length = stride * max(shape[axis], 1), length * shape[axis]
    return Layout(dtype, shape, tuple(strides), 0, length)


LONG_NAMES = {
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "f8e8m0": "float8_e8m0fnu",
    "f4e2m1x2": "float4_e2m1fn_x2",
    "i4x2": "int4x2",
    "c64": "complex64",
    "c128": "complex128",
}

NARROW_FLOATS = ("f16", "bf16", "f8e4m3", "f8e5m2", "f8e8m0")


def has_gradients(dtype: str) -> bool:
    """For a short name."""
    return dtype.startswith(("f", "bf", "c")) and dtype != "f4e2m1x2"


# Python's own types are wider than the C++ types of the same names.
_BUILTIN_NAMES: dict[object, str] = {int: "i64", float: "f64", complex: "c128"}


def dtype_name(dtype: object) -> str:
    """A name that the library reads, for a type of any framework."""
    name = (
        _BUILTIN_NAMES.get(dtype, dtype.__name__)
        if isinstance(dtype, type)
        else str(dtype).rpartition(".")[2]
    )
    if name == "float8_e4m3" and not isinstance(dtype, str):
        raise type_error(
            "a framework's float8_e4m3 is another format than f8e4m3, which is its float8_e4m3fn"
        )
    return name
