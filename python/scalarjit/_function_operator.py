"""A Function as an operator of PyTorch's, with its fake form and its backward pass.

There is one operator for each pattern of arguments: which are tensors, which numbers, and which outputs are
given. torch.compile traces call(), so that keeps to what it can follow.
"""

import importlib
from typing import Any

import torch

from . import _core, _operators, _recording
from ._errors import value_error
from ._function_base import FunctionBase, function_with_key
from ._kernel import Axes
from ._parameters import Outcome
from ._planner import Arguments, Shape, arrays_among, is_new
from ._types import LONG_NAMES, Stream, dtype_name

_TENSOR, _NUMBER, _ABSENT, _SHAPE = "tensor", "number", "absent", "shape"


def has_tensor(arguments: Arguments) -> bool:
    return any(isinstance(given, torch.Tensor) for given in arguments)


def operator_for(function: FunctionBase, arguments: Arguments, shape: Shape) -> Any:
    pattern = " ".join([_sort_of(given) for given in arguments])
    return getattr(torch.ops.scalarjit, _name_of(function._key, pattern, shape is not None)).default


def call(function: FunctionBase, arguments: Arguments, shape: Shape, stream: Stream) -> Arguments:
    """`arguments` has None for each output that is not given."""
    _operators.refuse_stream(stream)
    inputs, given = arguments[: function.nin], arguments[function.nin :]
    check_gradients(function, arguments, not all(is_new(output) for output in given))
    written = [output for output in given if output is not None]
    passed = [own if isinstance(own, torch.Tensor) else _operators.plain_number(own) for own in inputs]
    results = operator_for(function, arguments, shape)(*passed, *written, *([] if shape is None else [shape]))
    remaining = [results] if isinstance(results, torch.Tensor) else [*(results or ())]
    return tuple([remaining.pop(0) if is_new(output) else output for output in given])


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def add_variant(key: str, axes: Axes, keepdims: bool) -> None:
    """torch.compile runs this while it traces, and does not look inside."""
    function_with_key(key)._add_variant(axes, keepdims)


def _sort_of(given: Any) -> str:
    if given is None:
        return _ABSENT
    if type(given) is tuple:
        return _SHAPE
    if isinstance(given, torch.Tensor):
        return _TENSOR
    if _operators.is_plain_number(given) or not hasattr(given, "dtype"):
        return _NUMBER
    return str(given.dtype)  # NumPy's scalars keep their types.


def check_gradients(function: FunctionBase, arguments: Arguments, has_outputs: bool) -> None:
    has_duals = torch.autograd.forward_ad._current_level >= 0
    for position, (parameter, given) in enumerate(zip(function.params, arguments, strict=True)):
        if not isinstance(given, torch.Tensor):
            continue
        if has_outputs and given.requires_grad and torch.is_grad_enabled():
            raise value_error(
                f"{parameter.name} requires a gradient, but none flows through a call that is given its "
                "outputs; leave them out, or make the call under torch.no_grad()",
                position,
            )
        if has_duals and _may_have_tangent(given):
            refuse_tangent(function, position)


def refuse_tangent(function: FunctionBase, position: int) -> None:
    name = function.params[position].name
    raise value_error(f"{name} has a tangent, but a function has no forward derivative", position)


def _may_have_tangent(tensor: Any) -> bool:
    """Of nested transforms in torch.func, only the innermost would show one."""
    is_transformed: bool = torch._C._functorch.is_gradtrackingtensor(tensor)
    return is_transformed or torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None


def _name_of(key: str, pattern: str, has_shape: bool) -> str:
    """It takes only plain values, so that torch.compile can run it while tracing."""
    known = _names.get((key, pattern, has_shape))
    if known is None:
        function = function_with_key(key)
        operator = _Operator(function, pattern.split(), has_shape)
        known = _operators.define(function.name, f"{key} {pattern} {has_shape}", operator.register)
        _names[key, pattern, has_shape] = known
    return known


_names: dict[tuple[str, str, bool], str] = {}
_name_of = torch.compiler.assume_constant_result(_name_of)


class _Operator:
    def __init__(self, function: FunctionBase, pattern: list[str], has_shape: bool) -> None:
        self._function = function
        self._pattern = pattern
        self._has_shape = has_shape
        self._new = [k for k, sort in enumerate(pattern) if sort in (_ABSENT, _SHAPE) and k >= function.nin]

    def register(self, name: str) -> None:
        types = [
            "SymInt[]"
            if sort == _SHAPE
            else "output"
            if parameter.is_output
            else "Tensor"
            if sort == _TENSOR
            else "Scalar"
            for parameter, sort in zip(self._function.params, self._pattern, strict=True)
            if sort != _ABSENT
        ]
        types += ["SymInt[]"] * self._has_shape
        _operators.register_operator(name, types, len(self._new), self._run, self._fake)
        if "output" not in types:
            torch.library.register_autograd(
                f"scalarjit::{name}", self._backward, setup_context=self._save, lib=_operators.library
            )

    def _unpack(self, passed: Arguments) -> tuple[Arguments, Shape]:
        """The Function's own arguments and shape, from the operator's."""
        remaining = iter(passed)
        arguments = [None if sort == _ABSENT else next(remaining) for sort in self._pattern]
        for position, sort in enumerate(self._pattern):
            if sort == _SHAPE:
                arguments[position] = tuple(arguments[position] or ())
            elif sort not in (_TENSOR, _NUMBER, _ABSENT):
                arguments[position] = importlib.import_module("numpy").dtype(sort).type(arguments[position])
        return tuple(arguments), tuple(next(remaining)) if self._has_shape else None

    def _run(self, *passed: Any) -> Any:
        arguments, shape = self._unpack(passed)
        if (
            len(self._new) < self._function.nout
        ):  # A traced graph may get here with other tensors than its own.
            check_gradients(self._function, arguments, has_outputs=True)
        outputs = self._function._run_unseen(arguments, shape)
        return _packed([outputs[position - self._function.nin] for position in self._new])

    def _fake(self, *passed: Any) -> Any:
        arguments, shape = self._unpack(passed)
        like = arrays_among(arguments)[0]
        return _packed(
            [
                like.new_empty_strided(new.shape, new.strides, dtype=getattr(torch, LONG_NAMES[new.dtype]))
                for new in work_out(self._function, arguments, shape).results
            ]
        )

    def _save(self, ctx: Any, inputs: Arguments, output: Any) -> None:
        arguments, shape = self._unpack(inputs)
        outputs = output if isinstance(output, tuple) else (output,)
        function = self._function
        tape = _recording.tape_for(
            function, arguments, work_out(function, arguments, shape), ctx.needs_input_grad
        )
        _recording.save(ctx, function, tape, arguments[: function.nin] + outputs)

    def _backward(self, ctx: Any, *incoming: Any) -> Arguments:
        return *_recording.gradients(ctx, incoming), *[None] * (
            len(ctx.needs_input_grad) - self._function.nin
        )


def work_out(function: FunctionBase, arguments: Arguments, shape: Shape) -> Outcome:
    """For tensors that may have no memory."""
    tensors = arrays_among(arguments)
    layouts = [(_core.short_name(dtype_name(own.dtype)), own.shape, own.stride()) for own in tensors]
    return function._planner.work_out(arguments, layouts, shape)


def _packed(results: list[Any]) -> Any:
    return tuple(results) if len(results) > 1 else results[0] if results else None
