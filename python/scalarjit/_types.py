"""The types of arguments, and the names that frameworks have for element types."""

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


class Array(Protocol):
    """Anything with DLPack."""

    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...


class CudaStream(Protocol):
    """A stream of PyTorch, CuPy or cuda.core."""

    def __cuda_stream__(self) -> tuple[int, int]: ...


Backend: TypeAlias = Literal["cuda", "host"]
Number: TypeAlias = complex | SupportsIndex | SupportsFloat | SupportsComplex
Stream: TypeAlias = CudaStream | int | None


class Layout(NamedTuple):
    """A new array: a view, counted in elements, of a buffer of `length` elements."""

    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    length: int


LONG_NAMES = {
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "c64": "complex64",
    "c128": "complex128",
}

# Python's own types are wider than the C++ types of the same names.
_BUILTIN_NAMES: dict[object, str] = {int: "i64", float: "f64", complex: "c128"}


def dtype_name(dtype: object) -> str:
    """A name that the library reads, for a type of any framework."""
    if isinstance(dtype, type):
        return _BUILTIN_NAMES.get(dtype, dtype.__name__)
    return str(dtype).rpartition(".")[2]
