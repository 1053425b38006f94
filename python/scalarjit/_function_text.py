"""A Function's definition as a plain value, and the Kernel that it makes for some arguments."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from . import _core
from ._errors import Error, ErrorCode, error, type_error, value_error
from ._kernel import Axes, Kernel, Texts, Tuning
from ._parameters import Parameter, promotion_of
from ._types import NARROW_FLOATS, Backend, OutOfRange


class Definition(NamedTuple):
    """The arguments of Function."""

    in_params: str
    out_params: str
    operation: str
    name: str
    reduce_dims: bool
    preamble: str
    no_return: bool
    return_tuple: bool
    loop_prep: str
    after_loop: str
    options: tuple[str, ...]
    reduce_axes: Axes
    keepdims: bool
    batch_invariant: bool
    out_of_range: OutOfRange
    fast_math: bool
    tuning: Tuning
    backend: Backend
    backward: Definition | None

    def over(self, axes: Axes) -> Definition:
        return self._moved(self.reduce_axes, axes)._replace(reduce_axes=axes)

    def _moved(self, old: Axes, new: Axes) -> Definition:
        """With new axes for the old ones, here and in each backward."""
        if self.reduce_axes and set(self.reduce_axes) != set(old):
            raise value_error(
                f"over() cannot tell what becomes of a backward that reduces over {self.reduce_axes}, "
                f"where its function has {old}; write those alike, or make a new Function"
            )
        backward = self.backward and self.backward._moved(old, new)
        return self._replace(reduce_axes=self.reduce_axes and new, backward=backward)


class FunctionText:
    """All that follows from a definition's texts."""

    def __init__(self, definition: Definition, parameters: Sequence[Parameter]) -> None:
        self._definition = definition
        self._parameters = parameters
        self._macros, self._fast_math = _read_options(definition.options)
        for name in ("preamble", "loop_prep", "operation", "after_loop"):
            if not isinstance(content := getattr(definition, name), str):
                raise type_error(f"{name} is a {type(content).__name__}, but must be a string")
        self._words: set[str] = set()
        self._plain = Texts(self._expression(has_continue=False), self._preamble({}))
        wanted = ["continue", "along", *(word for p in parameters for word in (p.name, p.type))]
        self._words = set(_core.scan_texts(self._plain, wanted)[1])
        self.names_axes = "along" in self._words
        for position, parameter in enumerate(parameters):
            if parameter.is_output and parameter.name not in self._words:
                raise self._never_assigned(position)
            if parameter.is_reduced and not (
                definition.reduce_axes or (parameter.is_output and self.names_axes)
            ):
                raise value_error(
                    f"{parameter.name} is reduced, but no axes are; give reduce_axes"
                    + ", or write along(...)" * parameter.is_output,
                    position,
                )
        self.included = self._plain.included()

    def kernel(self, numbers: Sequence[int], arrays: Sequence[int], types: Mapping[str, str]) -> Kernel:
        """The parameters at these positions are its scalars and its operands."""
        definition = self._definition
        scalars, operands = ([self._parameters[position] for position in own] for own in (numbers, arrays))
        placeholders = {name: own for name, own in types.items() if len(name) == 1 and name in self._words}
        # An array that is promoted goes by another name, and the text's own is a local.
        promoted = {p: f"{p.name}_as_given" for p in operands if promotion_of(p) in types}
        conversions = "".join(
            f"const {_core.cpp_name(_number_type(p, types))} {_name_in_text(p)} = {name};\n"
            for p, name in promoted.items()
        )
        try:
            kernel = Kernel(
                conversions + self._expression("continue" in self._words),
                scalars=[_number_type(parameter, types) for parameter in scalars],
                preamble=self._preamble(placeholders),
                kinds=[_KINDS[parameter.is_output, parameter.is_raw] for parameter in operands],
                fast_math=definition.fast_math or self._fast_math,
                tuning=definition.tuning,
                backend=definition.backend,
                reduce_axes=definition.reduce_axes,
                batch_invariant=definition.batch_invariant,
                out_of_range=definition.out_of_range,
                operand_names=[promoted.get(p) or _name_in_text(p) for p in operands],
                scalar_names=[*map(_name_in_text, scalars)],
            )
        except Error as raised:
            count_among_parameters(raised, arrays)
            raise
        for position, kind in zip(arrays, kernel.kinds, strict=True):
            if self._parameters[position].is_output and kind == "in":
                raise self._never_assigned(position)
        self.check_includes()
        return kernel

    def check_includes(self) -> None:
        """A kernel reads the files when it is made, and all of one function's must agree."""
        if self._plain.included() != self.included:
            raise error(
                ErrorCode.io,
                f"a file that {self._definition.name} includes has changed since the function was made, and "
                "this call needs a new kernel; make the function again",
            )

    def _never_assigned(self, position: int) -> Error:
        return value_error(
            f"the operation never assigns the output {self._parameters[position].name}", position
        )

    def _preamble(self, placeholders: Mapping[str, str]) -> str:
        aliases = [f"using {name} = {_core.cpp_name(own)};\n" for name, own in sorted(placeholders.items())]
        macros = titled("options", self._macros)
        return macros + "".join(aliases) + titled("preamble", self._definition.preamble)

    def _expression(self, has_continue: bool) -> str:
        """CuPy gives each thread one element, so what it puts around its loop runs once an element too."""
        definition = self._definition
        text = titled("operation", definition.operation)
        if definition.loop_prep or definition.after_loop:
            if definition.reduce_axes or "along" in self._words:  # A reduction has to stand at the top level.
                opening, closing = "", ";"
            elif has_continue and definition.after_loop:
                opening, closing = "do {", ";} while (false);"
            else:
                opening, closing = "{", ";}"
            before, after = (
                titled("loop_prep", definition.loop_prep),
                titled("after_loop", definition.after_loop),
            )
            text = f"{before}\n\n;{opening}\n{text}\n\n{closing}\n{after}"
        aliases = [(p.name, _name_in_text(p)) for p in self._parameters]
        return "".join(f"#define {name} {alias}\n" for name, alias in aliases if alias != name) + text


def count_among_parameters(raised: Error, arrays: Sequence[int]) -> None:
    """Turns the operand of a kernel's error into the function's. `arrays` has each operand's position."""
    if raised.operand is not None:
        raised.operand = arrays[raised.operand]


_KINDS = {
    (False, False): "in",
    (False, True): "indexed",
    (True, False): "automatic",
    (True, True): "indexed_out",
}


def _number_type(parameter: Parameter, types: Mapping[str, str]) -> str:
    """Narrow floats compute in float, so a number that only shares their placeholder is not narrowed."""
    own = types[parameter.type]
    return "f32" if parameter.is_placeholder and own in NARROW_FLOATS else own


def _name_in_text(parameter: Parameter) -> str:
    """A name that C++ keeps for itself, such as `new`, is a macro for this one."""
    return parameter.name if _core.is_usable_name(parameter.name) else f"_{parameter.name}"


def titled(title: str, text: str) -> str:
    """Errors then count its lines from 1, and call it by the title."""
    return text and f'#line 1 "{title}"\n' + text.removeprefix("\ufeff")


def _read_options(options: Sequence[str]) -> tuple[str, bool]:
    """The macros that NVRTC's options define, and whether they ask for fast math."""
    macros, fast_math = "", False
    for option in options:
        if macro := re.fullmatch(r"(?:-D|--define-macro=)\s*(\w+)(?:=([^\r\n]*))?", option):
            macros += f"#define {macro[1]} {'1' if macro[2] is None else macro[2]}\n"
        elif re.fullmatch(r"--?use_fast_math", option):
            fast_math = True
        elif not re.fullmatch(r"--?std=c\+\+1[147]|--?fmad=(true|false)", option):
            raise value_error(
                f"the option {option!r} is not taken; those are -DNAME=VALUE, --use_fast_math, --fmad and "
                "--std up to c++17"
            )
    return macros, fast_math
