"""How a Function's `backward` is wired to it, by the names of their parameters."""

from collections.abc import Sequence
from typing import NamedTuple

from ._errors import value_error
from ._parameters import Parameter

_PREFIX = "grad_"
_FORMS = (_PREFIX + "{}", "d{}", "d_{}", "g{}", "g_{}", "{}_grad")


class Source(NamedTuple):
    """What one input of the backward gets."""

    parameter: int
    """A position among the forward's inputs and outputs."""
    is_gradient: bool


class Wiring(NamedTuple):
    sources: list[Source]
    targets: list[int]
    """For each output of the backward, the input of the forward whose gradient it is."""


def wire(forward: Sequence[Parameter], backward: Sequence[Parameter]) -> Wiring:
    positions = {parameter.name: position for position, parameter in enumerate(forward)}
    outputs = [position for position, parameter in enumerate(forward) if parameter.is_output]
    inputs = [position for position, parameter in enumerate(forward) if not parameter.is_output]
    taken = [parameter.name for parameter in backward if not parameter.is_output]
    given = [parameter.name for parameter in backward if parameter.is_output]

    incoming = _match(forward, [name for name in taken if name not in positions], outputs, "output")
    targets = _match(forward, given, inputs, "input")
    if not incoming:
        raise value_error(f"the backward takes no gradient; give it {_PREFIX}{forward[outputs[0]].name}")
    sources = [Source(positions[n], False) if n in positions else Source(incoming[n], True) for n in taken]
    for parameter in backward:
        position = (targets if parameter.is_output else incoming).get(parameter.name)
        if position is not None:
            _check_sort(forward[position], parameter)
    return Wiring(sources, [targets[name] for name in given])


def _check_sort(value: Parameter, gradient: Parameter) -> None:
    if value.is_detached:
        raise value_error(f"{value.name} is detached, so the backward cannot take {gradient.name}")
    if value.is_raw and not gradient.is_raw:
        use = f"atomic_add({gradient.name}[k], ...)" if gradient.is_output else f"{gradient.name}[k]"
        raise value_error(
            f"{value.name} is raw, so its gradient does not follow the call's elements; mark {gradient.name} "
            f"raw too, and write {use}"
        )


def _match(
    forward: Sequence[Parameter], names: Sequence[str], among: Sequence[int], what: str
) -> dict[str, int]:
    """Pairs gradients with parameters by their names, which all have one form."""
    forms = [{form.format(forward[position].name): position for position in among} for form in _FORMS]
    nearest = max(forms, key=lambda form: len(form.keys() & names))
    for name in names:
        if name not in nearest:
            raise value_error(
                f"the backward's {name} is the gradient of no {what}; those are {', '.join(nearest)}"
            )
    return {name: nearest[name] for name in names}
