"""A Function's parameters, and the types and shapes that a call's arguments give them.

Extents and strides may be PyTorch's symbolic integers, so that a traced call follows the same rules.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from . import _core
from ._errors import Error, ErrorCode, error
from ._types import LONG_NAMES, Layout, dense_layout

# NumPy's names that the library lacks, or that mean another width in C++.
_NUMPY_NAMES = {
    **dict.fromkeys(["int", "int_", "intp", "long", "longlong"], "i64"),
    **dict.fromkeys(["uint", "uintp", "ulong", "ulonglong"], "u64"),
    **{"bool_": "bool", "byte": "i8", "ubyte": "u8", "short": "i16", "ushort": "u16"},
    **{"intc": "i32", "uintc": "u32", "single": "f32", "float": "f64"},
    **{"csingle": "c64", "cdouble": "c128", "complex": "c128"},
}


class Parameter(NamedTuple):
    name: str
    type: str
    """A short name such as "f32", or a placeholder of one letter."""
    is_output: bool
    is_raw: bool
    is_reduced: bool
    is_detached: bool

    @property
    def is_placeholder(self) -> bool:
        return len(self.type) == 1

    def __str__(self) -> str:
        marks = ["detached"] * self.is_detached + ["raw"] * self.is_raw + ["reduced"] * self.is_reduced
        return " ".join([*marks, LONG_NAMES.get(self.type, self.type), self.name])


class Argument(NamedTuple):
    """An array, or with no shape a number."""

    dtype: str
    shape: Sequence[int] | None = None
    strides: Sequence[int] = ()


class Outcome(NamedTuple):
    """What follows from a call's arguments."""

    types: dict[str, str]
    """The short name for each parameter's `type`."""
    shape: tuple[int, ...]
    results: list[Layout]
    """The outputs that were not given."""


def refusal(code: ErrorCode, message: str) -> Error:
    """An error that is in the user's names already."""
    raised = error(code, message)
    vars(raised)["_is_worded"] = True
    return raised


def parse_parameters(text: str, is_output: bool) -> tuple[Parameter, ...]:
    """Reads a list such as "T x, raw int32 table"."""
    if not isinstance(text, str):
        raise refusal(ErrorCode.type, f'parameters are one string, as in "T x, T y", but not {text!r}')
    return tuple(_parse_parameter(part, is_output) for part in text.split(",")) if text.strip() else ()


def _parse_parameter(text: str, is_output: bool) -> Parameter:
    allowed = [[], ["raw"]]
    if is_output:
        allowed += [["reduced"], ["detached"], ["detached", "raw"], ["detached", "reduced"]]
    words = text.split()
    if len(words) < 2 or sorted(words[:-2]) not in allowed or not words[-1].isidentifier():
        raise refusal(
            ErrorCode.invalid_argument,
            f"{text.strip()!r} is no parameter; write a type and a name, as in 'T x' or 'float32 x', which "
            "may follow 'raw', or for an output 'reduced' and 'detached'",
        )
    *marks, specifier, name = words
    if specifier.lower() in ("i8", "u8"):
        prefix = "uint" if specifier.lower() == "u8" else "int"
        raise refusal(
            ErrorCode.type,
            f"{name} has the type {specifier}, which is 8 bits to scalarjit but 8 bytes to NumPy and CuPy; "
            f"write {prefix}8 or {prefix}64",
        )
    if not (len(specifier) == 1 and specifier.isidentifier()):
        specifier = _NUMPY_NAMES.get(specifier) or _core.short_name(specifier)
    return Parameter(name, specifier, is_output, "raw" in marks, "reduced" in marks, "detached" in marks)


def axes_in(rank: int, axes: Sequence[int] | str) -> list[int]:
    """The reduced axes of a shape, rising and counted from the start."""
    if isinstance(axes, str):
        return [*range(rank)]
    for axis in axes:
        if not -rank <= axis < rank:
            raise refusal(ErrorCode.shape, f"reduced axis {axis} is no axis of a call of rank {rank}")
    return sorted({axis % rank for axis in axes})


def work_out(
    parameters: Sequence[Parameter],
    arguments: Sequence[Argument | None],
    stated_shape: Sequence[int] | None,
    reduce_axes: Sequence[int] | str,
    keepdims: bool,
) -> Outcome:
    """An output that is not given has the argument None."""
    given = [(p, argument) for p, argument in zip(parameters, arguments, strict=True) if argument]
    types = _types_of(parameters, given)
    ordinary = [(p, a.shape, a.strides) for p, a in given if a.shape is not None and not p.is_raw]
    shape = _shape_of([(p, own) for p, own, _ in ordinary if not p.is_reduced], stated_shape)
    reduced = axes_in(len(shape), reduce_axes)
    kept = tuple(1 if axis in reduced else extent for axis, extent in enumerate(shape))
    left = [axis for axis in range(len(shape)) if axis not in reduced]
    dropped = tuple(shape[axis] for axis in left)

    for parameter, own, _ in ordinary:
        fitting = [kept, dropped] if parameter.is_reduced else [shape]
        if parameter.is_output and not any(_is_same(own, extents) for extents in fitting):
            wanted = " or ".join(map(str, fitting))
            raise refusal(ErrorCode.shape, f"{parameter.name} has shape {tuple(own)}, but must have {wanted}")

    order = _order_of(shape, [(own, strides) for p, own, strides in ordinary if not p.is_output])
    results = []
    for parameter, argument in zip(parameters, arguments, strict=True):
        if argument is not None:
            continue
        dtype = types[parameter.type]
        if parameter.is_raw and stated_shape is None:
            raise refusal(
                ErrorCode.shape, f"the raw output {parameter.name} has no shape; pass it in, or give size="
            )
        if parameter.is_reduced and not keepdims:
            results.append(dense_layout(dtype, dropped, [left.index(a) for a in order if a in left]))
        else:
            results.append(dense_layout(dtype, kept if parameter.is_reduced else shape, order))
    return Outcome(types, shape, results)


def _types_of(parameters: Sequence[Parameter], given: Sequence[tuple[Parameter, Argument]]) -> dict[str, str]:
    types = {parameter.type: parameter.type for parameter in parameters if not parameter.is_placeholder}
    setters: dict[str, str] = {}
    for parameter, argument in sorted(given, key=lambda pair: not pair[0].is_output):
        if argument.shape is None:
            continue
        wanted = types.setdefault(parameter.type, argument.dtype)
        setter = setters.setdefault(parameter.type, parameter.name)
        if wanted != argument.dtype:
            reason = f"shares {parameter.type} with {setter}," if parameter.is_placeholder else "is declared"
            raise refusal(
                ErrorCode.type,
                f"{parameter.name} holds {LONG_NAMES[argument.dtype]}, but {reason} {LONG_NAMES[wanted]}; "
                "convert it, or give it a placeholder of its own",
            )
    # Where only numbers share a placeholder, the most general sets it.
    numbers = [(parameter, argument) for parameter, argument in given if parameter.type not in types]
    for parameter, argument in sorted(numbers, key=lambda pair: _generality(pair[1].dtype)):
        types[parameter.type] = _core.short_name(argument.dtype)
    for parameter in parameters:
        if parameter.type not in types:
            raise refusal(
                ErrorCode.type,
                f"no argument says what {parameter.type} is; pass the output {parameter.name} in",
            )
    return types


def _generality(dtype: str) -> tuple[int, int, str]:
    """Complex beats float, which beats integer, and then the wider wins."""
    name = _core.short_name(dtype)
    bits = re.search(r"\d+", name)
    return (0, 0, name) if bits is None else ({"i": 1, "u": 1, "c": 3}.get(name[0], 2), int(bits[0]), name)


def _is_same(first: Sequence[int], second: Sequence[int]) -> bool:
    return len(first) == len(second) and all(a == b for a, b in zip(first, second, strict=True))


def _shape_of(
    arrays: Sequence[tuple[Parameter, Sequence[int]]], stated: Sequence[int] | None
) -> tuple[int, ...]:
    if stated is None and not arrays:
        raise refusal(
            ErrorCode.shape, "no array that is not raw gives the call a shape; give size= or shape="
        )
    shape = [*(stated or ())]
    for parameter, own in arrays:
        before = tuple(shape)
        fits = stated is None or len(own) <= len(shape)
        shape[:0] = own[: max(len(own) - len(shape), 0)]
        for axis in range(-len(own), 0):
            if own[axis] == shape[axis] or own[axis] == 1:
                continue
            fits = fits and stated is None and shape[axis] == 1
            shape[axis] = own[axis]
        if not fits:
            other = "with the shape of the arrays before it," if stated is None else "to the stated shape"
            raise refusal(
                ErrorCode.shape,
                f"{parameter.name} has shape {tuple(own)}, which does not broadcast {other} {before}",
            )
    return tuple(shape)


def _order_of(shape: Sequence[int], inputs: Sequence[tuple[Sequence[int], Sequence[int]]]) -> list[int]:
    """The axes, slowest first, in the first input that has an element of its own for each of the call's."""
    order = [*range(len(shape))]
    for own, strides in inputs:
        if not _is_same(own, shape):
            continue
        moving = [axis for axis in order if shape[axis] != 1]
        if all(strides[axis] != 0 for axis in moving):
            ranked = sorted(moving, key=lambda axis: -abs(strides[axis]))
            for place, axis in zip(moving, ranked, strict=True):
                order[place] = axis
            break
    return order
