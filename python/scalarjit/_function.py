"""Functions: kernels with named parameters, which allocate their results."""

from __future__ import annotations

import json
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from . import _core
from ._errors import Error, type_error, value_error
from ._frameworks import adapter_of, default_array
from ._function_text import Definition
from ._gradients import wire
from ._kernel import AxesLike, Kernel, Tuning, axes_of, extents_of, tuning_of
from ._planner import Arguments, Planner, Shape, arrays_among
from ._torch_adapter import Torch
from ._types import Array, Backend, OutOfRange, Stream


class Function:
    """A scalar operation with named parameters, in the manner of CuPy's ElementwiseKernel.

    `function(*inputs)` returns new arrays of the inputs' framework, and `function(*inputs, *outputs)` fills
    and returns those given. An input may be a number. Any number of threads may call it.
    """

    __module__ = "scalarjit"

    def __init__(
        self,
        in_params: str,
        out_params: str,
        operation: str,
        name: str = "kernel",
        reduce_dims: bool = True,
        preamble: str = "",
        no_return: bool = False,
        return_tuple: bool = False,
        *,
        loop_prep: str = "",
        after_loop: str = "",
        options: Sequence[str] = (),
        reduce_axes: AxesLike = None,
        keepdims: bool = False,
        batch_invariant: bool = False,
        out_of_range: OutOfRange = "stop",
        fast_math: bool = False,
        tuning: Tuning | None = None,
        backend: Backend = "cuda",
        backward: Function | None = None,
    ) -> None:
        """Reads the parameters and compiles nothing.

        Args:
            in_params: Types and names, as in "T x, raw int32 table". A type of one letter is a placeholder.
            out_params: The same for the outputs. One marked `reduced` has a value for each group, and one
                marked `detached` has no gradient.
            name: What PyTorch calls the operator.
            reduce_dims: Has no effect, since axes always merge where they can.
            loop_prep: Statements that run before the operation, as `after_loop` do after it.
            options: NVRTC's options -D and --use_fast_math.
            keepdims: Gives a new reduced output extent 1 on the reduced axes, which it otherwise lacks.
            backward: The function that gives PyTorch the inputs' gradients.
        """
        if not isinstance(backward, Function | None):
            raise type_error(f"backward is a {type(backward).__name__}, but must be a Function")
        if isinstance(options, str):
            raise type_error('options is a list, as in options=["-DN=4"]')
        definition = Definition(
            *(in_params, out_params, operation, name, reduce_dims, preamble, no_return, return_tuple),
            loop_prep=loop_prep,
            after_loop=after_loop,
            options=tuple(options),
            reduce_axes=axes_of(reduce_axes),
            keepdims=keepdims,
            batch_invariant=batch_invariant,
            out_of_range=out_of_range,
            fast_math=fast_math,
            tuning=tuning_of(tuning),
            backend=backend,
            backward=None if backward is None else backward._definition,
        )
        self._define(definition)

    def _define(self, definition: Definition) -> Function:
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
        self.backward = None if definition.backward is None else function_of(definition.backward)
        self._wiring = None if self.backward is None else wire(self.params, self.backward.params)
        self._returns_one = self.nout == 1 and not (self.no_return or self.return_tuple)
        self._key: str = json.dumps(
            [definition, self._planner.text.included, self.backward and self.backward._key]
        )
        self._core = _core.Function(self.nin, self.nout, self._planner.plan)
        # Equal functions have one operator, so they share the kernels behind it.
        with _lock:
            first = _by_key.setdefault(self._key, self)
        self._first = None if first is self else first
        self._planner, self._core = first._planner, first._core
        return self

    def __reduce__(self) -> Any:
        return function_of, (self._definition,)

    def __repr__(self) -> str:
        return (
            f"<scalarjit.Function {self.name}({self._definition.in_params}) -> {self._definition.out_params}>"
        )

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """Runs it, by default on the framework's current stream.

        Args:
            arguments: The inputs, and then no outputs or all of them. An output that is None is allocated.
            size: The number of elements, for a call in which every array is raw.
            shape: The call's shape, to which the inputs then broadcast.
            like: An array of the framework and device for the results, where no argument is one.
            stream: As for a Kernel.
            block_size: Has no effect, since the planner chooses.
        """
        outputs = self._run(*self._read(arguments, **options)) if options else self._run(arguments)
        return outputs[0] if self._returns_one else None if self.no_return else outputs

    def over(self, axes: AxesLike) -> Function:
        """The same function for other reduced axes. A backward over the same axes follows."""
        return function_of(self._definition.over(axes_of(axes)))

    def operator(self, *arguments: Any) -> Any:
        """PyTorch's operator for calls that have tensors and numbers in the same places as these."""
        from . import _function_operator

        return _function_operator.operator_for(self, self._planner.completed(arguments), None)

    def source(self, *arguments: Any, arch: str | None = None, **options: Any) -> str:
        """The CUDA source of a call on these arguments."""
        return self._inspect(Kernel.source, arch, *self._read(arguments, **options)[:2])

    def explain(self, *arguments: Any, arch: str | None = None, **options: Any) -> str:
        """The plan behind source(), and why it was chosen."""
        return self._inspect(Kernel.explain, arch, *self._read(arguments, **options)[:2])

    def _read(
        self,
        arguments: Arguments,
        size: int | None = None,
        shape: Sequence[int] | int | None = None,
        like: Array | None = None,
        stream: Stream = None,
        block_size: int = 1,
        **unknown: object,
    ) -> tuple[Arguments, Shape, Stream]:
        for keyword in unknown:
            raise type_error(f"a function takes size, shape, like, stream and block_size, but not {keyword}")
        if block_size <= 0:
            raise value_error(f"block_size is {block_size}, but must be positive")
        if size is not None and shape is not None:
            raise value_error("a call takes size= or shape=, but not both")
        stated = size if shape is None else shape
        extents = None if stated is None else extents_of(stated)
        if like is not None:
            arguments = self._planner.with_results(arguments, extents, like, stream)
        return arguments, extents, stream

    def _run(self, arguments: Arguments, shape: Shape = None, stream: Stream = None) -> Arguments:
        """The outputs, by way of an operator wherever PyTorch has to see the call."""
        is_compiling = "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling()
        if not is_compiling:
            try:
                if (outputs := self._core.call(arguments, shape, stream, False)) is not None:
                    return outputs
            except Error as raised:
                self._raise_unless_pytorch_may_serve(raised, arguments)
        arguments = self._planner.completed(arguments)
        if is_compiling or any(adapter_of(type(given)).is_torch for given in arguments):
            from . import _function_operator

            if _function_operator.has_tensor(arguments):
                return _function_operator.call(self, arguments, shape, stream)
        return self._run_unseen(arguments, shape, stream)

    def _raise_unless_pytorch_may_serve(self, raised: BaseException, arguments: Arguments) -> None:
        if not isinstance(raised, Error):
            raise raised
        if not any(map(_has_no_memory, arguments)):
            raise self._planner.reworded(raised, arguments) from None

    def _run_unseen(self, arguments: Arguments, shape: Shape, stream: Stream = None) -> Arguments:
        """The outputs, without telling PyTorch."""
        if not arrays_among(arguments):
            return self._run(
                self._planner.with_results(arguments, shape, default_array(self._definition.backend), stream),
                shape,
                stream,
            )
        try:
            outputs = self._core.call(arguments, shape, stream, True)
        except Error as raised:
            raise self._planner.reworded(raised, arguments) from None
        assert outputs is not None
        return outputs

    def _inspect(self, show: Callable[..., str], arch: str | None, arguments: Arguments, shape: Shape) -> str:
        given = arrays_among(arguments)
        try:
            plan = self._planner.plan(arguments, [*map(_core.describe, given)], shape)
            like = given[plan.like] if given else default_array(self._definition.backend)
            results = [adapter_of(type(like)).empty(like, layout, None, None) for layout, _ in plan.results]
            return show(plan.kernel, *given, *results, arch=arch)
        except Error as raised:
            raise self._planner.reworded(raised, arguments) from None


_core.shorten_calls(Function)

# The first of each set of equal functions, which the others keep alive.
_by_key: weakref.WeakValueDictionary[str, Function] = weakref.WeakValueDictionary()
_lock = threading.RLock()


def function_with_key(key: str) -> Function:
    return _by_key[key]


def function_of(definition: Definition) -> Function:
    return Function.__new__(Function)._define(definition)


def _has_no_memory(argument: Any) -> bool:
    adapter = adapter_of(type(argument))
    return isinstance(adapter, Torch) and adapter.has_no_memory(argument)
