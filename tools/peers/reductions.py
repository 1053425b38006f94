"""Sums, softmaxes, norms and quantisations in PyTorch, torch.compile and XLA. CuPy does not run them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from launchers import as_dense_view
from operations import UnsupportedError
from problem import DTYPE_NAMES, Launcher, Operand, flipped, make_operand, widened
from torch import Tensor
from torch.nn import functional

Axes = tuple[int, ...]
FP8_LARGEST = 448
TWO_OUTPUTS = {"min_max", "mean_var", "add_rms_norm", "quantize"}


def formula(op: str, xp: Any, axes: Axes, x: Sequence[Any]) -> tuple[Any, ...]:
    """The outputs from the inputs, with the array library `xp`."""

    def over(name: str, v: Any) -> Any:
        return getattr(xp, name)(v, axis=axes[0] if name == "argmax" else axes, keepdims=True)

    def logsumexp(v: Any) -> Any:
        top = over("amax", v)
        return top + xp.log(over("sum", xp.exp(v - top)))

    def softmax(v: Any) -> Any:
        e = xp.exp(v - over("amax", v))
        return e / over("sum", e)

    def centred(v: Any) -> Any:
        return v - over("mean", v)

    def normed(v: Any, epsilon: float) -> Any:
        return v * (over("mean", v * v) + epsilon) ** -0.5

    def quantize(v: Any) -> tuple[Any, Any]:
        top = xp.clip(over("amax", xp.abs(v)), min=1e-12)
        return v * (FP8_LARGEST / top), top / FP8_LARGEST

    formulas: dict[str, Callable[[], tuple[Any, ...]]] = {
        "sum": lambda: (over("sum", x[0]),),
        "mean": lambda: (over("mean", x[0]),),
        "max": lambda: (over("amax", x[0]),),
        "argmax": lambda: (over("argmax", x[0]),),
        "dot": lambda: (over("sum", x[0] * x[1]),),
        "norm": lambda: (xp.sqrt(over("sum", x[0] * x[0])),),
        "min_max": lambda: (over("amin", x[0]), over("amax", x[0])),
        "mean_var": lambda: (over("mean", x[0]), over("mean", centred(x[0]) ** 2)),
        "any_nonfinite": lambda: (over("any", ~xp.isfinite(x[0])),),
        "logsumexp": lambda: (logsumexp(x[0]),),
        "softmax": lambda: (softmax(x[0]),),
        "log_softmax": lambda: (x[0] - logsumexp(x[0]),),
        "softmax_backward": lambda: (x[0] * (x[1] - over("sum", x[0] * x[1])),),
        "rms_norm": lambda: (normed(x[0], 1e-6) * x[1],),
        "add_rms_norm": lambda: (normed(x[0] + x[1], 1e-6) * x[2], x[0] + x[1]),
        "standardize": lambda: (normed(centred(x[0]), 1e-5),),
        "layer_norm": lambda: (normed(centred(x[0]), 1e-5) * x[1] + x[2],),
        "quantize": lambda: quantize(x[0]),
    }
    if op not in formulas or (op == "argmax" and len(axes) > 1):
        raise UnsupportedError(f"'{op}' over {axes} is not among {', '.join(formulas)}")
    return formulas[op]()


def own_kernel(op: str, axes: Axes, x: Sequence[Tensor]) -> Callable[[], tuple[Tensor, ...]]:
    """What eager code would call: PyTorch's own kernel where it has one."""
    v = x[0]
    calls: dict[str, Callable[[], tuple[Tensor, ...]]] = {
        "norm": lambda: (torch.linalg.vector_norm(v, dim=axes, keepdim=True),),
        "mean_var": lambda: torch.var_mean(v, dim=axes, correction=0, keepdim=True)[::-1],
        "logsumexp": lambda: (torch.logsumexp(v, dim=axes, keepdim=True),),
    }
    if len(axes) == 1:
        calls["softmax"] = lambda: (torch.softmax(v, axes[0]),)
        calls["log_softmax"] = lambda: (torch.log_softmax(v, axes[0]),)
    if axes == (v.dim() - 1,) and all(weight.numel() == v.shape[-1] for weight in x[1:]):
        weights = [weight.flatten() for weight in x[1:]]
        calls["rms_norm"] = lambda: (functional.rms_norm(v, v.shape[-1:], weights[0], eps=1e-6),)
        calls["layer_norm"] = lambda: (functional.layer_norm(v, v.shape[-1:], weights[0], weights[1]),)
    return calls.get(op, lambda: formula(op, torch, axes, x))


def operand_for(operand: dict[str, Any], shape: list[int], device: str) -> Operand:
    is_fp8 = operand["dtype"] == "f8e4m3"
    dtype = "uint8" if is_fp8 else DTYPE_NAMES[operand["dtype"]]
    made = make_operand(operand.get("shape", shape), operand["strides"], operand["offset"], dtype, device)
    if is_fp8:
        made.dtype, made.view = "float8_e4m3fn", made.view.view(torch.float8_e4m3fn)
    return made


class ReductionProblem:
    """Like `Problem`, for a case with `reduce_axes`. Its outputs come first, and x0 is the one checked."""

    def __init__(self, case: dict[str, Any], device: str) -> None:
        self.op: str = case.get("op", "")
        self.axes = tuple(axis % len(case["shape"]) for axis in case["reduce_axes"])
        operands = [operand_for(operand, case["shape"], device) for operand in case["operands"]]
        count = 2 if self.op in TWO_OUTPUTS else 1
        self.outputs, self.inputs = operands[:count], operands[count:]

    def values(self) -> list[Tensor]:
        return [flipped(operand.view, operand.flips) for operand in self.inputs]

    def expected(self) -> Tensor:
        result: Tensor = formula(self.op, torch, self.axes, [widened(value) for value in self.values()])[0]
        return result

    def agrees(self, found: Tensor, expected: Tensor) -> bool:
        """Peers round in different places, so this only tells a right operation from a wrong one."""
        found, expected = found.float().reshape(expected.shape), expected.float()
        return bool((found - expected).abs().max() <= 0.07 * expected.abs().max())

    def launcher(self, peer: str) -> Launcher:
        if peer == "xla":
            return self.xla()
        latest: list[Any] = [self.outputs[0].view]
        if peer == "torch":
            call = own_kernel(self.op, self.axes, self.values())

            def launch() -> None:
                pairs = zip(call(), self.outputs, strict=True)
                latest[:] = [result.to(output.view.dtype) for result, output in pairs]

            return Launcher(launch, lambda: latest[0])
        if peer != "torch.compile":
            raise UnsupportedError("CuPy does not run the reductions")

        def statement() -> None:
            results = formula(self.op, torch, self.axes, [widened(value) for value in self.values()])
            for output, result in zip(self.outputs, results, strict=True):
                output.view.copy_(result)

        torch.compiler.reset()
        return Launcher(torch.compile(statement, dynamic=False, fullgraph=True), lambda: latest[0])

    def xla(self) -> Launcher:
        import jax
        import jax.numpy as jnp

        jax.config.update("jax_enable_x64", True)
        tensors, views = zip(*map(as_dense_view, self.inputs), strict=True)
        if tensors[0].is_cuda:
            torch.cuda.synchronize()
        arrays = [jnp.from_dlpack(tensor).copy() for tensor in tensors]

        def statement(*dense: Any) -> list[Any]:
            values = [view(array) for view, array in zip(views, dense, strict=True)]
            values = [x.astype("float32") if x.dtype in (jnp.float16, jnp.bfloat16) else x for x in values]
            results = formula(self.op, jnp, self.axes, values)
            return [result.astype(output.dtype) for result, output in zip(results, self.outputs, strict=True)]

        compiled = jax.jit(statement)
        latest = compiled(*arrays)

        def launch() -> None:
            latest[:] = compiled(*arrays)

        def result() -> Tensor:
            return torch.from_dlpack(latest[0].astype("float32").block_until_ready())

        return Launcher(launch, result, wait=lambda: latest[0].block_until_ready())
