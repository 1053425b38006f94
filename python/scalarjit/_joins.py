"""Copies of many arrays in few launches. All of a call's arrays are on one device."""

import sys
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any, TypeVar, cast

from . import _core
from ._copies import copy_, empty, into_new
from ._errors import ErrorCode, error, type_error, value_error
from ._kernel import extents_of
from ._types import Array, Backend, Stream, dense_layout

A = TypeVar("A", bound=Array)


def copy_all(
    dsts: Iterable[Array], srcs: Iterable[Array], *, stream: Stream = None, backend: Backend = "auto"
) -> None:
    """copy_() for each pair. No destination may overlap another pair."""
    targets, sources = _listed(dsts, "dsts"), _listed(srcs, "srcs")
    if len(targets) != len(sources):
        raise value_error(f"there are {len(targets)} destination(s) and {len(sources)} source(s)")
    if not _run(_core.copy_all, targets, sources, 0, stream, backend):
        for dst, src in zip(targets, sources, strict=True):
            copy_(dst, src, stream=stream, backend=backend)


def concat(
    srcs: Iterable[A], axis: int = 0, *, out: Any = None, stream: Stream = None, backend: Backend = "auto"
) -> A:
    """Joins arrays along an axis that they have, in a new row-major array or in `out` of any type."""
    sources = _listed(srcs, "srcs")

    def joined(*parts: Array) -> Any:
        return _join(_core.concat, _core.concat_shape, parts, axis, out, stream, backend)

    if out is not None or not _core.is_followed(sources):
        return cast(A, joined(*sources))
    # The backward pass keeps the shapes alone, not the sources.
    shapes = [source.shape for source in sources]
    result: A = into_new(
        joined, lambda gradient: gradient.split([own[axis] for own in shapes], axis), *sources
    )
    return result


def stack(
    srcs: Iterable[A], axis: int = 0, *, out: Any = None, stream: Stream = None, backend: Backend = "auto"
) -> A:
    """concat() along a new axis."""
    sources = _listed(srcs, "srcs")

    def joined(*parts: Array) -> Any:
        return _join(_core.stack, _core.stack_shape, parts, axis, out, stream, backend)

    if out is not None or not _core.is_followed(sources):
        return cast(A, joined(*sources))
    result: A = into_new(joined, lambda gradient: gradient.unbind(axis), *sources)
    return result


def split_copy(
    src: A, sizes: Sequence[int], axis: int = 0, *, stream: Stream = None, backend: Backend = "auto"
) -> list[A]:
    """Cuts an axis into parts of the given sizes, each a new row-major array."""
    dtype, shape, _ = _core.describe(src, "the source", 0)
    if not -len(shape) <= _checked(axis) < len(shape):
        raise error(ErrorCode.shape, f"the source's shape {shape} has no axis {axis}")
    axis, sizes = _checked(axis) % len(shape), extents_of(sizes, "sizes")
    if sum(sizes) != shape[axis]:
        raise error(
            ErrorCode.shape, f"the sizes add up to {sum(sizes)}, but axis {axis} has extent {shape[axis]}"
        )

    def cut(source: A) -> tuple[A, ...]:
        parts = tuple(
            _new(source, dtype, (*shape[:axis], size, *shape[axis + 1 :]), stream) for size in sizes
        )
        _run_untraced(_core.split_copy, parts, (source,), axis, stream, backend)
        return parts

    return (
        [*into_new(cut, lambda *gradients: [sys.modules["torch"].cat(gradients, axis)], src)] if sizes else []
    )


def _listed(arrays: Iterable[Array], name: str) -> tuple[Any, ...]:
    if not isinstance(arrays, Iterable):
        raise type_error(f"{name} is a {type(arrays).__name__}, but must be a list of arrays")
    return tuple(arrays)


def _checked(axis: object) -> int:
    if not isinstance(axis, Integral) or abs(int(axis)) >= 2**31:
        raise type_error(f"axis is {axis!r}, but must be a small integer")
    return int(axis)


def _new(like: A, dtype: str, shape: tuple[int, ...], stream: Stream) -> A:
    return empty(like, dense_layout(dtype, shape, range(len(shape))), stream)


def _join(
    copy: Callable[..., bool],
    shape_of: Callable[..., tuple[str, tuple[int, ...]]],
    sources: tuple[Any, ...],
    axis: int,
    out: Any,
    stream: Stream,
    backend: Backend,
) -> Any:
    if out is None:
        dtype, shape = shape_of(sources, _checked(axis))
        out = _new(sources[0], dtype, shape, stream)
    _run_untraced(copy, (out,), sources, _checked(axis), stream, backend)
    return out


def _run_untraced(copy: Callable[..., bool], *arguments: Any) -> None:
    if not _run(copy, *arguments):
        raise value_error(f"PyTorch's tracer cannot record {copy.__name__}; call copy_all on slices")


def _run(
    copy: Callable[..., bool],
    targets: tuple[Any, ...],
    sources: tuple[Any, ...],
    axis: int,
    stream: Stream,
    backend: Backend,
) -> bool:
    """Does nothing and returns False under a tracer."""
    return copy(targets + sources, len(targets), axis, backend, stream)
