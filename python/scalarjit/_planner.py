"""All that a Function decides from the types and layouts of its arguments."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _core
from ._adapter import Adapter, Maker, stream_handle
from ._errors import type_error, value_error
from ._frameworks import Number, adapter_of
from ._function_text import Definition, FunctionText
from ._kernel import Kernel, extents_of
from ._parameters import Argument, Outcome, parse_parameters, work_out
from ._types import Layout, Stream

Arguments = tuple[Any, ...]
Shape = Sequence[int] | None


class Plan(NamedTuple):
    """What src/function.cpp remembers for each set of types and layouts."""

    kernel: Kernel
    like: int
    """The array whose framework allocates the results."""
    results: list[tuple[Layout, Maker | None]]
    outcome: Outcome
    tapes: dict[tuple[bool, ...], Any]
    """For each set of inputs that need gradients, what autograd keeps of a call."""


def is_new(output: Any) -> bool:
    """In an output's place, None and a shape ask for a new array."""
    return output is None or type(output) is tuple


def arrays_among(arguments: Arguments) -> list[Any]:
    return [given for given in arguments if not is_new(given) and not adapter_of(type(given)).is_number]


class Planner:
    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self.inputs = parse_parameters(definition.in_params, is_output=False)
        self.outputs = parse_parameters(definition.out_params, is_output=True)
        self.parameters = self.inputs + self.outputs
        names = [parameter.name for parameter in self.parameters]
        for name in names:
            if names.count(name) > 1:
                raise value_error(f"two parameters are named {name}; to update an array, make it an output")
        self.text = FunctionText(definition, self.parameters)
        self._kernels: dict[object, Kernel] = {}
        self.related: dict[object, Any] = {}
        """The other functions that its backward passes have needed."""

    def completed(self, arguments: Arguments) -> Arguments:
        """With None for the outputs that are left out."""
        if len(arguments) not in (len(self.inputs), len(self.parameters)):
            inputs, outputs = (", ".join(p.name for p in part) for part in (self.inputs, self.outputs))
            raise type_error(
                f"{self._definition.name} takes the inputs ({inputs}), and then none or all of the outputs "
                f"({outputs}), but the call has {len(arguments)} argument(s)",
            )
        return arguments + (None,) * (len(self.parameters) - len(arguments))

    def work_out(self, arguments: Arguments, layouts: Sequence[Any], shape: Shape) -> Outcome:
        """`layouts` has the type, shape and strides of each array among the arguments."""
        remaining = iter(layouts)

        def describe(given: Any) -> Argument:
            adapter = adapter_of(type(given))
            return Argument(adapter.dtype) if isinstance(adapter, Number) else Argument(*next(remaining))

        whole, arrays = self.completed(arguments), arrays_among(arguments)
        described = [None if is_new(given) else describe(given) for given in whole]
        definition = self._definition
        return work_out(
            *(self.parameters, described, self.operands(arguments)),
            *(shape, definition.reduce_axes, definition.keepdims),
            lambda types: self._kernel_for(arguments, types)._definition if self.text.names_axes else None,
            {
                k: extents_of(own, f"the shape of {self.parameters[k].name}")
                for k, own in enumerate(whole)
                if type(own) is tuple
            },
            adapter_of(type(arrays[0])) if arrays else Adapter(),
        )

    def plan(self, arguments: Arguments, layouts: Sequence[Any], shape: Shape) -> Plan:
        outcome = self.work_out(arguments, layouts, shape)
        kernel = self._kernel_for(arguments, outcome.types)
        kernel = kernel if shape is None else kernel.with_shape(shape)

        arrays = arrays_among(arguments)
        adapters = [adapter_of(type(array)) for array in arrays]
        like = next((k for k, array in enumerate(arrays) if adapters[k].can_allocate(array)), 0)
        is_one_framework = len(set(map(type, adapters))) == 1
        results = [
            (layout, adapters[like].maker(arrays[like], layout) if is_one_framework else None)
            for layout in outcome.results
        ]
        return Plan(kernel, like, results, outcome, {})

    def with_results(self, arguments: Arguments, shape: Shape, like: Any, stream: Stream) -> Arguments:
        """The arguments with all outputs, of which the new ones are of the same kind as `like`."""
        return self.with_outputs(
            arguments, self.work_out(arguments, self.layouts(arguments), shape), like, stream
        )

    def with_outputs(self, arguments: Arguments, outcome: Outcome, like: Any, stream: Stream) -> Arguments:
        """The same, for a call that is worked out already."""
        kinds = self._kernel_for(arguments, outcome.types).kinds
        adapter, handle = adapter_of(type(like)), None if stream is None else stream_handle(stream)
        results = [adapter.empty(like, layout, None, handle) for layout in outcome.results]
        for result, kind in zip(results, kinds[len(kinds) - len(results) :], strict=False):
            if kind != "out":
                _core.clear(result, stream)
        return tuple(results.pop(0) if is_new(given) else given for given in self.completed(arguments))

    def layouts(self, arguments: Arguments) -> list[Any]:
        """The type, shape and strides of each array among the arguments."""
        whole = self.completed(arguments)
        given = [k for k in self.operands(arguments) if not is_new(whole[k]) or k < len(self.inputs)]
        return [_core.describe(whole[k], self.parameters[k].name, k) for k in given]

    def operands(self, arguments: Arguments) -> list[int]:
        """The positions of the kernel's operands: the given arrays, and then the other outputs."""
        whole, inputs = self.completed(arguments), len(self.inputs)
        arrays = [k for k, given in enumerate(whole) if k >= inputs or not adapter_of(type(given)).is_number]
        return sorted(arrays, key=lambda k: k >= inputs and is_new(whole[k]))

    def used_after_reductions(self, arguments: Arguments, outcome: Outcome) -> set[str]:
        """The arrays that the operation still uses once it has all its reductions."""
        used = _core.used_after_reductions(self._kernel_for(arguments, outcome.types)._definition)
        return {self.parameters[k].name for bit, k in enumerate(self.operands(arguments)) if used >> bit & 1}

    def _kernel_for(self, arguments: Arguments, types: dict[str, str]) -> Kernel:
        arrays = self.operands(arguments)
        key = (*arrays, *sorted(types.items()))
        if key not in self._kernels:
            numbers = [k for k in range(len(self.inputs)) if k not in arrays]
            self._kernels[key] = self.text.kernel(numbers, arrays, types)
        return self._kernels[key]
