"""A Function's prepared ops and batches, which are its kernel's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from . import _core
from ._batches import Items
from ._errors import type_error, value_error
from ._frameworks import adapter_of, default_array
from ._function_base import FunctionBase
from ._kernel import Kernel
from ._planner import Arguments, Shape, arrays_among, is_new
from ._types import Stream


class _Call(NamedTuple):
    """A call with all its outputs."""

    kernel: Kernel
    arguments: Arguments
    arrays: list[Any]
    numbers: list[Any]


def _completed(function: FunctionBase, arguments: Arguments, shape: Shape, stream: Stream) -> _Call:
    planner, given = function._planner, arrays_among(arguments)
    plan = planner.plan(arguments, planner.layouts(arguments), shape)
    like = given[plan.like] if given else default_array(function._definition.backend)
    whole = planner.with_outputs(arguments, plan.outcome, like, stream)
    numbers = [own for own in whole[: function.nin] if adapter_of(type(own)).is_number]
    return _Call(plan.kernel, whole, [whole[k] for k in planner.operands(arguments)], numbers)


def run_batch(function: FunctionBase, items: Items, stream: Stream) -> list[Arguments]:
    """Each item's outputs. Autograd gets a call for each, since a batch has no backward."""
    items = [*items] if isinstance(items, Iterable) else [items]
    if not all(isinstance(item, list | tuple) for item in items):
        raise type_error("the items must be a list with a list of arguments for each call")
    bound = [function._bind(tuple(item))[1] for item in items]
    if _core.is_followed(tuple(given for arguments in bound for given in arrays_among(arguments))):
        return [function._run(arguments, None, stream) for arguments in bound]
    calls = [_completed(function, arguments, None, stream) for arguments in bound]
    alike: dict[Kernel, list[_Call]] = {}
    for call in calls:
        alike.setdefault(call.kernel, []).append(call)
    for kernel, own in alike.items():
        kernel.batch([call.arrays for call in own], scalars=[call.numbers for call in own], stream=stream)
    return [call.arguments[function.nin :] for call in calls]


class PreparedFunction:
    """A function compiled for one set of arrays, which it keeps alive until it is closed."""

    def __init__(
        self,
        function: FunctionBase,
        arguments: Arguments,
        shape: Shape,
        dynamic: Mapping[int, int] | None,
        returned: Callable[[Arguments], Any],
    ) -> None:
        """For the package's own use: see Function.prepare."""
        self._function, self._shape, self._returned = function, shape, returned
        call = _completed(function, arguments, shape, None)
        self._arguments, self._numbers = call.arguments, call.numbers
        self._operands = function._planner.operands(arguments)
        whole = function._planner.completed(arguments)
        self._cleared = [
            k
            for k, kind in zip(self._operands, call.kernel.kinds, strict=True)
            if k >= function.nin and is_new(whole[k]) and kind != "out"
        ]
        self._op = call.kernel.prepare(*call.arrays, dynamic=dynamic)

    def run(self, /, *arguments: Any, stream: Stream = None, **named: Any) -> Any:
        """Runs on the present values of its own arguments, or on others of the same sorts. It returns its
        own outputs, unless it is given some."""
        self._op._own()
        function, whole, arrays, numbers = self._function, self._arguments, [], self._numbers
        if arguments or named:
            given = function._planner.completed(function._bind(arguments, shape=self._shape, **named)[1])
            whole = tuple(
                own if k >= function.nin and is_new(new) else new
                for k, (own, new) in enumerate(zip(whole, given, strict=True))
            )
            arrays = [whole[k] for k in self._operands]
            numbers = [own for k, own in enumerate(whole) if k not in self._operands]
            if len(arrays_among(whole)) != len(arrays):
                raise value_error("an op takes arrays and numbers in the places that it was prepared with")
        for position in self._cleared:
            if whole[position] is self._arguments[position]:
                _core.clear(whole[position], stream)
        self._op.run(*arrays, scalars=numbers, stream=stream)
        return self._returned(whole[function.nin :])

    def close(self) -> None:
        """Lets go of the arrays."""
        self._op.close()
        self._arguments = ()

    def __enter__(self) -> PreparedFunction:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
