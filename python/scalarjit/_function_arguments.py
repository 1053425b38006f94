"""The ways to write a Function's call, turned into arguments by position. torch.compile traces these."""

from typing import Any

from ._errors import type_error, value_error
from ._function_base import FunctionBase, reduced_axes
from ._kernel import extents_of
from ._planner import Arguments, Shape
from ._types import Stream

_OPTIONS = ("size", "shape", "like", "stream", "axis", "keepdims", "block_size")


def by_position(
    function: FunctionBase, arguments: Arguments, keywords: dict[str, Any]
) -> tuple[Arguments, dict[str, Any]]:
    """With the defaults, and the keywords that name no parameter.

    An input takes an option's name unless it is given by position.
    """
    names = [parameter.name for parameter in function.params]
    options = dict(keywords)
    for name in names[: len(arguments)]:
        if name in options and name not in _OPTIONS:
            raise type_error(f"{name} is given both by position and by name")
    values = [*arguments]
    for parameter in function.in_params[len(values) :]:
        if parameter.name not in options and parameter.default is None:
            raise type_error(
                f"{function.name} takes the inputs ({', '.join(names[: function.nin])}), but the call has "
                f"no {parameter.name}"
            )
        values.append(options.pop(parameter.name, None))
    outputs = names[len(values) :]
    if any(name in options and name not in _OPTIONS for name in outputs):
        values += [None if name in _OPTIONS else options.pop(name, None) for name in outputs]
    for position, parameter in enumerate(function.in_params):
        if values[position] is None:
            values[position] = parameter.default
    return tuple(values), options


def read_options(options: dict[str, Any]) -> tuple[Shape, Any, Stream]:
    """The stated shape, the array that results are to be like, and the stream."""
    for keyword in options:
        if keyword not in _OPTIONS:
            raise type_error(
                f"a function takes its parameters' names and {', '.join(_OPTIONS)}, but not {keyword}"
            )
    if options.get("block_size", 1) <= 0:
        raise value_error(f"block_size is {options['block_size']}, but must be positive")
    size, shape = options.get("size"), options.get("shape")
    if size is not None and shape is not None:
        raise value_error("a call takes size= or shape=, but not both")
    stated = size if shape is None else shape
    return None if stated is None else extents_of(stated), options.get("like"), options.get("stream")


def with_reduced_axes(function: FunctionBase, arguments: Arguments, shape: Shape) -> Arguments:
    """Gives each reduced input the axes that it lacks, so that it broadcasts."""
    pairs = [*zip(function.params, arguments, strict=False)]
    ranks = [_rank_of(given) for parameter, given in pairs if not (parameter.is_raw or parameter.is_reduced)]
    rank = max([0, *ranks]) if shape is None else len(shape)
    reduced = reduced_axes(rank, function._definition.reduce_axes)
    kept = [axis for axis in range(rank) if axis not in reduced]
    values = [*arguments]
    for position, (parameter, given) in enumerate(pairs[: function.nin]):
        own = _rank_of(given)
        if not parameter.is_reduced or own == 0 or own >= rank:
            continue
        if own > len(kept):
            raise value_error(
                f"{parameter.name} is reduced and has {own} axes, but the call keeps {len(kept)} of {rank}",
                position,
            )
        values[position] = given[
            tuple([slice(None) if axis in kept[-own:] else None for axis in range(rank)])
        ]
    return tuple(values)


def _rank_of(argument: Any) -> int:
    """torch.compile cannot ask a symbolic number for an attribute that it lacks."""
    return 0 if isinstance(argument, (int, float)) else getattr(argument, "ndim", 0)
