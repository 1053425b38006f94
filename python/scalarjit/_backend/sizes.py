"""Numbers that may be symbolic. They are SymPy's expressions, since comparing those adds no guard."""

import functools
from typing import Any, TypeAlias

import sympy
import torch

from .._core import Extent, RunScalar
from .._fusion import Fusion

Size: TypeAlias = Any
Shape: TypeAlias = tuple[Size, ...]

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


class Refusal(Exception):
    """Leaves an operation to PyTorch. Its message is the reason, for the user."""


def plain(number: Any) -> Size:
    """One of Python's numbers if it has no symbols, and otherwise an expression."""
    own = number.node.expr if isinstance(number, SYMBOLIC) else number
    if not isinstance(own, sympy.Basic) or own.free_symbols:
        return own
    return bool(own) if own.is_Boolean else int(own) if own.is_Integer else float(own)


def is_symbolic(number: object) -> bool:
    return isinstance(plain(number), sympy.Basic)


def static(number: Size) -> Any:
    if is_symbolic(number):
        raise Refusal("it needs a constant where the graph has a symbol")
    return plain(number)


def _evaluate(formula: Any, values: dict[Any, Any], known: dict[Any, Any]) -> Any:
    if isinstance(formula, tuple):
        return tuple(_evaluate(part, values, known) for part in formula)
    if not isinstance(formula, sympy.Basic):
        return formula
    if formula not in known:
        known[formula] = plain(formula.xreplace(values))
    return known[formula]


class Sizes:
    """The numbers that a graph needs at each run, as formulas of its symbols."""

    def __init__(self, fusion: Fusion, examples: dict[Any, Any]) -> None:
        self._fusion = fusion
        self._examples = {symbol: sympy.sympify(example) for symbol, example in examples.items()}
        self._hints: dict[Any, Any] = {}
        self._extents: dict[Any, Extent] = {}
        self._scalars: dict[Any, RunScalar] = {}
        self._formulas: list[Any] = []

    def hint(self, formula: Any) -> Any:
        """Its value at the examples."""
        return _evaluate(formula, self._examples, self._hints)

    def extent(self, size: Size) -> int | Extent:
        own = size if type(size) is int else plain(size)
        if isinstance(own, int):
            return own
        if own not in self._extents:
            self._extents[own] = self._fusion.extent(self.hint(own))
        return self._extents[own]

    def extents(self, shape: Shape) -> list[int | Extent]:
        return [*map(self.extent, shape)]

    def scalar(self, number: Size) -> RunScalar:
        if number not in self._scalars:
            self._scalars[number] = self._fusion.scalar()
        return self._scalars[number]

    def note(self, formula: Any) -> int:
        """Where a run finds the value of a number, or of tuples of them."""
        self._formulas.append(formula)
        return len(self._formulas) - 1

    def evaluator(self) -> Any:
        """From the symbols' values, the program's extents and scalars, and all that was noted."""
        symbols = [*self._examples]
        formulas = ((*self._extents,), (*self._scalars,), (*self._formulas,))

        @functools.lru_cache(maxsize=256)
        def evaluate(*values: Any) -> Any:
            return _evaluate(formulas, dict(zip(symbols, map(sympy.sympify, values), strict=True)), {})

        return evaluate
