"""A Function's parameters, and the types and shapes that a call's arguments give them.

Extents and strides may be PyTorch's symbolic integers, so that a traced call follows the same rules.
"""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from . import _core
from ._adapter import Adapter
from ._errors import ErrorCode, error
from ._types import LONG_NAMES, NARROW_FLOATS, Layout, dense_layout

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
    default: complex | None = None
    """The number for an input that is None or left out."""

    @property
    def is_placeholder(self) -> bool:
        return len(self.type) == 1

    def __str__(self) -> str:
        marks = ["detached"] * self.is_detached + ["raw"] * self.is_raw + ["reduced"] * self.is_reduced
        default = [] if self.default is None else ["=", repr(self.default)]
        return " ".join([*marks, LONG_NAMES.get(self.type, self.type), self.name, *default])


class Argument(NamedTuple):
    """An array, or with no shape a number."""

    dtype: str
    shape: Sequence[int] | None = None
    strides: Sequence[int] = ()


class Described(NamedTuple):
    """An array of a call."""

    dtype: str
    shape: tuple[int, ...]
    aligned: tuple[int, ...]
    """With an extent of 1 for each of the call's axes that it lacks. A raw one's is its own."""


class Outcome(NamedTuple):
    """What follows from a call's arguments."""

    types: dict[str, str]
    """The short name for each parameter's `type`, and by `promotion_of` each promoted array's."""
    shape: tuple[int, ...]
    results: list[Layout]
    """The outputs that were not given."""
    arrays: dict[int, Described]
    """The inputs that are no numbers, and those outputs, by their positions."""


def promotion_of(parameter: Parameter) -> str:
    return f"type of {parameter.name}"


def parse_parameters(text: str, is_output: bool) -> tuple[Parameter, ...]:
    """Reads a list such as "T x, raw int32 table"."""
    if not isinstance(text, str):
        raise error(ErrorCode.type, f'parameters are one string, as in "T x, T y", but not {text!r}')
    return tuple(_parse_parameter(part, is_output) for part in text.split(",")) if text.strip() else ()


def _parse_parameter(text: str, is_output: bool) -> Parameter:
    allowed = [[], ["raw"], ["reduced"]]
    if is_output:
        allowed += [["detached"], ["detached", "raw"], ["detached", "reduced"]]
    declaration, has_default, default = text.partition("=")
    words = declaration.split()
    if len(words) < 2 or sorted(words[:-2]) not in allowed or not words[-1].isidentifier():
        raise error(
            ErrorCode.invalid_argument,
            f"{text.strip()!r} is no parameter; write a type and a name, as in 'T x' or 'float32 x', which "
            "may follow 'raw' or 'reduced', and for an output 'detached'",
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
    parameter = Parameter(name, specifier, is_output, "raw" in marks, "reduced" in marks, "detached" in marks)
    return (
        parameter._replace(default=_parse_default(parameter, default.strip())) if has_default else parameter
    )


def _parse_default(parameter: Parameter, text: str) -> complex:
    try:
        value = ast.literal_eval(text)
    except (SyntaxError, ValueError):
        value = None
    if parameter.is_output or parameter.is_raw or not isinstance(value, int | float | complex):
        raise error(
            ErrorCode.invalid_argument,
            f"{parameter.name} cannot default to {text!r}; an input that is not raw may have a number of "
            "Python's, as in 'T bias = 0'",
        )
    return value


def work_out(
    parameters: Sequence[Parameter],
    arguments: Sequence[Argument | None],
    operands: Sequence[int],
    stated_shape: Sequence[int] | None,
    reduce_axes: Sequence[int] | str,
    keepdims: bool,
    text_for: Callable[[dict[str, str]], Any],
    own_shapes: Mapping[int, tuple[int, ...]],
    framework: Adapter,
) -> Outcome:
    """An output that is not given has the argument None.

    Args:
        operands: The positions of the kernel's operands.
        text_for: The kernel's definition for some types, if the shapes depend on its text.
        own_shapes: Those that the call states for new outputs.
        framework: The one whose rules promote types.
    """
    given = [(p, own) for p, own in zip(parameters, arguments, strict=True) if own]
    types = _types_of(parameters, given, framework)
    ordinary = [
        (k, slot, p.name, p.is_output, p.is_output and p.is_reduced, own and own.shape, own and own.strides)
        for slot, k in enumerate(operands)
        for p, own in [(parameters[k], arguments[k])]
        if not p.is_raw
    ]
    if stated_shape is None and all(
        is_reduced or not arguments[k] for k, _, _, _, is_reduced, *_ in ordinary
    ):
        raise error(ErrorCode.shape, "no array that is not raw gives the call a shape; give size= or shape=")
    whole, shapes = _core.output_shapes(ordinary, stated_shape, reduce_axes, keepdims, text_for(types))

    results, arrays = [], {}
    for position, (parameter, argument) in enumerate(zip(parameters, arguments, strict=True)):
        if argument is not None:
            if argument.shape is not None and not parameter.is_output:
                lacked = 0 if parameter.is_raw else len(whole[0]) - len(argument.shape)
                arrays[position] = Described(
                    argument.dtype, (*argument.shape,), (*[1] * lacked, *argument.shape)
                )
            continue
        (shape, order), aligned = shapes.get(position, (whole, whole[0]))
        if position in own_shapes:
            shape = aligned = own_shapes[position]
            order = [*range(len(shape))]
            if not (parameter.is_raw or (parameter.is_reduced and len(shape) == len(whole[0]))):
                raise error(
                    ErrorCode.shape,
                    f"{parameter.name} is not raw, so its shape follows from the call's",
                    position,
                )
        elif parameter.is_raw and stated_shape is None:
            raise error(
                ErrorCode.shape,
                f"the raw output {parameter.name} has no shape; pass it in, or a tuple in its place, or "
                "give size=",
                position,
            )
        results.append(dense_layout(types[parameter.type], shape, order))
        arrays[position] = Described(types[parameter.type], shape, aligned)
    return Outcome(types, whole[0], results, arrays)


def _types_of(
    parameters: Sequence[Parameter], given: Sequence[tuple[Parameter, Argument]], framework: Adapter
) -> dict[str, str]:
    types = {parameter.type: parameter.type for parameter in parameters if not parameter.is_placeholder}
    # An output that is given sets its placeholder. Otherwise the inputs meet, those of rank 0 last.
    arrays = [(parameter, argument) for parameter, argument in given if argument.shape is not None]
    arrays.sort(key=lambda pair: (not pair[0].is_output, not pair[1].shape))
    setters: dict[str, tuple[Parameter, Argument]] = {}
    for parameter, argument in arrays:
        setter, first = setters.setdefault(parameter.type, (parameter, argument))
        known = types.setdefault(parameter.type, argument.dtype)
        if known == argument.dtype:
            continue
        may_meet = parameter.is_placeholder and not setter.is_output
        if not (may_meet and (met := framework.promoted(known, argument.dtype))):
            raise _mismatch(parameters, parameter, argument, setter, known)
        # In PyTorch, a tensor of rank 0 only brings its sort: complex, float or integer.
        is_weak = framework.is_torch and first.shape and not argument.shape
        if not is_weak or _generality(argument.dtype)[0] > _generality(known)[0]:
            types[parameter.type] = _core.short_name(met)
    for parameter, argument in arrays:
        if argument.dtype == (wanted := types[parameter.type]):
            continue
        if not parameter.is_raw:
            types[promotion_of(parameter)] = argument.dtype
        elif not (
            argument.dtype in NARROW_FLOATS and wanted == "f32"
        ):  # Such elements compute in float anyway.
            other = next(p for p, own in arrays if p.type == parameter.type and own.dtype != argument.dtype)
            raise _mismatch(parameters, parameter, argument, other, wanted)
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


def _mismatch(
    parameters: Sequence[Parameter], parameter: Parameter, argument: Argument, setter: Parameter, wanted: str
) -> Exception:
    reason = f"shares {parameter.type} with {setter.name}," if parameter.is_placeholder else "is declared"
    return error(
        ErrorCode.type,
        f"{parameter.name} holds {LONG_NAMES[argument.dtype]}, but {reason} {LONG_NAMES[wanted]}; "
        "convert it, or give it a placeholder of its own",
        parameters.index(parameter),
    )


def _generality(dtype: str) -> tuple[int, int, str]:
    """Complex beats float, which beats integer, and then the wider wins."""
    name = _core.short_name(dtype)
    bits = re.search(r"\d+", name)
    return (0, 0, name) if bits is None else ({"i": 1, "u": 1, "c": 3}.get(name[0], 2), int(bits[0]), name)
