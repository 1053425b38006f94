"""Calls of an sj.Function as nodes."""

import functools
from typing import Any

from .. import _function_operator
from .._function_base import FunctionBase, function_with_key
from .builder import Builder
from .sizes import is_symbolic
from .table import Row
from .tensors import DTYPES, Tensor


def row_for_function(operation: Any) -> Row | None:
    for (key, pattern, has_shape), name in _function_operator._names.items():
        if str(operation) == f"scalarjit.{name}.default":
            function = function_with_key(key)
            return functools.partial(
                _call, function, _function_operator._Operator(function, pattern.split(), has_shape)
            )
    return None


def _call(function: FunctionBase, operator: Any, g: Builder, out: Any, *passed: Any) -> Any:
    outs, sizes = out if isinstance(out, list) else [out], g.sizes
    arguments, shape = operator._unpack(passed)
    inputs = arguments[: function.nin]
    tensors = [own for own in inputs if isinstance(own, Tensor)]
    # The kernel depends on the types alone.
    examples = tuple(own if isinstance(own, Tensor) else sizes.hint(own) for own in arguments)
    layouts = [(DTYPES[own.dtype], *sizes.hint((own.shape, own.strides))) for own in tensors]
    planner = function._planner
    kernel = planner._kernel_for(examples, planner.work_out(examples, layouts, sizes.hint(shape)).types)

    kinds = [*zip(outs, kernel.kinds[len(tensors) :], strict=True)]
    zeros = [g.conform(g.map("y = 0", own), own) for own, kind in kinds if kind != "out"]
    first = g.fusion.call(
        kernel,
        *map(g.value, tensors + zeros),
        scalars=[
            sizes.scalar(own) if is_symbolic(own) else own for own in inputs if not isinstance(own, Tensor)
        ],
        dtypes=[DTYPES[own.dtype] for own, kind in kinds if kind == "out"],
        shape=None if shape is None else sizes.extents(shape),
        reduced=[k for k, parameter in enumerate(function.out_params) if parameter.is_reduced],
        name=function.name,
    )
    results = [
        g.tensor(first[k].reshape(sizes.extents(own.shape)), own.dtype, own.shape, range(own.rank))
        for k, own in enumerate(outs)
    ]
    return results if isinstance(out, list) else results[0]
