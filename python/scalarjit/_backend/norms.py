"""Layer and batch norms. Decomposed, they would be most of a graph's nodes, and of the time to trace it."""

from collections.abc import Sequence
from typing import Any

from .builder import Builder
from .sizes import Refusal, Size
from .table import row
from .tensors import Tensor, working_type

_DEVIATION = "T h = (T(x) - T(mean)) * T(rstd);"
_AFFINE = "y = (v - m) * r * T(weight) + T(bias); mean = m; rstd = r;"


def _or(operand: Tensor | None, number: float) -> Any:
    return number if operand is None else operand


def _dtypes(x: Tensor, **outs: Tensor | None) -> dict[str, Any]:
    """A result that is not wanted has no layout."""
    return {name: (out or x).dtype for name, out in outs.items()}


@row("native_layer_norm")
def _layer_norm(
    g: Builder, outs: list[Tensor], x: Tensor, shape: Sequence[Size], weight: Any, bias: Any, eps: Size
) -> list[Tensor]:
    return g.kernel(
        f"T v = x; T m = reduce_mean(v); T r = rsqrt(reduce_mean((v - m) * (v - m)) + T(eps)); {_AFFINE}",
        g.domain(x, range(x.rank - len(shape), x.rank)),
        _dtypes(x, y=outs[0]),
        _dtypes(x, mean=outs[1], rstd=outs[2]),
        T=x.dtype,
        x=x,
        weight=_or(weight, 1.0),
        bias=_or(bias, -0.0),
        eps=eps,
    )


@row("native_layer_norm_backward")
def _layer_norm_backward(
    g: Builder,
    outs: list[Tensor | None],
    grad: Tensor,
    x: Tensor,
    shape: Sequence[Size],
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
    *options: Any,
) -> list[Tensor]:
    outer = x.rank + 1 - len(shape)
    x = x.with_ones(1)  # So that there is an axis to sum along.
    common = {"T": x.dtype, "grad": grad, "x": x, "mean": mean, "rstd": rstd}
    (grad_x,) = g.kernel(
        f"""{_DEVIATION} T w = T(grad) * T(weight);
        y = T(rstd) * (w - reduce_mean(w) - h * reduce_mean(w * h))""",
        g.domain(x, range(outer, x.rank)),
        _dtypes(x, y=outs[0]),
        weight=_or(weight, 1.0),
        **common,
    )
    sums = _dtypes(x, grad_weight=outs[1], grad_bias=outs[2])
    text = f"{_DEVIATION} grad_weight = reduce_sum(T(grad) * h); grad_bias = reduce_sum(T(grad))"
    return [grad_x, *g.kernel(text, g.domain(x, range(outer)), {}, sums, **common)]


def _per_channel(x: Tensor, **operands: Any) -> dict[str, Any]:
    return {
        name: own.at_axis(1, x.rank) if isinstance(own, Tensor) else own for name, own in operands.items()
    }


@row("_native_batch_norm_legit_functional")
def _batch_norm(
    g: Builder,
    outs: list[Tensor],
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    old_mean: Tensor,
    old_var: Tensor,
    training: bool,
    momentum: Size,
    eps: Size,
) -> list[Tensor]:
    if not training:
        raise Refusal("it is not training, and yet updates its statistics")
    axes = [0, *range(2, x.rank)]
    return g.kernel(
        f"""T v = x; T m = reduce_mean(v); T spread = reduce_var(v); T r = rsqrt(spread + T(eps)); {_AFFINE}
        new_mean = T(momentum) * m + T(1 - momentum) * T(old_mean);
        new_var = T(momentum) * spread * T(count / (count - 1.0)) + T(1 - momentum) * T(old_var)""",
        g.domain(x, axes),
        _dtypes(x, y=outs[0]),
        _dtypes(x, mean=outs[1], rstd=outs[2], new_mean=outs[3], new_var=outs[4]),
        T=x.dtype,
        x=x,
        momentum=momentum,
        eps=eps,
        count=x.count_along(axes),
        **_per_channel(x, weight=_or(weight, 1.0), bias=_or(bias, -0.0), old_mean=old_mean, old_var=old_var),
    )


@row("native_batch_norm_backward")
def _batch_norm_backward(
    g: Builder,
    outs: list[Tensor | None],
    grad: Tensor,
    x: Tensor,
    weight: Tensor | None,
    running_mean: Tensor,
    running_var: Tensor,
    mean: Tensor,
    rstd: Tensor,
    training: bool,
    eps: Size,
    *options: Any,
) -> list[Tensor]:
    axes = [0, *range(2, x.rank)]
    if not training:
        mean, rstd = (
            running_mean,
            g.map(
                "y = rsqrt(T(x) + T(eps))",
                running_var._replace(dtype=working_type(x.dtype)),
                x=running_var,
                eps=eps,
            ),
        )
    centred = "T(grad) - total * share - d * (moment * r * r * share)" if training else "T(grad)"
    return g.kernel(
        f"""T d = T(x) - T(mean); T r = rstd; T share = 1 / T(count);
        T total = reduce_sum(T(grad)); T moment = reduce_sum(T(grad) * d);
        y = ({centred}) * (r * T(weight)); grad_weight = moment * r; grad_bias = total""",
        g.domain(x, axes),
        _dtypes(x, y=outs[0]),
        _dtypes(x, grad_weight=outs[1], grad_bias=outs[2]),
        T=x.dtype,
        grad=grad,
        x=x,
        count=x.count_along(axes),
        **_per_channel(x, weight=_or(weight, 1.0), mean=mean, rstd=rstd),
    )
