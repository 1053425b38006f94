"""A Function's eager calls on tensors that are more than their memory.

Where only autograd watches, a call skips the dispatcher, which would take most of its time.
"""

import sys
from typing import Any

import torch

from . import _function_operator, _operators, _recording
from ._function_base import FunctionBase
from ._planner import Arguments, Plan, Shape, is_new
from ._types import Stream

_forward_mode = torch.autograd.forward_ad
_are_transforms_active = torch._C._are_functorch_transforms_active


def record(
    function: FunctionBase, plan: Plan, arguments: Arguments, shape: Shape = None, stream: Stream = None
) -> Arguments:
    """For plain tensors, of which one requires a gradient or has a tangent."""
    has_outputs = len(arguments) > function.nin and not all(map(is_new, arguments[function.nin :]))
    if has_outputs or stream is not None or _forward_mode._current_level >= 0 or _are_transforms_active():
        return dispatch(function, function._planner.completed(arguments), shape, stream)
    outputs: Arguments = _apply_eager((function, plan, shape), *arguments)
    return outputs


def dispatch(function: FunctionBase, arguments: Arguments, shape: Shape, stream: Stream) -> Arguments:
    """For any tensors. `arguments` has None for each output that is not given."""
    _operators.refuse_stream(stream)
    distributed = sys.modules.get("torch.distributed.tensor")
    if distributed is not None and any(isinstance(given, distributed.DTensor) for given in arguments):
        from . import _sharded

        return _sharded.call(function, arguments, shape)
    if _are_transforms_active() and all(map(is_new, arguments[function.nin :])):
        # torch.func would take a tuple among the arguments apart.
        outputs: Arguments = _Transformed.apply(
            _Call(function, shape, arguments[function.nin :]), *arguments[: function.nin]
        )
        return outputs
    return _function_operator.call(function, arguments, shape, None)


class _Eager(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, call: tuple[FunctionBase, Plan, Shape], *arguments: Any) -> Any:
        function, plan, shape = call
        needs = ctx.needs_input_grad
        if (tape := plan.tapes.get(needs)) is None:
            for given in arguments[: function.nin]:
                if not isinstance(given, torch.Tensor):
                    _operators.plain_number(given)  # It refuses another framework's array.
            tape = _recording.tape_for(function, arguments, plan.outcome, needs[1:])
            if not any(arguments[function.nin :]):
                tape.let_forward_save(function)
            plan.tapes[needs] = tape
        inputs = arguments[: function.nin]
        if tape.forward is None:
            outputs = function._core.call(arguments, shape, None, True)
        else:
            outputs = tape.forward._core.call(inputs, shape, None, True)
        _recording.save(ctx, function, tape, inputs + outputs)
        return outputs[: function.nout]

    @staticmethod
    def backward(ctx: Any, *incoming: Any) -> Arguments:
        gradients = _recording.gradients(ctx, incoming)
        return None, *gradients, *[None] * (len(ctx.needs_input_grad) - 1 - len(gradients))


# Function.apply is a wrapper for torch.func, written in Python.
_apply_eager = super(torch.autograd.Function, _Eager).apply


class _Call:
    def __init__(self, function: FunctionBase, shape: Shape, outputs: Arguments) -> None:
        self.function, self.shape, self.outputs = function, shape, outputs


class _Transformed(torch.autograd.Function):  # type: ignore[misc]
    """In the form that torch.func needs."""

    generate_vmap_rule = True

    @staticmethod
    def forward(call: _Call, *inputs: Any) -> Any:
        return _function_operator.call(call.function, inputs + call.outputs, call.shape, None)

    @staticmethod
    def setup_context(ctx: Any, inputs: Arguments, outputs: Arguments) -> None:
        call, values = inputs[0], tuple(inputs[1:])
        outcome = _function_operator.work_out(call.function, values + call.outputs, call.shape)
        tape = _recording.tape_for(call.function, values + call.outputs, outcome, ctx.needs_input_grad[1:])
        _recording.save(ctx, call.function, tape, values + outputs)

    @staticmethod
    def backward(ctx: Any, *incoming: Any) -> Arguments:
        return None, *_recording.gradients(ctx, incoming)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> None:
        position = next(k for k, tangent in enumerate(tangents) if tangent is not None)
        _function_operator.refuse_tangent(ctx.call[0], position)
