"""What autograd keeps of a Function's call beside values, and the backward pass that is derived for it."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import torch

from ._derived import Derivation, Stage
from ._errors import Error
from ._function_base import FunctionBase, reduced_axes
from ._parameters import Outcome
from ._planner import Arguments
from ._types import LONG_NAMES, has_gradients

# Saving a value for each group costs the host some microseconds, and memory unless the groups are large.
LEAST_SAVING_ELEMENTS, LEAST_SAVING_MEMBERS = 1 << 20, 32


class Tape:
    """It serves all calls of one set of types and shapes. It must not hold the function, which holds it."""

    def __init__(
        self, function: FunctionBase, outcome: Outcome, needs: Sequence[bool], used: Collection[int]
    ) -> None:
        """`needs` says which inputs need a gradient, and `used` which parameters' values that takes."""
        self.outcome, self.needs = outcome, needs
        self.tensors = [position for position in used if position in outcome.arrays]
        self.numbers = [position for position in used if position not in outcome.arrays]
        self.detached = [
            position for position, parameter in enumerate(function.params) if parameter.is_detached
        ]
        self.forward: FunctionBase | None = None
        """If set, it runs in the function's place, and has more outputs."""
        self.saved: list[int] = []
        """The numbers of those among the values."""

    def let_forward_save(self, function: FunctionBase) -> None:
        """Sets `forward`, if the backward pass would gain by that."""

    def run(
        self, function: FunctionBase, values: dict[int, Any], incoming: Sequence[Any], device: Any
    ) -> list[Any]:
        """The inputs' gradients from the outputs', of which some may be None."""
        raise NotImplementedError

    def zeros(self, position: int, device: Any) -> Any:
        dtype, shape, _ = self.outcome.arrays[position]
        return torch.zeros((), dtype=torch_type(dtype), device=device).expand(shape)

    def aligned(self, position: int, tensor: Any) -> Any:
        """Gives a reduced output or its gradient the axes that it lacks, so that it broadcasts."""
        _, shape, aligned = self.outcome.arrays[position]
        return tensor if len(shape) == len(aligned) else tensor.reshape(aligned)


class DerivedTape(Tape):
    def __init__(
        self, function: FunctionBase, arguments: Arguments, outcome: Outcome, needs: Sequence[bool]
    ) -> None:
        self._derivation = Derivation(function, arguments, outcome)
        self._are_differentiable = [
            has_gradients(outcome.arrays[position].dtype) and not parameter.is_detached
            for position, parameter in enumerate(function.out_params, function.nin)
        ]
        used: Collection[int] = range(function.nin)
        try:
            stages = self._derivation.stages(function, self._are_differentiable, needs)
            used = {array for stage in stages for array in stage.sources if array < function.nargs}
            self._stages = {tuple(self._are_differentiable): stages}
        except Error:  # It matters only if a backward pass gets here, and then perhaps not for its outputs.
            self._stages = {}
        self._stages_after_saving: dict[tuple[bool, ...], list[Stage]] = {}
        super().__init__(function, outcome, needs, used)

    def let_forward_save(self, function: FunctionBase) -> None:
        shape = self.outcome.shape
        axes = reduced_axes(len(shape), function._definition.reduce_axes)
        members = math.prod(shape[axis] for axis in axes)
        if (
            not (self._stages and axes)
            or math.prod(shape) < LEAST_SAVING_ELEMENTS
            or members < LEAST_SAVING_MEMBERS
        ):
            return
        if stages := self._derivation.stages(function, self._are_differentiable, self.needs, saves=True):
            self.forward, self.saved = stages[0].function, stages[0].targets
            self._stages_after_saving[tuple(self._are_differentiable)] = stages[1:]
            self._group_shape = [1 if axis in axes else extent for axis, extent in enumerate(shape)]

    def run(
        self, function: FunctionBase, values: dict[int, Any], incoming: Sequence[Any], device: Any
    ) -> list[Any]:
        given = tuple(
            [may and own is not None for may, own in zip(self._are_differentiable, incoming, strict=True)]
        )
        if given not in self._stages:
            self._stages[given] = self._derivation.stages(function, given, self.needs)
        first = function.nargs  # The number of the first gradient.
        for position, gradient in enumerate(incoming, function.nin):
            if gradient is not None:
                values[first + position] = self.aligned(position, gradient)
        stages = self._stages[given]
        if given in self._stages_after_saving and not torch.is_grad_enabled():
            stages = self._stages_after_saving[given]
            values |= {array: values[array].view(self._group_shape) for array in self.saved}
        for stage, sources, targets, shapes in stages:
            outputs = stage._run((*map(values.__getitem__, sources), *shapes), self.outcome.shape)
            values.update(zip(targets, outputs, strict=True))
        return [
            self._finished(function, position, values.get(first + position), device) if is_needed else None
            for position, is_needed in enumerate(self.needs)
        ]

    def _finished(self, function: FunctionBase, position: int, gradient: Any, device: Any) -> Any:
        dtype, shape, aligned = self.outcome.arrays[position]
        if gradient is None:
            return self.zeros(position, device)
        if function.params[position].is_raw:
            return gradient.to(torch_type(dtype))
        return gradient if len(shape) == len(aligned) else gradient.view(shape)


def torch_type(dtype: str) -> Any:
    return getattr(torch, LONG_NAMES[dtype])
