"""Functions: kernels with named parameters, which allocate their results."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from . import _core
from ._batches import Items
from ._derived_backward import DerivedBackward
from ._errors import Error, type_error
from ._frameworks import adapter_of
from ._function_arguments import by_position, read_options, with_reduced_axes
from ._function_base import FunctionBase
from ._function_text import Definition
from ._kernel import AxesLike, Kernel, Tuning, axes_of, tuning_of
from ._planner import Arguments, Shape
from ._prepared_function import PreparedFunction, run_batch
from ._torch_adapter import Torch
from ._types import Backend, OutOfRange, Stream

T = TypeVar("T")


class Function(FunctionBase):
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
        backend: Backend = "auto",
        backward: Function | None = None,
    ) -> None:
        """Reads the parameters and compiles nothing.

        Args:
            in_params: Types and names, as in "T x, raw int32 table". A type of one letter is a placeholder.
                One marked `reduced` may lack the reduced axes, and "T bias = 0" has a default.
            out_params: The same for the outputs. One marked `reduced` has a value for each group, and one
                marked `detached` has no gradient.
            name: What PyTorch calls the operator.
            reduce_dims: Has no effect, since axes always merge where they can.
            loop_prep: Statements that run before the operation, as `after_loop` do after it.
            options: NVRTC's options -D and --use_fast_math.
            keepdims: Gives a new reduced output extent 1 on the reduced axes, which it otherwise lacks.
            backward: The function that gives PyTorch the inputs' gradients, in place of a derived one.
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

    @property
    def backward(self) -> Any:
        """The Function that it was given, or else what shows the derived one."""
        return self._backward or DerivedBackward(self)

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        """Runs it, by default on the framework's current stream.

        Args:
            arguments: The inputs, and then no outputs or all of them. An output that is None is allocated,
                and so is a raw one whose shape is given as a tuple. Any may also be given by name.
            axis: The axes to reduce, in place of `reduce_axes`. None means all.
            keepdims: In place of the constructor's.
            size: The number of elements, for a call in which every array is raw.
            shape: The call's shape, to which the inputs then broadcast.
            like: An array of the framework and device for the results, where no argument is one.
            stream: As for a Kernel.
            block_size: Has no effect, since the planner chooses.
        """
        if options or self._adjusts_inputs:
            function, arguments, shape, stream = self._bind(arguments, **options)
            return self._returned(function._run(arguments, shape, stream))
        return self._returned(self._run(arguments))

    def batch(self, items: Items, *, stream: Stream = None) -> list[Any]:
        """What a call on each item's arguments would return, in few launches."""
        return [*map(self._returned, run_batch(self, items, stream))]

    def prepare(
        self, /, *arguments: Any, dynamic: Mapping[int, int] | None = None, **options: Any
    ) -> PreparedFunction:
        """Compiles a kernel for these arrays, as Kernel.prepare does, and allocates the outputs once."""
        function, arguments, shape, _ = self._bind(arguments, **options)
        return PreparedFunction(function, arguments, shape, dynamic, self._returned)

    def compile_ahead(self, /, *arguments: Any, **options: Any) -> bool:
        """Whether a call's best kernel is ready. If not, its compile starts in the background."""
        return self._show(
            lambda kernel, *arrays, arch: bool(kernel.compile_ahead(*arrays)), None, arguments, options
        )

    def over(self, axes: AxesLike) -> Function:
        """The same function for other reduced axes. A backward over the same axes follows."""
        return function_of(self._definition.over(axes_of(axes)))

    def operator(self, *arguments: Any) -> Any:
        """PyTorch's operator for calls that have tensors and numbers in the same places as these."""
        from . import _function_operator

        return _function_operator.operator_for(self, self._planner.completed(arguments), None)

    def source(self, *arguments: Any, arch: str | None = None, **options: Any) -> str:
        """The CUDA source of a call on these arguments."""
        return self._show(Kernel.source, arch, arguments, options)

    def ir(self, *arguments: Any, arch: str | None = None, **options: Any) -> str:
        """The operation as the library understands it for these arguments."""
        return self._show(Kernel.ir, arch, arguments, options)

    def explain(self, *arguments: Any, arch: str | None = None, **options: Any) -> str:
        """The plan behind source(), and why it was chosen."""
        return self._show(Kernel.explain, arch, arguments, options)

    def _show(self, show: Callable[..., T], arch: str | None, given: Arguments, options: dict[str, Any]) -> T:
        function, arguments, shape, _ = self._bind(given, **options)
        return function._inspect(show, arch, arguments, shape)

    def _returned(self, outputs: Arguments) -> Any:
        return outputs[0] if self._returns_one else None if self.no_return else outputs

    def _bind(self, arguments: Arguments, /, **options: Any) -> tuple[FunctionBase, Arguments, Shape, Stream]:
        arguments, options = by_position(self, arguments, options)
        shape, like, stream = read_options(options)
        function: FunctionBase = self
        if "axis" in options or "keepdims" in options:
            axes = options.get("axis", self._definition.reduce_axes)
            key = (
                "all" if axes is None else axes_of(axes),
                bool(options.get("keepdims", self._definition.keepdims)),
            )
            if _is_compiling():
                from . import _function_operator

                _function_operator.add_variant(self._key, *key)
            else:
                self._add_variant(*key)
            function = self._variants[key]
        if function._adjusts_inputs:
            arguments = with_reduced_axes(function, arguments, shape)
        if like is not None:
            arguments = function._planner.with_results(arguments, shape, like, stream)
        return function, arguments, shape, stream

    def _run(self, arguments: Arguments, shape: Shape = None, stream: Stream = None) -> Arguments:
        is_compiling, outputs = _is_compiling(), None
        if not is_compiling:
            try:
                outputs = self._core.call(arguments, shape, stream, False)
            except Error as raised:
                self._raise_unless_pytorch_may_serve(raised, arguments)
            if type(outputs) is tuple:
                return outputs
            if outputs is not None:
                recorded: Arguments = _autograd().record(self, outputs, arguments, shape, stream)
                return recorded
        arguments = self._planner.completed(arguments)
        if is_compiling or any(adapter_of(type(given)).is_torch for given in arguments):
            from . import _function_operator

            if not is_compiling:
                return _autograd().dispatch(self, arguments, shape, stream)  # type: ignore[no-any-return]
            if _function_operator.has_tensor(arguments):
                return _function_operator.call(self, arguments, shape, stream)
        return self._run_unseen(arguments, shape, stream)

    def _raise_unless_pytorch_may_serve(self, raised: BaseException, arguments: Arguments) -> None:
        if not (isinstance(raised, Error) and any(map(_has_no_memory, arguments))):
            raise raised


_core.shorten_calls(Function)


def function_of(definition: Definition) -> Function:
    return Function._of(definition)


def _has_dynamo() -> bool:
    return "torch._dynamo" in sys.modules


# The mark of torch.compiler.assume_constant_result. Dynamo would walk sys.modules while it imports more.
_has_dynamo._dynamo_marked_constant = True  # type: ignore[attr-defined]


def _is_compiling() -> bool:
    if not _has_dynamo():
        return False
    import torch

    return bool(torch.compiler.is_dynamo_compiling())


@functools.cache
def _autograd() -> Any:
    """It imports PyTorch, so it waits until it is needed."""
    from . import _function_autograd

    return _function_autograd


def _has_no_memory(argument: Any) -> bool:
    adapter = adapter_of(type(argument))
    return isinstance(adapter, Torch) and adapter.has_no_memory(argument)
