"""The backward that the library derives from a Function's text, as more functions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from . import _core
from ._function_base import FunctionBase
from ._function_text import Definition
from ._kernel import Tuning
from ._parameters import Outcome, Parameter
from ._planner import Arguments

# A stage's parameters: role, number, name, type, and whether it is an output and is raw.
_Listed = Sequence[tuple[str, int, str, str, bool, bool]]


class Pattern(NamedTuple):
    """All that a derivation depends on, beside the kernel. Sets of axes and of its operands are masks."""

    dtypes: tuple[str, ...]
    rank: int
    long_axes: int
    empty_axes: int
    operand_axes: tuple[int, ...]
    given: int
    wanted: int
    saves: bool = False


class Stage(NamedTuple):
    """Its arrays are numbered: the forward's parameters, then their gradients, and then all others."""

    function: FunctionBase
    sources: list[int]
    targets: list[int]
    shapes: Arguments = ()
    """For each output, its shape if that is not the call's."""


class Derivation:
    """The backward passes of calls with one set of types and shapes."""

    def __init__(self, function: FunctionBase, arguments: Arguments, outcome: Outcome) -> None:
        planner = function._planner
        self._outcome, self._count = outcome, function.nargs
        self._kernel = planner._kernel_for(arguments, outcome.types)
        self._operands = planner.operands(arguments)
        self._scalars = [k for k in range(function.nin) if k not in self._operands]
        arrays = [outcome.arrays[k] for k in self._operands]
        self._pattern = Pattern(
            dtypes=tuple(array.dtype for array in arrays),
            rank=len(outcome.shape),
            long_axes=_mask(extent != 1 for extent in outcome.shape),
            empty_axes=_mask(extent == 0 for extent in outcome.shape),
            operand_axes=tuple(
                0 if function.params[k].is_raw else _mask(extent != 1 for extent in array.aligned)
                for k, array in zip(self._operands, arrays, strict=True)
            ),
            given=0,
            wanted=0,
        )

    def stages(
        self, function: FunctionBase, given: Sequence[bool], wanted: Sequence[bool], saves: bool = False
    ) -> list[Stage]:
        """For the outputs that have a gradient, and the inputs that need one.

        With `saves` there are none, or else the first is a forward that also returns its `targets`.
        """
        flags = [*wanted, *given]
        pattern = self._pattern._replace(
            given=_mask(k >= function.nin and flags[k] for k in self._operands),
            wanted=_mask(k < function.nin and flags[k] for k in self._operands),
            saves=saves,
        )
        known = function._planner.related
        if (key := (self._kernel, pattern)) not in known:
            function._planner.text.check_includes()
            known[key] = [
                (self._forward if saves and k == 0 else self._stage)(function, *own)
                for k, own in enumerate(_core.derive(self._kernel._definition, pattern))
            ]
        forward: list[Stage] = known[key][:saves]
        return forward + [stage._replace(shapes=self._shapes(stage)) for stage in known[key][saves:]]

    def shape_of(self, array: int) -> tuple[int, ...]:
        is_temporary = array >= 2 * self._count
        return self._outcome.shape if is_temporary else self._outcome.arrays[array % self._count].aligned

    def _shapes(self, stage: Stage) -> Arguments:
        pairs = zip(stage.targets, stage.function.out_params, strict=True)
        return tuple(self.shape_of(array) if p.is_raw or p.is_reduced else None for array, p in pairs)

    def _printed(self, function: FunctionBase, text: str) -> Definition:
        """For a text that the library has printed, which needs nothing around it."""
        return function._definition._replace(
            operation=text,
            preamble="",
            loop_prep="",
            after_loop="",
            options=(),
            no_return=False,
            fast_math=self._kernel._definition.fast_math,
        )

    def _forward(self, function: FunctionBase, text: str, listed: _Listed) -> Stage:
        saved = [Parameter(name, dtype, True, False, True, True) for _, _, name, dtype, _, _ in listed]
        outputs = ", ".join(map(str, [*function.out_params, *saved]))
        definition = self._printed(function, text)._replace(out_params=outputs)
        return Stage(function._of(definition), [], [2 * self._count + number for _, number, *_ in listed])

    def _stage(self, function: FunctionBase, text: str, listed: _Listed) -> Stage:
        pairs = []
        for role, number, name, dtype, is_output, is_raw in listed:
            if role in ("temporary", "saved"):
                array = 2 * self._count + number
            elif role == "scalar":
                array = self._scalars[number]
            else:
                array = self._operands[number] + self._count * (role == "gradient")
            is_summed = (
                is_output
                and not is_raw
                and role == "gradient"
                and self._pattern.operand_axes[number] != self._pattern.long_axes
            )
            pairs.append((array, Parameter(name, dtype, is_output, is_raw, is_summed, False)))
        # With the forward's own inputs first, new gradients follow their order of axes.
        pairs.sort(key=lambda pair: pair[0])
        inputs, outputs = ([pair for pair in pairs if pair[1].is_output == own] for own in (False, True))
        definition = self._printed(function, text)._replace(
            in_params=", ".join(str(parameter) for _, parameter in inputs),
            out_params=", ".join(str(parameter) for _, parameter in outputs),
            name=f"{function.name}_backward",
            reduce_axes=(),
            keepdims=True,
            tuning=Tuning(),
        )
        return Stage(
            function._of(definition), [array for array, _ in inputs], [array for array, _ in outputs]
        )


def _mask(flags: Iterable[Any]) -> int:
    return sum(1 << k for k, flag in enumerate(flags) if flag)
