"""Reductions in the form of CuPy's ReductionKernel, as functions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from . import _core
from ._errors import type_error, value_error
from ._function import Function
from ._function_base import reduced_axes
from ._function_text import titled
from ._kernel import Axes, AxesLike, axes_of
from ._parameters import parse_parameters
from ._types import Backend, Stream

_PLAIN_TYPES = ("bool", "int", "unsigned", "unsigned int", "long", "long long", "float", "double")
# The sizes that CuPy's texts ask of its indexers.
_INDEXERS = """struct _Indexer { long long count; long long size() const { return count; } };
#define _in_ind _ind
"""


class Reduction:
    """Maps each element to a value, combines a group's values, and maps the result to the outputs.

    It takes the arguments of CuPy's ReductionKernel. Any number of threads may call it.
    """

    __module__ = "scalarjit"

    def __init__(
        self,
        in_params: str,
        out_params: str,
        map_expr: str,
        reduce_expr: str,
        post_map_expr: str,
        identity: object,
        name: str = "reduce_kernel",
        reduce_type: str | None = None,
        reduce_dims: bool = True,
        preamble: str = "",
        options: Sequence[str] = (),
        *,
        backend: Backend = "auto",
    ) -> None:
        """Reads the parameters and compiles nothing.

        Args:
            map_expr: An element's value.
            reduce_expr: What two values `a` and `b` combine to. It must be associative and commutative.
            post_map_expr: Statements that assign the outputs from the result `a`.
            identity: The value of an empty group. With None, that is an error.
            reduce_type: The values' type in C++, by default that of the first output.
        """
        self.in_params = parse_parameters(in_params, is_output=False)
        self.out_params = parse_parameters(out_params, is_output=True)
        if not self.out_params:
            raise value_error("a reduction needs an output")
        if not all(isinstance(text, str) for text in (map_expr, reduce_expr, post_map_expr, preamble)):
            raise type_error("map_expr, reduce_expr, post_map_expr and preamble must be strings")
        self.nin, self.nout = len(self.in_params), len(self.out_params)
        self.name = self.__name__ = name
        self.map_expr, self.reduce_expr, self.post_map_expr = map_expr, reduce_expr, post_map_expr
        self.identity, self.preamble, self.reduce_dims = identity, preamble, reduce_dims
        first = self.out_params[0]
        self.reduce_type = reduce_type or (first.type if first.is_placeholder else _core.cpp_name(first.type))
        # Such a sum stays in the subset, and so has a gradient.
        self._is_sum = (
            "".join(reduce_expr.split()) == "a+b"
            and str(identity).strip() in ("0", "0.0", "0.f", "0.0f")
            and (reduce_type is None or reduce_type in (*_PLAIN_TYPES, *(p.type for p in self.in_params)))
        )
        self._options, self._backend = options, backend
        self._functions: dict[object, Function] = {}
        self._function("all", 1, False)

    def __call__(
        self,
        *arguments: Any,
        out: Any = None,
        axis: AxesLike = None,
        keepdims: bool = False,
        stream: Stream = None,
    ) -> Any:
        """Reduces the axis or axes, by default all, and returns the first output, as CuPy does.

        Outputs may follow the inputs, or one be `out`.
        """
        if out is not None:
            if self.nout != 1 or len(arguments) != self.nin:
                raise value_error(
                    "out= is for a reduction with one output, which is not given by position too"
                )
            arguments += (out,)
        shapes = [
            getattr(own, "shape", ())
            for p, own in zip(self.in_params, arguments, strict=False)
            if not p.is_raw
        ]
        rank = max(map(len, shapes), default=0)
        axes = "all" if axis is None else axes_of(axis)
        if self.identity is None:
            reduced = reduced_axes(rank, axes)
            if any(
                math.prod(own[k] for k in (a - rank for a in reduced) if -k <= len(own)) == 0
                for own in shapes
            ):
                raise value_error(f"{self.name} has no identity, so it cannot reduce an axis of extent 0")
        function = self._functions.get((axes, rank, keepdims)) or self._function(axes, rank, keepdims)
        outputs = function(*arguments) if stream is None else function(*arguments, stream=stream)
        return outputs if self.nout == 1 else outputs[0]

    def _function(self, axes: Axes, rank: int, keepdims: bool) -> Function:
        reduced = reduced_axes(rank, axes)
        kept = [axis for axis in range(rank) if axis not in reduced]
        term = f"_type_reduce(\n{titled('map_expr', self.map_expr)}\n)"
        if axes == ():
            result = term
        elif self._is_sum:
            result = f"reduce_sum({term})"
        else:
            identity = titled("identity", "" if self.identity is None else str(self.identity))
            combined = titled("reduce_expr", self.reduce_expr)
            result = (
                f"reduce({term}, _type_reduce(\n{identity}\n), "
                f"[](const _type_reduce& a, const _type_reduce& b) -> _type_reduce "
                f"{{ return\n{combined}\n; }})"
            )
        operation = (
            f"#define _J {_position(reduced)}\n#define _i {_position(kept)}\n"
            f"#define _out_ind (_Indexer{{{' * '.join(['1', *(f'extent({axis})' for axis in kept)])}}})\n"
            f"const _type_reduce _result = {result};\n"
            f"{{ const _type_reduce a = _result;\n{titled('post_map_expr', self.post_map_expr)}\n; }}"
        )
        outputs = (p._replace(is_reduced=not p.is_raw and axes != ()) for p in self.out_params)
        function = self._functions[axes, rank, keepdims] = Function(
            ", ".join(map(str, self.in_params)),
            ", ".join(map(str, outputs)),
            operation,
            self.name,
            preamble=f"{self.preamble}\n{_INDEXERS}using _type_reduce = {self.reduce_type};",
            options=self._options,
            reduce_axes=axes,
            keepdims=keepdims,
            backend=self._backend,
        )
        return function


def _position(axes: Sequence[int]) -> str:
    """The row-major position along these axes."""
    position = "0LL"
    for axis in axes:
        position = f"({position} * extent({axis}) + index({axis}))"
    return position
