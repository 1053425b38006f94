"""Kernels and prepared ops."""

from __future__ import annotations

from collections.abc import Sequence

from . import _core
from ._types import Array, Backend, Number, Stream, dtype_name


class PreparedOp:
    """A kernel compiled for one set of arrays, which it keeps alive until it is closed."""

    __module__ = "scalarjit"

    def __init__(self, prepared: _core.Prepared, arrays: tuple[Array, ...]) -> None:
        """For the package's own use: see Kernel.prepare and prepare_copy."""
        self._prepared = prepared
        self._arrays: tuple[Array, ...] | None = arrays

    def run(self, *, scalars: Sequence[Number] = (), stream: Stream = None) -> None:
        """Runs on the arrays' present values."""
        arrays = self._arrays
        if arrays is None:
            raise ValueError("the op is closed; prepare it again")
        self._prepared.run(arrays, scalars, stream)

    def close(self) -> None:
        """Lets go of the arrays."""
        self._arrays = None

    def __enter__(self) -> PreparedOp:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Kernel(_core.Kernel):
    """An expression such as `*x0 = *x1 + *x2`, ready to run on arrays of any types and layouts.

    `kernel(*arrays, scalars=(), stream=None)` runs it, by default on the framework's current stream. The
    arrays are x0, x1, ... and the scalars s0, s1, ... Any number of threads may call it.
    """

    __module__ = "scalarjit"

    def __init__(
        self,
        expression: str,
        *,
        scalars: Sequence[object] = (),
        preamble: str = "",
        kinds: Sequence[str] = (),
        fast_math: bool = False,
        backend: Backend = "cuda",
    ) -> None:
        """Reads the text and compiles nothing.

        Args:
            scalars: The types of s0, s1, ..., as names or as a framework's types.
            preamble: Helper functions, placed before the expression.
            kinds: "in", "out", "inout", "raw", "raw_out" or "automatic" for x0, x1, ... Those left out are
                inferred.
            fast_math: Allows fused multiply-add and approximate functions.
            backend: "host" runs the kernel on the CPU, for testing.
        """
        if isinstance(scalars, str) or isinstance(kinds, str):
            raise TypeError('scalars and kinds are lists of names, as in scalars=["f32"]')
        super().__init__(expression, [*map(dtype_name, scalars)], preamble, kinds, fast_math, backend)

    def prepare(self, *arrays: Array) -> PreparedOp:
        """Compiles a kernel with these arrays' shapes and strides as constants."""
        return PreparedOp(self._prepare(arrays), arrays)

    def source(self, *arrays: Array, arch: str | None = None, prepared: bool = False) -> str:
        """The CUDA source of a call on these arrays, or of a prepared op. It needs no GPU.

        `arch` is a name such as "sm_90", and defaults to that of the arrays' GPU.
        """
        source: str = self._inspect(arrays, arch, prepared)["source"]
        return source

    def explain(self, *arrays: Array, arch: str | None = None, prepared: bool = False) -> str:
        """The plan behind source(), and why it was chosen. The wording may change between releases."""
        facts = self._inspect(arrays, arch, prepared)
        del facts["source"]
        operands, weighed = facts.pop("operands"), facts.pop("weighed")
        rows = [*facts.items()]
        rows += [(f"x{k}", "{} {}, strides {}: {}".format(*operand)) for k, operand in enumerate(operands)]
        rows += [("weighed", f"{cost:.3f}  {plan}") for plan, cost in weighed]
        return "\n".join(f"{label:13}{value}" for label, value in rows)
