"""Reductions, scans and softmaxes."""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from .builder import Builder, Domain, cpp_name
from .sizes import Size
from .table import ROWS, axes_of, operations, row, with_an_axis
from .tensors import Tensor

Dims = int | Sequence[int] | None

# These convert to their result's type first.
_TOTALS = {
    "sum.dim_IntList sum.default prims::sum": "reduce_sum",
    "prod.default prod.dim_int prims::prod": "reduce_prod",
    "mean.default mean.dim": "reduce_mean",
}
_SELECTIONS = {
    "amax max.default prims::amax": ["reduce_max"],
    "amin min.default prims::amin": ["reduce_min"],
    "argmax": ["reduce_argmax"],
    "argmin": ["reduce_argmin"],
    "max.dim": ["reduce_max", "reduce_argmax"],
    "min.dim": ["reduce_min", "reduce_argmin"],
    "any.default any.dim": ["reduce_any"],
    "all.default all.dim": ["reduce_all"],
}
_SCANS = {
    "cumsum.default": "scan_sum",
    "cumprod.default": "scan_prod",
    "_logcumsumexp logcumsumexp.default": "scan_logsumexp",
}


def _along(g: Builder, x: Tensor, dims: Dims | torch.dtype) -> Domain:
    """An operation on all axes has its result's type where others have the axes."""
    x = with_an_axis(x)
    return g.domain(x, axes_of(x, None if isinstance(dims, torch.dtype) else dims))


def _total(function: str, g: Builder, out: Tensor, x: Tensor, dims: Dims = None, *options: Any) -> Tensor:
    text = f"y = {function}(T({cpp_name(out.dtype)}(x)))"
    return g.kernel(text, _along(g, x, dims), {}, {"y": out.dtype}, T=out.dtype, x=x)[0]


def _select(functions: list[str], g: Builder, out: Any, x: Tensor, dims: Dims = None, *options: Any) -> Any:
    results = {f"y{k}": own.dtype for k, own in enumerate(out if isinstance(out, list) else [out])}
    text = "".join(f"y{k} = {function}(x);" for k, function in enumerate(functions))
    domain = _along(g, x, dims)
    # A position counts in the order of the kernel's axes.
    if len(domain.axes) > 1 and "arg" in text:
        domain = domain._replace(order=range(x.rank))
    made = g.kernel(text, domain, {}, results, x=x)
    return made if isinstance(out, list) else made[0]


def _scan(function: str, g: Builder, out: Tensor, x: Tensor, dim: int, *options: Any) -> Tensor:
    text = f"y = {function}(T({cpp_name(out.dtype)}(x)))"
    return g.kernel(text, _along(g, x, dim), {"y": out.dtype}, T=out.dtype, x=x)[0]


_FAMILIES: list[tuple[Any, dict[str, Any]]] = [(_total, _TOTALS), (_select, _SELECTIONS), (_scan, _SCANS)]
for _function, _table in _FAMILIES:
    for _names, _own in _table.items():
        ROWS.update(dict.fromkeys(operations(_names), functools.partial(_function, _own)))


@row("any.dims")
def _any(g: Builder, out: Tensor, x: Tensor, dims: Dims, keepdim: bool) -> Any:
    """Unlike the others, it takes an empty list for no axis."""
    return g.map("y = x != 0", out, x=x) if dims == [] else _select(["reduce_any"], g, out, x, dims)


@row("var_mean.correction")
def _var_mean(
    g: Builder, outs: list[Tensor], x: Tensor, dims: Dims, correction: Size, *options: Any
) -> list[Tensor]:
    domain = _along(g, x, dims)
    return g.kernel(
        "y = reduce_var(T(x)) * T(count / fmax(double(count - correction), 0.0)); mean = reduce_mean(T(x))",
        domain,
        {},
        {"y": outs[0].dtype, "mean": outs[0].dtype},
        T=x.dtype,
        x=x,
        count=with_an_axis(x).count_along(domain.axes),
        correction=1 if correction is None else correction,
    )


@row("var.correction prims::var")
def _var(g: Builder, out: Tensor, *arguments: Any) -> Tensor:
    return _var_mean(g, [out], *arguments)[0]


@row("_softmax")
def _softmax(g: Builder, out: Tensor, x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    text = "T e = exp(T(x) - reduce_max(T(x))); y = e / reduce_sum(e)"
    return g.kernel(text, _along(g, x, dim), {"y": out.dtype}, T=out.dtype, x=x)[0]


@row("_softmax_backward_data")
def _softmax_backward(g: Builder, out: Tensor, grad: Tensor, p: Tensor, dim: int, dtype: Any) -> Tensor:
    text = "y = T(p) * (T(grad) - reduce_sum(T(p) * T(grad)))"
    return g.kernel(text, _along(g, p, dim), {"y": out.dtype}, T=p.dtype, grad=grad, p=p)[0]
