"""The backward pass of a Function's operator: what it saves and refuses, and how it sums gradients."""

from collections.abc import Sequence
from typing import Any

import torch

from . import _core
from ._copy_gradients import summed_to
from ._errors import Error, ErrorCode, error
from ._function_base import FunctionBase
from ._parameters import Outcome, Parameter
from ._planner import Arguments
from ._types import LONG_NAMES, NARROW_FLOATS, dtype_name


class BackwardPass:
    def __init__(self, function: FunctionBase) -> None:
        self._function = function
        self._widened: dict[tuple[str, ...], FunctionBase] = {}
        self._late_inputs: set[str] | None = None

    def save(self, ctx: Any, inputs: Arguments, outputs: Arguments, outcome: Outcome) -> None:
        function, values = self._function, inputs + outputs
        ctx.mark_non_differentiable(
            *(y for p, y in zip(function.out_params, outputs, strict=True) if p.is_detached)
        )
        ctx.set_materialize_grads(False)  # So that an output which nothing used can be told from one that is.
        if function._wiring is None:
            return
        kept = [
            None if source.is_gradient else values[source.parameter] for source in function._wiring.sources
        ]
        ctx.save_for_backward(*(value if isinstance(value, torch.Tensor) else None for value in kept))
        ctx.numbers = [None if isinstance(value, torch.Tensor) else value for value in kept]
        ctx.shape, ctx.device = outcome.shape, outputs[0].device
        ctx.values = [(own.shape, own.dtype) if isinstance(own, torch.Tensor) else None for own in values]
        if self._late_inputs is None:
            has_groups = any(parameter.is_reduced for parameter in function.out_params)
            self._late_inputs = (
                function._planner.used_after_reductions(inputs, outcome) if has_groups else set()
            )

    def run(self, ctx: Any, *incoming: Any) -> Arguments:
        function = self._function
        self._check_nothing_is_dropped(ctx, incoming)
        backward, wiring = function.backward, function._wiring
        assert backward is not None and wiring is not None
        for parameter, target in zip(backward.out_params, wiring.targets, strict=True):
            if ctx.needs_input_grad[target]:
                self._check_sort(ctx, incoming, parameter, target)

        arguments = []
        for source, value, number in zip(wiring.sources, ctx.saved_tensors, ctx.numbers, strict=True):
            if source.is_gradient and (value := incoming[source.parameter - function.nin]) is None:
                shape, dtype = ctx.values[source.parameter]
                value = torch.zeros((), dtype=dtype, device=ctx.device).expand(shape)
            parameter = function.params[source.parameter]
            arguments.append(
                number if value is None else _with_all_axes(value, function, parameter, ctx.shape)
            )
        backward, given = self._with_wide_sums(ctx, backward, wiring.targets, arguments)

        gradients: list[Any] = [None] * len(ctx.needs_input_grad)
        outputs = backward._run((*arguments, *given), ctx.shape)
        for parameter, target, output in zip(backward.out_params, wiring.targets, outputs, strict=True):
            if ctx.needs_input_grad[target]:
                whole = _with_all_axes(output, backward, parameter, ctx.shape)
                gradients[target] = summed_to(whole, *ctx.values[target])
        return tuple(gradients)

    def _with_wide_sums(
        self, ctx: Any, backward: FunctionBase, targets: Sequence[int], inputs: Sequence[Any]
    ) -> tuple[FunctionBase, list[Any]]:
        """The backward with float32 for each narrow gradient that is summed, and the outputs to give it."""
        types = {
            parameter.type: _short_name(value.dtype)
            for parameter, value in zip(backward.in_params, inputs, strict=True)
            if isinstance(value, torch.Tensor)
        }
        names, given = [], []
        for parameter, target in zip(backward.out_params, targets, strict=True):
            shape, dtype = ctx.values[target] or ((), torch.float32)
            own = (
                types.get(parameter.type, _short_name(dtype)) if parameter.is_placeholder else parameter.type
            )
            is_summed = parameter.is_raw or (
                ctx.needs_input_grad[target] and _repeated_axes(shape, ctx.shape)
            )
            if own in NARROW_FLOATS and is_summed:
                own = "f32"
                # A placeholder that no input sets follows the array that it is given.
                if parameter.type in types or not (parameter.is_placeholder and parameter.is_raw):
                    names.append(parameter.name)
            zeros = None
            if parameter.is_raw:
                zeros = torch.zeros(shape, dtype=getattr(torch, LONG_NAMES[own]), device=ctx.device)
            given.append(zeros)
        key = tuple(names)
        if key and key not in self._widened:
            self._widened[key] = _widened(backward, key)
        return self._widened.get(key, backward), given

    def _check_nothing_is_dropped(self, ctx: Any, incoming: Sequence[Any]) -> None:
        function, wiring = self._function, self._function._wiring
        for position, parameter in enumerate(function.in_params):
            if ctx.needs_input_grad[position] and (wiring is None or position not in wiring.targets):
                lacking = (
                    "has no backward" if wiring is None else f"has no grad_{parameter.name} in its backward"
                )
                raise _refusal(
                    f"{parameter.name} requires a gradient, but the function {function.name} {lacking}; give "
                    "it one, or detach the input"
                )
        assert wiring is not None
        for position, gradient in enumerate(incoming, function.nin):
            if gradient is not None and (position, True) not in wiring.sources:
                name = function.params[position].name
                raise _refusal(
                    f"the output {name} has a gradient, but the backward of {function.name} takes no "
                    f"grad_{name}; give it one, or mark {name} as detached"
                )

    def _check_sort(self, ctx: Any, incoming: Sequence[Any], gradient: Parameter, target: int) -> None:
        """Refuses a gradient that would be counted for each element of a group, or for too few."""
        function, rank = self._function, len(ctx.shape)
        name, repeated = function.params[target].name, _repeated_axes(ctx.values[target][0], ctx.shape)
        if gradient.is_reduced:
            assert function.backward is not None
            for axis in _reduced_axes(rank, function.backward._definition.reduce_axes):
                if axis not in repeated and ctx.shape[axis] != 1:
                    raise _refusal(
                        f"{name} varies along the reduced axis {axis}, so {gradient.name} cannot be reduced"
                    )
            return
        if gradient.is_raw or name not in (self._late_inputs or ()):
            return
        groups = [
            p.name
            for p, g in zip(function.out_params, incoming, strict=True)
            if p.is_reduced and g is not None
        ]
        if groups and repeated & {*_reduced_axes(rank, function._definition.reduce_axes)}:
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


def _reduced_axes(rank: int, axes: Sequence[int] | str) -> list[int]:
    """Rising, and counted from the start. The call itself refuses any that it lacks."""
    return [k for k in range(rank) if isinstance(axes, str) or k in axes or k - rank in axes]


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
    if function.backward is not None and function._wiring is not None:
        inputs = listed(
            function.backward.in_params, [are_wide[own.parameter] for own in function._wiring.sources]
        )
        definition = definition._replace(backward=function.backward._definition._replace(in_params=inputs))
    return function._of(definition)


def _with_all_axes(tensor: Any, function: FunctionBase, parameter: Parameter, shape: Any) -> Any:
    """Gives a reduced output the axes that it lacks, so that it broadcasts."""
    if parameter.is_reduced and not function._definition.keepdims:
        for axis in _reduced_axes(len(shape), function._definition.reduce_axes):
            tensor = tensor.unsqueeze(axis)
    return tensor
