"""A Function's parameters, and the types and shapes that a call's arguments give them.

Extents and strides may be PyTorch's symbolic integers, so that a traced call follows the same rules.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import _core
from ._errors import ErrorCode, error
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


def parse_parameters(text: str, is_output: bool) -> tuple[Parameter, ...]:
    """Reads a list such as "T x, raw int32 table"."""
    if not isinstance(text, str):
        raise error(ErrorCode.type, f'parameters are one string, as in "T x, T y", but not {text!r}')
    return tuple(_parse_parameter(part, is_output) for part in text.split(",")) if text.strip() else ()


def _parse_parameter(text: str, is_output: bool) -> Parameter:
    allowed = [[], ["raw"]]
    if is_output:
        allowed += [["reduced"], ["detached"], ["detached", "raw"], ["detached", "reduced"]]
    words = text.split()
    if len(words) < 2 or sorted(words[:-2]) not in allowed or not words[-1].isidentifier():
        raise error(
            ErrorCode.invalid_argument,
            f"{text.strip()!r} is no parameter; write a type and a name, as in 'T x' or 'float32 x', which "
            "may follow 'raw', or for an output 'reduced' and 'detached'",
        )
    *marks, specifier, name = words
    if specifier.lower() in ("i8", "u8"):
        prefix = "uint" if specifier.lower() == "u8" else "int"
        raise error(
            ErrorCode.type,
            f"{name} has the type {specifier}, which is 8 bits to scalarjit but 8 bytes to NumPy and CuPy; "
            f"write {prefix}8 or {prefix}64",
        )
    if not (len(specifier) == 1 and specifier.isidentifier()):
        specifier = _NUMPY_NAMES.get(specifier) or _core.short_name(specifier)
    return Parameter(name, specifier, is_output, "raw" in marks, "reduced" in marks, "detached" in marks)


def work_out(
    parameters: Sequence[Parameter],
    arguments: Sequence[Argument | None],
    operands: Sequence[int],
    stated_shape: Sequence[int] | None,
    reduce_axes: Sequence[int] | str,
    keepdims: bool,
    text_for: Callable[[dict[str, str]], Any],
) -> Outcome:
    """An output that is not given has the argument None.

    Args:
        operands: The positions of the kernel's operands.
        text_for: The kernel's definition for some types, if the shapes depend on its text.
    """
    types = _types_of(parameters, [(p, own) for p, own in zip(parameters, arguments, strict=True) if own])
    ordinary = [
        (k, slot, p.name, p.is_output, p.is_reduced, own and own.shape, own and own.strides)
        for slot, k in enumerate(operands)
        for p, own in [(parameters[k], arguments[k])]
        if not p.is_raw
    ]
    if stated_shape is None and all(parameters[k].is_reduced or not arguments[k] for k, *_ in ordinary):
        raise error(ErrorCode.shape, "no array that is not raw gives the call a shape; give size= or shape=")
    whole, shapes = _core.output_shapes(ordinary, stated_shape, reduce_axes, keepdims, text_for(types))

    results = []
    for position, parameter in enumerate(parameters):
        if arguments[position] is not None:
            continue
        if parameter.is_raw and stated_shape is None:
            raise error(
                ErrorCode.shape,
                f"the raw output {parameter.name} has no shape; pass it in, or give size=",
                position,
            )
        results.append(dense_layout(types[parameter.type], *shapes.get(position, whole)))
    return Outcome(types, whole[0], results)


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
            raise error(
                ErrorCode.type,
                f"{parameter.name} holds {LONG_NAMES[argument.dtype]}, but {reason} {LONG_NAMES[wanted]}; "
                "convert it, or give it a placeholder of its own",
                parameters.index(parameter),
            )
    # Where only numbers share a placeholder, the most general sets it.
    numbers = [(parameter, argument) for parameter, argument in given if parameter.type not in types]
    for parameter, argument in sorted(numbers, key=lambda pair: _generality(pair[1].dtype)):
        types[parameter.type] = _core.short_name(argument.dtype)
    for parameter in parameters:
        if parameter.type not in types:
            raise error(
                ErrorCode.type,
                f"no argument says what {parameter.type} is; pass the output {parameter.name} in",
                parameters.index(parameter),
            )
    return types


def _generality(dtype: str) -> tuple[int, int, str]:
    """Complex beats float, which beats integer, and then the wider wins."""
    name = _core.short_name(dtype)
    bits = re.search(r"\d+", name)
    return (0, 0, name) if bits is None else ({"i": 1, "u": 1, "c": 3}.get(name[0], 2), int(bits[0]), name)
