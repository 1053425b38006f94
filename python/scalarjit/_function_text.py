"""A Function's definition as a plain value, and the Kernel that it makes for some arguments."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from . import _core
from ._errors import Error, ErrorCode, value_error
from ._kernel import Axes, Kernel, Tuning
from ._names import COUNT, words_of
from ._parameters import Parameter, refusal
from ._translation import Text, Translation
from ._types import NARROW_FLOATS, Backend, OutOfRange

# What CuPy's headers give every kernel.
_CUPY_NAMES = {"float16": "using float16 = half;\n", "thrust": "namespace thrust = ::sj;\n"}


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
        texts = {
            name: getattr(definition, name) for name in ("preamble", "loop_prep", "operation", "after_loop")
        }
        for name, content in texts.items():
            if not isinstance(content, str):
                raise refusal(ErrorCode.type, f"{name} is a {type(content).__name__}, but must be a string")
        self._texts = {name: Text(name, _plain(content)) for name, content in texts.items()}
        self._words = words_of("\n".join([self._macros, *texts.values()]))
        self.uses_count = COUNT in self._words
        for parameter in parameters:
            if parameter.is_output and parameter.name not in self._words:
                raise value_error(f"the operation never assigns the output {parameter.name}")
            if parameter.is_reduced and not definition.reduce_axes:
                raise value_error(f"{parameter.name} is reduced, but no axes are; give reduce_axes")
        self._may_include = any("include" in content for content in texts.values())
        self.included = self._read_includes()

    def kernel(self, are_arrays: Sequence[bool | None], types: Mapping[str, str]) -> Kernel:
        """Its operands are the arrays that are given, and then the outputs that are not, which have None."""
        kernel = self._kernel(are_arrays, types)
        self.check_includes()
        return kernel

    def check_includes(self) -> None:
        """A kernel reads the files when it is made, and all of one function's must agree."""
        if self._read_includes() != self.included:
            raise refusal(
                ErrorCode.io,
                f"a file that {self._definition.name} includes has changed since the function was made, and "
                "this call needs a new kernel; make the function again",
            )

    def _read_includes(self) -> str:
        """A digest of what the included files hold now."""
        if not self._may_include:
            return ""
        try:
            return self._kernel([True] * len(self._parameters), self._any_types())._included
        except Error:  # A call reports it, in the user's names.
            return ""

    def _any_types(self) -> dict[str, str]:
        return {parameter.type: "f32" for parameter in self._parameters}

    def _kernel(self, are_arrays: Sequence[bool | None], types: Mapping[str, str]) -> Kernel:
        definition = self._definition
        numbers, arrays = self._sorted(are_arrays)
        translation = self._translate(numbers, arrays, types)
        kinds = [_KINDS[parameter.is_output, parameter.is_raw] for parameter in arrays]
        kernel = Kernel(
            translation.expression,
            scalars=[_number_type(parameter, types) for parameter in numbers] + ["i64"] * self.uses_count,
            preamble=translation.preamble,
            kinds=kinds,
            fast_math=definition.fast_math or self._fast_math,
            tuning=definition.tuning,
            backend=definition.backend,
            reduce_axes=definition.reduce_axes,
            batch_invariant=definition.batch_invariant,
            out_of_range=definition.out_of_range,
        )
        for parameter, kind in zip(arrays, kernel.kinds, strict=True):
            if parameter.is_output and kind == "in":
                raise refusal(
                    ErrorCode.invalid_argument, f"the operation never assigns the output {parameter.name}"
                )
        return kernel

    def translation(self, are_arrays: Sequence[bool | None]) -> Translation:
        """That of any kernel for these sorts of argument, apart from the placeholders' types."""
        return self._translate(*self._sorted(are_arrays), self._any_types())

    def _sorted(self, are_arrays: Sequence[bool | None]) -> tuple[list[Parameter], list[Parameter]]:
        def having(sort: bool | None) -> list[Parameter]:
            return [p for p, own in zip(self._parameters, are_arrays, strict=True) if own is sort]

        return having(False), having(True) + having(None)

    def _translate(
        self, numbers: Sequence[Parameter], arrays: Sequence[Parameter], types: Mapping[str, str]
    ) -> Translation:
        operands = {parameter.name: f"s{k}" for k, parameter in enumerate(numbers)}
        operands |= {p.name: f"x{k}" if p.is_raw else f"*x{k}" for k, p in enumerate(arrays)}
        operands[COUNT] = f"s{len(numbers)}"
        placeholders = sorted(name for name in types if len(name) == 1 and name in self._words)
        names = [f"using {name} = {_core.cpp_name(types[name])};\n" for name in placeholders]
        names += [text for name, text in _CUPY_NAMES.items() if name in self._words]
        preamble = [Text("options", self._macros), Text("", "".join(names)), self._texts["preamble"]]
        return Translation(self._body(), preamble, operands, {p.name for p in arrays if p.is_output})

    def _body(self) -> list[Text]:
        """CuPy gives each thread one element, so what it puts around its loop runs once an element too."""
        before, operation, after = (self._texts[name] for name in ("loop_prep", "operation", "after_loop"))
        reduces = bool(self._definition.reduce_axes)  # A reduction has to stand at the top level.
        if "continue" in self._words and not reduces:
            opening, closing = "\ndo {\n", "\n;} while (false);"
        elif before.content or after.content:
            opening, closing = ("\n", "\n;") if reduces else ("\n{\n", "\n;}")
        else:
            return [operation]
        return [before, Text("", "\n;" * bool(before.content) + opening), operation, Text("", closing), after]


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


def _plain(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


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
