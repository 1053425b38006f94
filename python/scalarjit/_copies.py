"""Copies with PyTorch's meaning. In their errors, x0 is the destination and x1 the source.

Under a tracer of PyTorch's, the functions of _core do nothing and return False. A Kernel can be recorded.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast, overload

from . import _core
from ._adapter import stream_handle
from ._errors import value_error
from ._frameworks import adapter_of
from ._kernel import Kernel
from ._prepared_op import PreparedOp
from ._types import Array, Backend, Layout, Number, Stream, dtype_name

A = TypeVar("A", bound=Array)

_COPY = "*x0 = *x1"


def empty(like: A, layout: Layout, stream: Stream, device: object = None) -> A:
    handle = None if stream is None else stream_handle(stream)
    result: A = adapter_of(type(like)).empty(like, layout, device, handle)
    return result


def into_new(copy: Callable[..., Any], adjoint: Callable[..., Sequence[Any]], *sources: Array) -> Any:
    """`copy(*sources)`, with derivatives if autograd follows a source and the first is a tensor."""
    if not (_core.is_followed(sources) and adapter_of(type(sources[0])).is_torch):
        return copy(*sources)
    from ._copy_gradients import differentiable

    return differentiable(copy, adjoint, sources)


def _unmoved(gradient: Any) -> list[Any]:
    return [gradient]


def copy_(
    dst: A, src: Array, non_blocking: bool = False, *, stream: Stream = None, backend: Backend = "auto"
) -> A:
    """Broadcasts and converts `src` into `dst`, which it may overlap, and returns `dst`.

    One of them may be on the CPU. The call then waits for the stream unless `non_blocking`, in which case
    both must stay unchanged until the stream gets there.
    """
    if not _core.copy_(dst, src, backend, stream, non_blocking):
        Kernel(_COPY, backend=backend)(dst, src, stream=stream)
    return dst


@overload
def copy(src: A, *, stream: Stream = None, backend: Backend = "auto") -> A: ...
@overload
def copy(src: Array, *, like: A, stream: Stream = None, backend: Backend = "auto") -> A: ...
def copy(src: Array, *, like: Array | None = None, stream: Stream = None, backend: Backend = "auto") -> Any:
    """A new array with the values of `src`, and the kind, shape, strides, type and device of `like`.

    Without `like` it is dense, with its axes in the same order in memory as those of `src`.
    """
    if like is None:
        return to_copy(src, stream=stream, backend=backend)
    layout = Layout(*_core.copy_like_layout(like))

    def copied(source: Array) -> Array:
        return copy_(empty(like, layout, stream), source, stream=stream, backend=backend)

    return into_new(copied, _unmoved, src) if adapter_of(type(like)).is_torch else copied(src)


def to_copy(
    src: A,
    dtype: object = None,
    *,
    device: object = None,
    memory_format: object = None,
    non_blocking: bool = False,
    stream: Stream = None,
    backend: Backend = "auto",
) -> A:
    """A new array of the same kind as `src`.

    Args:
        dtype: A name such as "f16", or a framework's type. The default is the source's.
        device: A device as the source's framework names it. The default is the source's.
        memory_format: "preserve", which is the default, "contiguous", "channels_last", "channels_last_3d",
            or PyTorch's constant for one of them.
    """
    format_name = "preserve" if memory_format is None else str(memory_format)
    format_name = format_name.removeprefix("torch.").removesuffix("_format")

    def copied(source: A) -> A:
        layout = Layout(
            *_core.to_copy_layout(source, None if dtype is None else dtype_name(dtype), format_name)
        )
        return copy_(
            empty(source, layout, stream, device), source, non_blocking, stream=stream, backend=backend
        )

    result: A = into_new(copied, _unmoved, src)
    return result


@overload
def t_copy(src: A, *, stream: Stream = None, backend: Backend = "auto") -> A: ...
@overload
def t_copy(src: Array, *, out: A, stream: Stream = None, backend: Backend = "auto") -> A: ...
def t_copy(src: Array, *, out: Array | None = None, stream: Stream = None, backend: Backend = "auto") -> Any:
    """The transpose of a matrix, in a new row-major array or in `out`. Ranks 0 and 1 are only copied."""
    if out is None:

        def transposed(source: Array) -> Array:
            result = empty(source, Layout(*_core.t_copy_layout(source)), stream)
            return t_copy(source, out=result, stream=stream, backend=backend)

        return into_new(transposed, lambda gradient: [gradient.t()], src)
    if not _core.t_copy_out(out, src, backend, stream):
        raise value_error("PyTorch's tracer cannot record t_copy; call copy_ on the transpose")
    return out


def fill(dst: A, value: Number, *, stream: Stream = None, backend: Backend = "auto") -> A:
    """Sets every element of `dst`, and returns it."""
    if not _core.fill(dst, value, backend, stream):
        fill_kernel = Kernel("*x0 = s0", scalars=[cast(Any, dst).dtype], backend=backend)
        fill_kernel(dst, scalars=[value], stream=stream)
    return dst


def prepare_copy(dst: Array, src: Array, *, backend: Backend = "auto") -> PreparedOp:
    """copy_() on one device as a prepared op."""
    return Kernel(_COPY, backend=backend).prepare(dst, src)
