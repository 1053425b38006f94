"""Prepared ops."""

from __future__ import annotations

from typing import Any

from . import _core
from ._batches import Batch, BatchScalars, TraceCall, batch_of
from ._errors import value_error
from ._types import Array, Stream


class PreparedOp:
    """A kernel compiled for one set of arrays, which it keeps alive until it is closed."""

    __module__ = "scalarjit"

    def __init__(self, trace: TraceCall, prepared: _core.Prepared, arrays: tuple[Array, ...]) -> None:
        """For the package's own use: see Kernel.prepare and prepare_copy."""
        self._trace = trace
        self._prepared = prepared
        self._arrays: tuple[Array, ...] | None = arrays

    def run(self, *arrays: Any, scalars: BatchScalars = (), stream: Stream = None) -> None:
        """Runs on the present values of its own arrays, or on others that are given."""
        own = self._own()
        if not self._prepared.run(arrays or own, not arrays, scalars, False, stream):
            self._trace(arrays or own, scalars, stream, None)

    def close(self) -> None:
        """Lets go of the arrays."""
        self._arrays = None

    def __enter__(self) -> PreparedOp:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _own(self) -> tuple[Array, ...]:
        if self._arrays is None:
            raise value_error("the op is closed; prepare it again")
        return self._arrays


class PreparedBatch(PreparedOp):
    def __init__(self, kernel: _core.Kernel, trace: TraceCall, batch: Batch) -> None:
        if not batch.arrays:
            raise value_error("a prepared batch needs at least one item")
        super().__init__(trace, _core.prepare(kernel, *batch), batch.arrays)
        self._width = batch.width

    def run(self, *items: Any, scalars: BatchScalars = (), stream: Stream = None) -> None:
        """Runs on the present values of its own items, or on as many others."""
        own = Batch(self._own(), self._width)
        batch = batch_of(items) if items else own
        if (len(batch.arrays), batch.width) != (len(own.arrays), own.width):
            raise value_error(
                f"the op has {len(own.arrays) // own.width} item(s) of {own.width} array(s), but the run "
                f"gives {len(items)} of {batch.width}"
            )
        if not self._prepared.run(batch.arrays, not items, *batch.flat_scalars(scalars), stream):
            batch.trace(self._trace, scalars, stream)
