"""The operations that a case's "op" names, for the peers that cannot run its expression."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any


class UnsupportedError(Exception):
    """The peer has no way to express the case."""


def compute(op: str, xp: Any, erf: Callable[[Any], Any], x: Sequence[Any]) -> Any:
    """The new x0 from the values of x0, x1, ..., with the array library `xp`."""

    def gelu(v: Any) -> Any:
        return 0.5 * v * (1 + erf(v * 0.70710678))

    formulas: dict[str, Callable[[], Any]] = {
        "copy": lambda: x[1],
        "add": lambda: x[1] + x[2],
        "mul": lambda: x[1] * x[2],
        "multiply_add": lambda: x[1] * x[2] + x[3],
        "accumulate": lambda: x[0] + x[1],
        "bias_gelu": lambda: gelu(x[1] + x[2]),
        "scale_shift": lambda: xp.clip(x[1] * x[2] + x[3], min=0),
        "where": lambda: xp.where(x[1], x[2], -10000.0),
        "swiglu": lambda: x[1] / (1 + xp.exp(-x[1])) * x[2],
        "normalize": lambda: (x[1] - x[2]) * x[3],
    }
    if op not in formulas:
        raise UnsupportedError(f"unknown op '{op}'; the ops are {', '.join(formulas)}")
    return formulas[op]()
