"""Functions: kernels with named parameters, which allocate their results."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

from . import _core
from ._errors import Error, type_error, value_error
from ._frameworks import adapter_of, default_array
from ._function_base import FunctionBase
from ._function_text import Definition, count_among_parameters
from ._kernel import AxesLike, Kernel, Tuning, axes_of, extents_of, tuning_of
from ._planner import Arguments, Shape, arrays_among
from ._torch_adapter import Torch
from ._types import Array, Backend, OutOfRange, Stream


class Function(FunctionBase):
    """A scalar operation with named parameters, in the manner of CuPy's ElementwiseKernel.

    `function(*inputs)` returns new arrays of the inputs' framework, and `function(*inputs, *outputs)` fills
    and returns those given. An input may be a number. Any number of threads may call it.
    """

    __module__ = "scalarjit"

    backward: Function | None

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
        backend: Backend = "auto",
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

    def ir(self, *arguments: Any, arch: str | None = None, **options: Any) -> str:
        """The operation as the library understands it for these arguments."""
        return self._inspect(Kernel.ir, arch, *self._read(arguments, **options)[:2])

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
        if not (isinstance(raised, Error) and any(map(_has_no_memory, arguments))):
            raise raised

    def _inspect(self, show: Callable[..., str], arch: str | None, arguments: Arguments, shape: Shape) -> str:
        given = arrays_among(arguments)
        plan = self._planner.plan(arguments, self._planner.layouts(arguments), shape)
        like = given[plan.like] if given else default_array(self._definition.backend)
        results = [adapter_of(type(like)).empty(like, layout, None, None) for layout, _ in plan.results]
        try:
            return show(plan.kernel, *given, *results, arch=arch)
        except Error as raised:
            count_among_parameters(raised, self._planner.operands(arguments))
            raise


_core.shorten_calls(Function)


def function_of(definition: Definition) -> Function:
    return Function._of(definition)


def _has_no_memory(argument: Any) -> bool:
    adapter = adapter_of(type(argument))
    return isinstance(adapter, Torch) and adapter.has_no_memory(argument)
