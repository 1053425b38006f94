"""The backward pass of a Function that was given one: what it refuses, and how it sums gradients."""

from collections.abc import Sequence
from typing import Any

import torch

from . import _core
from ._copy_gradients import summed_to
from ._errors import Error, ErrorCode, error
from ._function_base import FunctionBase, reduced_axes
from ._parameters import Outcome, Parameter
from ._planner import Arguments
from ._tape import Tape, torch_type
from ._types import NARROW_FLOATS, dtype_name


class GivenTape(Tape):
    def __init__(
        self, function: FunctionBase, arguments: Arguments, outcome: Outcome, needs: Sequence[bool]
    ) -> None:
        assert function._wiring is not None
        sources = function._wiring.sources
        super().__init__(function, outcome, needs, {own.parameter for own in sources if not own.is_gradient})
        has_groups = any(parameter.is_reduced for parameter in function.out_params)
        self._late_inputs = (
            function._planner.used_after_reductions(arguments, outcome) if has_groups else set()
        )

    def run(
        self, function: FunctionBase, values: dict[int, Any], incoming: Sequence[Any], device: Any
    ) -> list[Any]:
        self._check_nothing_is_dropped(function, incoming)
        backward, wiring, arrays = function._backward, function._wiring, self.outcome.arrays
        assert backward is not None and wiring is not None
        for parameter, target in zip(backward.out_params, wiring.targets, strict=True):
            if self.needs[target]:
                self._check_sort(function, incoming, parameter, target)

        arguments = []
        for position, is_gradient in wiring.sources:
            value = incoming[position - function.nin] if is_gradient else values[position]
            if value is None:
                value = self.zeros(position, device)
            arguments.append(self.aligned(position, value) if position >= function.nin else value)
        backward, given = self._with_wide_sums(function, backward, wiring.targets, arguments, device)

        gradients: list[Any] = [None] * function.nin
        outputs = backward._run((*arguments, *given), self.outcome.shape)
        for parameter, target, output in zip(backward.out_params, wiring.targets, outputs, strict=True):
            if self.needs[target]:
                whole = _with_all_axes(output, backward, parameter, self.outcome.shape)
                gradients[target] = summed_to(whole, arrays[target].shape, torch_type(arrays[target].dtype))
        return gradients

    def _with_wide_sums(
        self,
        function: FunctionBase,
        backward: FunctionBase,
        targets: Sequence[int],
        inputs: Sequence[Any],
        device: Any,
    ) -> tuple[FunctionBase, list[Any]]:
        """The backward with float32 for each narrow gradient that is summed, and the outputs to give it."""
        types = {
            parameter.type: _short_name(value.dtype)
            for parameter, value in zip(backward.in_params, inputs, strict=True)
            if isinstance(value, torch.Tensor)
        }
        names, given = [], []
        for parameter, target in zip(backward.out_params, targets, strict=True):
            dtype, shape, _ = self.outcome.arrays.get(target, ("f32", (), ()))
            own = types.get(parameter.type, dtype) if parameter.is_placeholder else parameter.type
            is_summed = parameter.is_raw or (self.needs[target] and _repeated_axes(shape, self.outcome.shape))
            if own in NARROW_FLOATS and is_summed:
                own = "f32"
                # A placeholder that no input sets follows the array that it is given.
                if parameter.type in types or not (parameter.is_placeholder and parameter.is_raw):
                    names.append(parameter.name)
            zeros = None
            if parameter.is_raw:
                zeros = torch.zeros(shape, dtype=torch_type(own), device=device)
            given.append(zeros)
        known, key = function._planner.related, tuple(names)
        if key and key not in known:
            known[key] = _widened(backward, key)
        return known.get(key, backward), given

    def _check_nothing_is_dropped(self, function: FunctionBase, incoming: Sequence[Any]) -> None:
        wiring = function._wiring
        assert wiring is not None
        for position, parameter in enumerate(function.in_params):
            if self.needs[position] and position not in wiring.targets:
                raise _refusal(
                    f"{parameter.name} requires a gradient, but the function {function.name} has no "
                    f"grad_{parameter.name} in its backward; give it one, or detach the input"
                )
        for position, gradient in enumerate(incoming, function.nin):
            if gradient is not None and (position, True) not in wiring.sources:
                name = function.params[position].name
                raise _refusal(
                    f"the output {name} has a gradient, but the backward of {function.name} takes no "
                    f"grad_{name}; give it one, or mark {name} as detached"
                )

    def _check_sort(
        self, function: FunctionBase, incoming: Sequence[Any], gradient: Parameter, target: int
    ) -> None:
        """Refuses a gradient that would be counted for each element of a group, or for too few."""
        rank = len(self.outcome.shape)
        name, repeated = (
            function.params[target].name,
            _repeated_axes(self.outcome.arrays[target].shape, self.outcome.shape),
        )
        if gradient.is_reduced:
            assert function._backward is not None
            for axis in reduced_axes(rank, function._backward._definition.reduce_axes):
                if axis not in repeated and self.outcome.shape[axis] != 1:
                    raise _refusal(
                        f"{name} varies along the reduced axis {axis}, so {gradient.name} cannot be reduced"
                    )
            return
        if gradient.is_raw or name not in self._late_inputs:
            return
        groups = [
            p.name
            for p, g in zip(function.out_params, incoming, strict=True)
            if p.is_reduced and g is not None
        ]
        if groups and repeated & {*reduced_axes(rank, function._definition.reduce_axes)}:
            raise _refusal(
                f"{name} has one value for a group and is used outside the reductions, so summing "
                f"{gradient.name} could count grad_{groups[0]} once for each element; give the backward "
                f"reduce_axes, mark {gradient.name} reduced, and assign it the group's whole gradient, as in "
                f"'{gradient.name} = reduce_mean(grad_{groups[0]})' for a bias"
            )


def _refusal(message: str) -> Error:
    return error(ErrorCode.unavailable, message)


def _short_name(dtype: Any) -> str:
    return _core.short_name(dtype_name(dtype))


def _repeated_axes(own: Sequence[int], shape: Sequence[int]) -> set[int]:
    """The axes of the call along which an input is broadcast."""
    padded = [1] * (len(shape) - len(own)) + [*own]
    return {axis for axis, extent in enumerate(shape) if padded[axis] == 1 and extent != 1}


def _widened(function: FunctionBase, names: Sequence[str]) -> FunctionBase:
    """The function with float32 for these outputs, also where its backward takes them or their gradients."""

    def listed(parameters: Sequence[Parameter], are_wide: Sequence[bool]) -> str:
        pairs = zip(parameters, are_wide, strict=True)
        return ", ".join(
            str(parameter._replace(type="f32") if is_wide else parameter) for parameter, is_wide in pairs
        )

    function._planner.text.check_includes()
    are_wide = [parameter.name in names for parameter in function.params]
    definition = function._definition._replace(
        out_params=listed(function.out_params, are_wide[function.nin :])
    )
    if function._backward is not None and function._wiring is not None:
        inputs = listed(
            function._backward.in_params, [are_wide[own.parameter] for own in function._wiring.sources]
        )
        definition = definition._replace(backward=function._backward._definition._replace(in_params=inputs))
    return function._of(definition)


def _with_all_axes(tensor: Any, function: FunctionBase, parameter: Parameter, shape: Any) -> Any:
    """Gives a reduced output the axes that it lacks, so that it broadcasts."""
    if parameter.is_reduced and not function._definition.keepdims:
        for axis in reduced_axes(len(shape), function._definition.reduce_axes):
            tensor = tensor.unsqueeze(axis)
    return tensor
