"""Every kind of problem in NumPy, and the elementwise ones in numexpr, on the same memory as the tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from indexed import KEPT, MARGIN, PAGE, IndexedProblem
from operations import UnsupportedError, compute
from problem import Launcher, Operand, Problem
from reductions import ReductionProblem, formula

EXTENSION_TYPES = {torch.bfloat16: "bfloat16", torch.float8_e4m3fn: "float8_e4m3fn"}
NUMEXPR_TEXTS = {"add": "a + b", "mul": "a * b", "multiply_add": "a * b + c", "normalize": "(a - b) * c"}


def as_array(tensor: torch.Tensor) -> Any:
    import ml_dtypes

    if tensor.dtype not in EXTENSION_TYPES:
        return tensor.numpy()
    bits = tensor.view(torch.int16 if tensor.element_size() == 2 else torch.uint8)
    return bits.numpy().view(getattr(ml_dtypes, EXTENSION_TYPES[tensor.dtype]))


def array_of(operand: Operand) -> Any:
    return np.flip(as_array(operand.view), operand.flips)


def widened(array: Any) -> Any:
    """NumPy's arithmetic on narrow floats is slower than converting them, and its sums of them are wrong."""
    return array.astype(np.float32) if array.itemsize < 4 and array.dtype.kind not in "biu" else array


def missing_erf(_: Any) -> Any:
    raise UnsupportedError("NumPy has no erf")


def elementwise(problem: Problem) -> Launcher:
    out, *inputs = arrays = [array_of(operand) for operand in problem.operands]
    calls: dict[str, Callable[..., object]] = {
        "copy": lambda a: np.copyto(out, a, casting="unsafe"),
        "add": lambda a, b: np.add(a, b, out=out, casting="unsafe"),
        "mul": lambda a, b: np.multiply(a, b, out=out, casting="unsafe"),
        "accumulate": lambda a: np.add(out, a, out=out, casting="unsafe"),
    }

    def in_steps(*_: Any) -> None:
        out[...] = compute(problem.op, np, missing_erf, [out, *map(widened, arrays[1:])])

    call: Callable[..., object] = calls.get(problem.op, in_steps)
    return Launcher(lambda: call(*inputs), lambda: problem.output.view)


def reduction(problem: ReductionProblem) -> Launcher:
    outputs, inputs = ([array_of(operand) for operand in each] for each in (problem.outputs, problem.inputs))

    def launch() -> None:
        results = formula(problem.op, np, problem.axes, [widened(array) for array in inputs])
        for output, result in zip(outputs, results, strict=True):
            output[...] = result

    return Launcher(launch, lambda: problem.outputs[0].view)


def indexed(problem: IndexedProblem) -> Launcher:
    out, *rest = [as_array(tensor) for tensor in problem.tensors]
    random = np.random.default_rng()
    margins = [(0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN)]

    def rope(high: Any, a: Any, b: Any, table: Any, positions: Any) -> Any:
        cosine, sine = np.split(table[positions.ravel()], 2, axis=1)
        high[...] = b * cosine + a * sine
        return a * cosine - b * sine

    def kv_write(new: Any, slots: Any) -> None:
        out[slots.ravel() // PAGE, :, slots.ravel() % PAGE] = widened(new) * 0.5

    def put_rows(new: Any, rows: Any) -> None:
        out[rows.ravel()] = new

    def add_rows(new: Any, rows: Any) -> None:
        out[rows.ravel()] += new  # Far quicker than add.at, and right since the case's rows are distinct.

    # These update x0 themselves.
    updates: dict[str, Callable[..., object]] = {
        "take_rows": lambda table, rows: np.take(table, rows.ravel(), axis=0, out=out, mode="wrap"),
        "lookup": lambda table, values: np.take(table, values, out=out, mode="wrap"),
        "kv_write": kv_write,
        "put_rows": put_rows,
        "add_rows": add_rows,
    }
    if problem.op in updates:
        return Launcher(lambda: updates[problem.op](*rest), lambda: problem.tensors[0])
    results: dict[str, Callable[..., Any]] = {
        "take_rows_scaled": lambda table, rows, scales: table[rows.ravel()] * scales,
        "kv_read": lambda cache, pages: cache[pages.ravel()].swapaxes(1, 2),
        "rope": rope,
        "take_along_rows": lambda table, columns: np.take_along_axis(table[: len(columns)], columns, 1),
        "pad_zero": lambda image: np.pad(image, margins),
        "pad_reflect": lambda image: np.pad(image, margins, mode="reflect"),
        "roll": lambda image: np.roll(image, [-MARGIN] * 2, [1, 2]),
        "upsample": lambda image: image.repeat(2, 2).repeat(2, 1),
        "dropout": lambda values: widened(values) / KEPT * (random.random(values.shape, np.float32) < KEPT),
    }
    latest = [out]

    def launch() -> None:
        latest[0] = results[problem.op](*rest).astype(out.dtype, copy=False)

    return Launcher(launch, lambda: torch.from_numpy(widened(latest[0])))


def numpy_launcher(problem: Problem | IndexedProblem | ReductionProblem) -> Launcher:
    if isinstance(problem, Problem):
        return elementwise(problem)
    return indexed(problem) if isinstance(problem, IndexedProblem) else reduction(problem)


def numexpr_launcher(problem: Problem | IndexedProblem | ReductionProblem) -> Launcher:
    import numexpr

    if not isinstance(problem, Problem) or problem.op not in NUMEXPR_TEXTS:
        raise UnsupportedError("numexpr runs only elementwise arithmetic")
    if any(operand.dtype not in ("float32", "float64") for operand in problem.operands):
        raise UnsupportedError("numexpr has no narrow types")
    out, *inputs = [array_of(operand) for operand in problem.operands]
    names, text = dict(zip("abc", inputs, strict=False)), NUMEXPR_TEXTS[problem.op]
    return Launcher(lambda: numexpr.evaluate(text, names, out=out), lambda: problem.output.view)


CPU_LAUNCHERS = {"numpy": numpy_launcher, "numexpr": numexpr_launcher}
