"""Each peer's way to run a problem, as its users would write it. A peer is imported when it is used."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import torch
from operations import UnsupportedError, compute
from problem import Launcher, Operand, Problem, flipped, widened


def torch_eager(problem: Problem) -> Launcher:
    out = problem.output.view
    source = problem.inputs[0]
    if problem.op == "copy" and source.flips and source.dtype == problem.output.dtype:
        # Flipping makes the copy, where its result has the layout that is wanted.
        latest = [source.view.flip(source.flips)]
        if latest[0].shape == out.shape and latest[0].stride() == out.stride():

            def flip() -> None:
                latest[0] = source.view.flip(source.flips)

            return Launcher(flip, lambda: latest[0])

    def full(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.expand_as(out)  # Keeps PyTorch from resizing `out` to inputs that all broadcast.

    functional = torch.nn.functional
    masked = torch.full((), -10000, device=out.device).to(out.dtype)
    calls: dict[str, Callable[..., object]] = {
        "copy": out.copy_,
        "add": lambda a, b: torch.add(full(a), b, out=out),
        "mul": lambda a, b: torch.mul(full(a), b, out=out),
        "multiply_add": lambda a, b, c: torch.addcmul(full(c), a, b, out=out),
        "accumulate": out.add_,
        "bias_gelu": lambda a, b: torch.ops.aten.gelu_(torch.add(a, b, out=out)),
        "scale_shift": lambda a, b, c: torch.addcmul(c, a, b, out=out).relu_(),
        "where": lambda a, b: torch.where(a, b, masked, out=out),
        "swiglu": lambda a, b: torch.mul(functional.silu(a), b, out=out),
        "normalize": lambda a, b, c: torch.mul(a - b, c, out=out),
    }
    call = calls[problem.op]
    return Launcher(lambda: call(*[flipped(x.view, x.flips) for x in problem.inputs]), lambda: out)


def torch_compile(problem: Problem) -> Launcher:
    import torch._inductor.config

    # Block sizes that were timed while other workers shared the GPU must not be kept.
    torch._inductor.config.autotune_local_cache = False
    torch.compiler.reset()
    op = problem.op
    flips = [operand.flips for operand in problem.operands]

    def statement(*views: torch.Tensor) -> None:
        values = [widened(flipped(views[k], flips[k])) for k in range(len(views))]
        views[0].copy_(compute(op, torch, torch.erf, values))

    compiled = torch.compile(statement, dynamic=False, fullgraph=True)
    views = [operand.view.detach() for operand in problem.operands]
    return Launcher(lambda: compiled(*views), lambda: views[0])


def cupy_elementwise(problem: Problem) -> Launcher:
    import cupy
    import ml_dtypes

    def as_cupy(operand: Operand) -> Any:
        dtype = ml_dtypes.bfloat16 if operand.dtype == "bfloat16" else operand.dtype
        view = operand.view
        flat = cupy.from_dlpack(operand.buffer.view(torch.uint8)).view(dtype)[view.storage_offset() :]
        strides = tuple(stride * view.element_size() for stride in view.stride())
        array = cupy.lib.stride_tricks.as_strided(flat, tuple(view.shape), strides)
        return cupy.flip(array, tuple(operand.flips)) if operand.flips else array

    out, *inputs = map(as_cupy, problem.operands)
    parameters = ", ".join(f"{'ABCDEFGH'[k]} x{k + 1}" for k in range(len(inputs)))
    kernel = cupy.ElementwiseKernel(
        parameters, "Z x0", re.sub(r"\*(x\d+)", r"\1", problem.expression), "peer"
    )
    return Launcher(lambda: kernel(*inputs, out), lambda: problem.output.view)


def slowest_first(view: torch.Tensor) -> list[int]:
    return sorted((axis for axis in range(view.dim()) if view.shape[axis] > 1), key=view.stride, reverse=True)


def as_dense_view(operand: Operand) -> tuple[torch.Tensor, Callable[[Any], Any]]:
    """A dense array, and the slices, transposition and flips that make the operand of it."""
    view = operand.view
    shape, flips = tuple(view.shape), tuple(operand.flips)
    axes = slowest_first(view)
    parent, slices = [], []
    outer, rest = operand.buffer.numel(), int(view.storage_offset())
    for stride, extent in [*((view.stride(axis), view.shape[axis]) for axis in axes), (1, 1)]:
        start, rest = divmod(rest, stride)
        if outer % stride != 0 or start + extent > outer // stride:
            raise UnsupportedError("an input is not a slice of a dense array")
        parent.append(outer // stride)
        slices.append(slice(start, start + extent))
        outer = stride
    order = [axes.index(axis) for axis in sorted(axes)] + [len(axes)]
    directions = tuple(slice(None, None, -1 if axis in flips else 1) for axis in range(len(shape)))
    return operand.buffer.view(parent), lambda x: x[tuple(slices)].transpose(order).reshape(shape)[directions]


def xla(problem: Problem) -> Launcher:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    out = problem.output
    axes = slowest_first(out.view)
    order = axes + [axis for axis in range(out.view.dim()) if axis not in axes]
    if out.view.numel() != out.buffer.numel():
        raise UnsupportedError("the output is not a dense array")
    tensors, views = zip(*map(as_dense_view, problem.operands), strict=True)
    if problem.device == "cuda":
        torch.cuda.synchronize()
    arrays = [jnp.from_dlpack(tensor).copy() for tensor in tensors]

    def statement(*dense: Any) -> Any:
        values = [view(array) for view, array in zip(views, dense, strict=True)]
        values = [x.astype("float32") if x.dtype in (jnp.float16, jnp.bfloat16) else x for x in values]
        result = compute(problem.op, jnp, jax.lax.erf, values).astype(out.dtype)
        result = jnp.broadcast_to(result, tuple(out.view.shape)).transpose(order)
        return result.reshape(dense[0].shape).copy()

    # The result takes the old output's memory, so nothing is allocated.
    compiled = jax.jit(statement, donate_argnums=0, keep_unused=True)

    def launch() -> None:
        arrays[0] = compiled(*arrays)

    def result() -> torch.Tensor:
        flat = torch.from_dlpack(arrays[0].copy().block_until_ready()).reshape(-1)
        return flat.as_strided(out.view.shape, out.view.stride())

    return Launcher(launch, result, wait=lambda: arrays[0].block_until_ready())


LAUNCHERS = {"torch": torch_eager, "torch.compile": torch_compile, "cupy": cupy_elementwise, "xla": xla}
