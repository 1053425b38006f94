"""The part of a Function that PyTorch's operators are built on."""

from __future__ import annotations

import json
import threading
import weakref
from typing import TypeVar

from . import _core
from ._errors import value_error
from ._frameworks import default_array
from ._function_text import Definition
from ._gradients import wire
from ._planner import Arguments, Planner, Shape, arrays_among
from ._types import Stream

F = TypeVar("F", bound="FunctionBase")


class FunctionBase:
    backward: FunctionBase | None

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
        self.backward = None if definition.backward is None else self._of(definition.backward)
        self._wiring = None if self.backward is None else wire(self.params, self.backward.params)
        self._returns_one = self.nout == 1 and not (self.no_return or self.return_tuple)
        self._key: str = json.dumps(
            [definition, self._planner.text.included, self.backward and self.backward._key]
        )
        self._core = _core.Function([p.name for p in self.params], self.nin, self._planner.plan)
        # Equal functions have one operator, so they share the kernels behind it.
        with _lock:
            first = _by_key.setdefault(self._key, self)
        self._first = None if first is self else first
        self._planner, self._core = first._planner, first._core

    def _run(self, arguments: Arguments, shape: Shape = None, stream: Stream = None) -> Arguments:
        """The outputs, by way of an operator wherever PyTorch has to see the call."""
        raise NotImplementedError

    def _run_unseen(self, arguments: Arguments, shape: Shape, stream: Stream = None) -> Arguments:
        """The outputs, without telling PyTorch."""
        if not arrays_among(arguments):
            return self._run(
                self._planner.with_results(arguments, shape, default_array(self._definition.backend), stream),
                shape,
                stream,
            )
        outputs = self._core.call(arguments, shape, stream, True)
        assert outputs is not None
        return outputs


# The first of each set of equal functions, which the others keep alive.
_by_key: weakref.WeakValueDictionary[str, FunctionBase] = weakref.WeakValueDictionary()
_lock = threading.RLock()


def function_with_key(key: str) -> FunctionBase:
    return _by_key[key]
