"""Derivatives of the copies into new tensors. A copy is linear, so it copies tangents as it does values."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

Adjoint = Callable[..., Sequence[Any]]


def differentiable(copy: Callable[..., Any], adjoint: Adjoint, sources: Sequence[Any]) -> Any:
    """`copy(*sources)`, as autograd sees an operator.

    `adjoint` moves the results' gradients back. Conversions and broadcasts are undone here.
    """
    return _Copy.apply(copy, adjoint, *sources)


def summed_to(gradient: Any, shape: Sequence[int], dtype: Any) -> Any:
    """The gradient of a tensor that was broadcast and converted, rounded once."""
    if gradient.is_complex() and not dtype.is_complex:
        gradient = gradient.real
    if gradient.shape != shape:
        wide = torch.float32 if gradient.dtype.itemsize < 4 else gradient.dtype
        gradient = gradient.to(wide).sum_to_size(shape)
    return gradient.to(dtype)


class _Copy(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(copy: Callable[..., Any], adjoint: Adjoint, *sources: Any) -> Any:
        return copy(*sources)

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        ctx.copy, ctx.adjoint, *sources = inputs
        ctx.sources = [(s.shape, s.dtype, s.device) if isinstance(s, torch.Tensor) else None for s in sources]
        first = output[0] if isinstance(output, tuple) else output
        ctx.has_tangent = first.is_floating_point() or first.is_complex()

    @staticmethod
    def backward(ctx: Any, *incoming: Any) -> tuple[Any, ...]:
        parts = zip(ctx.adjoint(*incoming), ctx.sources, ctx.needs_input_grad[2:], strict=True)
        return (
            None,
            None,
            *(summed_to(g, *own[:2]).to(own[2]) if wanted else None for g, own, wanted in parts),
        )

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        return differentiable(ctx.copy, ctx.adjoint, tangents[2:]) if ctx.has_tangent else None
