"""How a Function's `backward` is wired to it, by the names of their parameters."""

from collections.abc import Sequence
from typing import NamedTuple

from ._errors import value_error
from ._parameters import Parameter

_PREFIX = "grad_"
_OTHER_FORMS = ("d{}", "d_{}", "g{}", "g_{}", "{}_grad")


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
    return Wiring(sources, [targets[name] for name in given])


def _may_be_float(parameter: Parameter) -> bool:
    return len(parameter.type) == 1 or not parameter.type.startswith(("bool", "i", "u"))


def _match(
    forward: Sequence[Parameter], names: Sequence[str], among: Sequence[int], what: str
) -> dict[str, int]:
    """Pairs gradients with parameters: by name if their names show how, and otherwise in order."""
    by_name = {_PREFIX + forward[position].name: position for position in among}
    listed = ", ".join(by_name)
    if any(name.startswith(_PREFIX) for name in names):
        for name in names:
            if name not in by_name:
                raise value_error(f"the backward's {name} is the gradient of no {what}; those are {listed}")
        return {name: by_name[name] for name in names}
    for form in _OTHER_FORMS:
        alike = {form.format(forward[position].name): position for position in among}
        if alike.keys() >= {*names}:
            return {name: alike[name] for name in names}
    in_order = [position for position in among if _may_be_float(forward[position])]
    if len(names) > len(in_order):
        raise value_error(
            f"the backward has the gradients {', '.join(names)}, but there are {len(in_order)} {what}(s) for "
            f"them; name each as one of {listed}"
        )
    return dict(zip(names, in_order, strict=False))
