"""The part of a Function that PyTorch's operators are built on."""

from __future__ import annotations

import json
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from . import _core
from ._errors import Error, value_error
from ._frameworks import adapter_of, default_array
from ._function_text import Definition, count_among_parameters
from ._gradients import wire
from ._kernel import Axes
from ._planner import Arguments, Planner, Shape, arrays_among
from ._types import Stream

T = TypeVar("T")
F = TypeVar("F", bound="FunctionBase")


class FunctionBase:
    @classmethod
    def _of(cls: type[F], definition: Definition) -> F:
        function = cls.__new__(cls)
        function._define(definition)
        return function

    def _define(self, definition: Definition) -> None:
        if not (
            isinstance(definition.name, str) and definition.name.isidentifier() and definition.name.isascii()
        ):
            raise value_error(f"the name {definition.name!r} must be an identifier")
        self._definition = definition
        self._planner = Planner(definition)
        self.in_params, self.out_params = self._planner.inputs, self._planner.outputs
        self.params = self._planner.parameters
        self.nin, self.nout, self.nargs = len(self.in_params), len(self.out_params), len(self.params)
        self.name = self.__name__ = definition.name
        self.operation, self.preamble = definition.operation, definition.preamble
        self.no_return, self.return_tuple = definition.no_return, definition.return_tuple
        self.reduce_dims = definition.reduce_dims
        self._backward: FunctionBase | None = (
            None if definition.backward is None else self._of(definition.backward)
        )
        self._wiring = None if self._backward is None else wire(self.params, self._backward.params)
        self._returns_one = self.nout == 1 and not (self.no_return or self.return_tuple)
        self._adjusts_inputs = any(p.is_reduced or p.default is not None for p in self.in_params)
        self._is_direct = self._returns_one and not self._adjusts_inputs
        self._variants: dict[object, FunctionBase] = {}
        self._key: str = json.dumps(
            [definition, self._planner.text.included, self._backward and self._backward._key]
        )
        self._core = _core.Function([p.name for p in self.params], self.nin, self._planner.plan)
        # Equal functions have one operator, so they share the kernels behind it.
        with _lock:
            first = _by_key.setdefault(self._key, self)
        self._first = None if first is self else first
        self._planner, self._core, self._variants = first._planner, first._core, first._variants

    def _run(self, arguments: Arguments, shape: Shape = None, stream: Stream = None) -> Arguments:
        """The outputs, by way of an operator wherever PyTorch has to see the call."""
        raise NotImplementedError

    def _bind(self, arguments: Arguments, /, **options: Any) -> tuple[FunctionBase, Arguments, Shape, Stream]:
        """The function that a call is for, its arguments by position, its stated shape and its stream."""
        raise NotImplementedError

    def _add_variant(self, axes: Axes, keepdims: bool) -> None:
        if (axes, keepdims) not in self._variants:
            self._variants[axes, keepdims] = self._of(self._definition.over(axes)._replace(keepdims=keepdims))

    def _inspect(self, show: Callable[..., T], arch: str | None, arguments: Arguments, shape: Shape) -> T:
        given = arrays_among(arguments)
        plan = self._planner.plan(arguments, self._planner.layouts(arguments), shape)
        like = given[plan.like] if given else default_array(self._definition.backend)
        results = [adapter_of(type(like)).empty(like, layout, None, None) for layout, _ in plan.results]
        try:
            return show(plan.kernel, *given, *results, arch=arch)
        except Error as raised:
            count_among_parameters(raised, self._planner.operands(arguments))
            raise

    def _run_unseen(self, arguments: Arguments, shape: Shape, stream: Stream = None) -> Arguments:
        """The outputs, without telling PyTorch."""
        if not arrays_among(arguments):
            return self._run(
                self._planner.with_results(arguments, shape, default_array(self._definition.backend), stream),
                shape,
                stream,
            )
        outputs: Arguments = self._core.call(arguments, shape, stream, True)
        return outputs


def reduced_axes(rank: int, axes: Sequence[int] | str) -> list[int]:
    """Rising, and counted from the start. The call itself refuses any that it lacks."""
    if isinstance(axes, str):
        return [*range(rank)]
    # torch.compile may make the axes symbolic, and then gets `in` wrong.
    return [k for k in range(rank) if any(axis == k or axis == k - rank for axis in axes)]


# The first of each set of equal functions, which the others keep alive.
_by_key: weakref.WeakValueDictionary[str, FunctionBase] = weakref.WeakValueDictionary()
_lock = threading.RLock()


def function_with_key(key: str) -> FunctionBase:
    return _by_key[key]
