"""What `function.backward` is for a Function that was given none: a way to look at the derived one."""

from collections.abc import Callable, Iterator
from typing import Any

from ._derived import Derivation
from ._frameworks import adapter_of
from ._function_base import FunctionBase
from ._kernel import Kernel
from ._planner import Arguments, arrays_among
from ._types import dense_layout, has_gradients


class DerivedBackward:
    """Each method takes the arguments of a forward call.

    It shows the gradients of the tensors that require one, or if none does, of all the arrays of floats.
    """

    def __init__(self, function: FunctionBase) -> None:
        self._function = function

    def operation(self, *arguments: Any, **options: Any) -> str:
        """The backward as text, with a comment that lists its parameters."""
        return "\n\n".join(
            f"// ({own._definition.in_params}) -> {own._definition.out_params}\n{own.operation}"
            for own, _, _ in self._calls(arguments, options)
        )

    def source(self, *arguments: Any, arch: str | None = None, **options: Any) -> str:
        """The source of its kernels."""
        return self._inspect(Kernel.source, arch, arguments, options)

    def ir(self, *arguments: Any, arch: str | None = None, **options: Any) -> str:
        """Its text as the library understands it."""
        return self._inspect(Kernel.ir, arch, arguments, options)

    def explain(self, *arguments: Any, arch: str | None = None, **options: Any) -> str:
        """The plans behind source(), and why they were chosen."""
        return self._inspect(Kernel.explain, arch, arguments, options)

    def _inspect(
        self, show: Callable[..., str], arch: str | None, arguments: Arguments, options: dict[str, Any]
    ) -> str:
        return "\n\n".join(own._inspect(show, arch, *call) for own, *call in self._calls(arguments, options))

    def _calls(self, given: Arguments, options: dict[str, Any]) -> Iterator[tuple[FunctionBase, Any, Any]]:
        function, whole, shape, _ = self._function._bind(given, **options)
        planner = function._planner
        arguments = whole[: function.nin] + tuple(
            own if type(own) is tuple else None for own in whole[function.nin :]
        )
        outcome = planner.work_out(arguments, planner.layouts(arguments), shape)
        are_floats = [
            k in outcome.arrays and has_gradients(outcome.arrays[k].dtype) for k in range(function.nargs)
        ]
        wanted = [getattr(own, "requires_grad", False) for own in arguments[: function.nin]]
        derivation = Derivation(function, arguments, outcome)
        outputs = [
            are_floats[k] and not function.params[k].is_detached for k in range(function.nin, function.nargs)
        ]
        for stage in derivation.stages(
            function, outputs, wanted if any(wanted) else are_floats[: function.nin]
        ):
            like = arrays_among(arguments)[0]
            inputs = []
            for array, parameter in zip(stage.sources, stage.function.in_params, strict=True):
                if array < function.nargs:
                    inputs.append(arguments[array])
                else:
                    extents = derivation.shape_of(array)
                    layout = dense_layout(parameter.type, extents, range(len(extents)))
                    inputs.append(adapter_of(type(like)).empty(like, layout, None, None))
            yield stage.function, (*inputs, *stage.shapes), outcome.shape
