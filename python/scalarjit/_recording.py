"""The two halves of a Function's node in autograd's graph, by whichever way the call got there."""

from collections.abc import Sequence
from typing import Any

from ._backward import GivenTape
from ._function_base import FunctionBase
from ._parameters import Outcome
from ._planner import Arguments
from ._tape import DerivedTape, Tape


def tape_for(function: FunctionBase, arguments: Arguments, outcome: Outcome, needs: Sequence[bool]) -> Tape:
    sort = DerivedTape if function._backward is None else GivenTape
    return sort(function, arguments, outcome, needs[: function.nin])


def save(ctx: Any, function: FunctionBase, tape: Tape, values: Arguments) -> None:
    """`values` has the inputs, the outputs, and then what the tape's own forward has saved."""
    if tape.detached:
        ctx.mark_non_differentiable(*[values[position] for position in tape.detached])
    if function.nout > 1:
        ctx.set_materialize_grads(False)  # So that an output which nothing used can be told from one that is.
    ctx.save_for_backward(*map(values.__getitem__, tape.tensors), *values[function.nargs :])
    ctx.call = function, tape, tape.numbers and {position: values[position] for position in tape.numbers}


def gradients(ctx: Any, incoming: Sequence[Any]) -> list[Any]:
    """One for each input."""
    function, tape, numbers = ctx.call
    for gradient in incoming:
        if gradient is not None:
            values = dict(zip(tape.tensors + tape.saved, ctx.saved_tensors, strict=True))
            values.update(numbers)
            found: list[Any] = tape.run(function, values, incoming, gradient.device)
            return found
    return [None] * len(tape.needs)
