"""A Function on DTensors: each rank runs it on its own part."""

from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard

from . import _core, _function_operator
from ._errors import type_error
from ._function_base import FunctionBase
from ._parameters import Described
from ._planner import Arguments, Shape, is_new
from ._types import dense_layout


def call(function: FunctionBase, arguments: Arguments, shape: Shape) -> Arguments:
    """On each axis of the mesh, all follow the first input that is sharded where the text cannot tell."""
    for position, (parameter, given) in enumerate(zip(function.params, arguments, strict=True)):
        if parameter.is_output and not is_new(given):
            raise type_error(
                f"a call on DTensors allocates its outputs, but is given {parameter.name}", position
            )
        if isinstance(given, torch.Tensor) and not isinstance(given, DTensor) and given.ndim > 0:
            raise type_error(
                f"{parameter.name} is a plain tensor among DTensors; distribute it too", position
            )
    tensors = {position: given for position, given in enumerate(arguments) if isinstance(given, DTensor)}
    mesh = next(iter(tensors.values())).device_mesh
    outcome = _function_operator.work_out(function, arguments, shape)
    rank = len(outcome.shape)
    kernel = function._planner._kernel_for(arguments, outcome.types)
    tied = _core.tied_axes(kernel._definition, rank) if shape is None else -1

    def axis_sharded_by(dimension: int) -> int | None:
        for position, tensor in tensors.items():
            placement = tensor.placements[dimension]
            if type(placement) is Shard and not function.params[position].is_raw:
                axis: int = placement.dim % tensor.ndim + rank - tensor.ndim
                if not tied >> axis & 1 and outcome.arrays[position].aligned[axis] != 1:
                    return axis
        return None

    axes = [*map(axis_sharded_by, range(mesh.ndim))]

    def placements(position: int, otherwise: Any) -> list[Any]:
        """`otherwise` is for an array that is broadcast along a sharded axis."""
        array, parameter = outcome.arrays[position], function.params[position]
        return [
            Replicate()
            if axis is None
            else otherwise
            if parameter.is_raw or array.aligned[axis] == 1
            else Shard(_own_axis(array, axis))
            for axis in axes
        ]

    local = [*arguments]
    for position, tensor in tensors.items():
        moved = tensor.redistribute(mesh, placements(position, Replicate()))
        local[position] = moved.to_local(grad_placements=placements(position, Partial()))
    for position, given in enumerate(arguments):
        if isinstance(given, torch.Tensor) and position not in tensors and given.requires_grad:
            raise type_error(
                f"{function.params[position].name} requires a gradient, so it must be a DTensor too", position
            )
    outputs = []
    for position, part in enumerate(function._run(tuple(local), shape), function.nin):
        dtype, extents, _ = outcome.arrays[position]
        strides = dense_layout(dtype, extents, part.dim_order()).strides
        outputs.append(
            DTensor.from_local(
                part, mesh, placements(position, Replicate()), shape=torch.Size(extents), stride=strides
            )
        )
    return tuple(outputs)


def _own_axis(array: Described, axis: int) -> int:
    """An array lacks only axes of extent 1, so it has the others in their order."""
    earlier = sum(extent != 1 for extent in array.aligned[:axis])
    return [own for own, extent in enumerate(array.shape) if extent != 1][earlier]
