"""Kernels."""

from __future__ import annotations

import hashlib
import json
import operator
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from . import _core
from ._batches import BatchScalars, Items, batch_of
from ._errors import type_error, value_error
from ._prepared_op import PreparedBatch, PreparedOp
from ._types import Array, Backend, OutOfRange, Stream, dtype_name

Axes: TypeAlias = tuple[int, ...] | Literal["all"]
AxesLike: TypeAlias = int | Sequence[int] | Literal["all"] | None


class Tuning(NamedTuple):
    """Overrides of the planner's choices. They change at most the order in which a reduction rounds."""

    schedule: str | None = None
    """A name such as "direct" or "tiled"."""
    tile: Sequence[int] = ()
    """An extent for each of the merged axes that explain() lists."""
    threads: int = 0
    """Threads in a block, or 0 for the planner's choice."""
    two_passes: bool = False
    """Lets inputs first be copied into the output's order, where one pass would be much slower."""


class Definition(NamedTuple):
    """All that a Kernel is, in plain values."""

    expression: str
    scalars: Sequence[str]
    preamble: str
    kinds: Sequence[str]
    fast_math: bool
    backend: Backend
    tuning: Tuning
    reduce_axes: Axes
    batch_invariant: bool
    out_of_range: OutOfRange
    shape: Sequence[int] | None = None
    operand_names: Sequence[str] = ()
    scalar_names: Sequence[str] = ()


class Texts(NamedTuple):
    expression: str
    preamble: str

    def included(self) -> str:
        """A digest that covers what their included files hold now. It is empty if there can be none."""
        if "include" not in self.preamble and "include" not in self.expression:
            return ""
        return hashlib.sha256(_core.scan_texts(self, ())[0]).hexdigest()


def tuning_of(tuning: Tuning | None) -> Tuning:
    if not isinstance(tuning, Tuning | None):
        raise type_error(f"tuning is a {type(tuning).__name__}, but must be a scalarjit.Tuning")
    return Tuning() if tuning is None else tuning._replace(tile=_integers(tuning.tile, "the tile"))


def axes_of(axes: AxesLike) -> Axes:
    if isinstance(axes, str):
        if axes != "all":
            raise value_error(f'reduce_axes is {axes!r}, but must be an axis, a sequence of them or "all"')
        return "all"
    return () if axes is None else _integers(axes, "reduce_axes")


def extents_of(shape: int | Sequence[int], what: str = "the shape") -> tuple[int, ...]:
    extents = _integers(shape, what)
    if any(extent < 0 for extent in extents):
        raise value_error(f"{what} is {extents}, but no extent may be negative")
    return extents


def _dynamic_axes(dynamic: Mapping[int, int]) -> list[tuple[int, int]]:
    if not isinstance(dynamic, Mapping):
        raise type_error(
            f"dynamic is {dynamic!r}, but must give each axis its largest extent, as {{1: 4096}}"
        )
    axes, extents = (
        _integers([*dynamic], "dynamic's axes"),
        _integers([*dynamic.values()], "dynamic's extents"),
    )
    if any(abs(axis) >= 2**31 for axis in axes) or any(abs(extent) >= 2**63 for extent in extents):
        raise value_error(f"dynamic is {dynamic!r}, which no call's axes and extents could be")
    return [*zip(axes, extents, strict=True)]


def _integers(given: Any, what: str) -> tuple[int, ...]:
    is_many = not isinstance(given, int) and (isinstance(given, Sequence) or getattr(given, "ndim", 0) > 0)
    values = tuple(given) if is_many else (given,)
    try:
        # One of PyTorch's symbolic integers stays as it is.
        return tuple(v if isinstance(v, int) or hasattr(v, "node") else operator.index(v) for v in values)
    except TypeError:
        raise type_error(f"{what} is {given!r}, but must be an integer or a sequence of them") from None


class Kernel(_core.Kernel):
    """An expression such as `*x0 = *x1 + *x2`, ready to run on arrays of any types and layouts.

    `kernel(*arrays, scalars=(), stream=None, shape=None)` runs it, by default on the framework's current
    stream. Unless they are named, the arrays are x0, x1, ... and the scalars s0, s1, ... Any number of
    threads may call it.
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
        backend: Backend = "auto",
        tuning: Tuning | None = None,
        reduce_axes: AxesLike = None,
        batch_invariant: bool = False,
        out_of_range: OutOfRange = "stop",
        operand_names: Sequence[str] = (),
        scalar_names: Sequence[str] = (),
    ) -> None:
        """Reads the text and compiles nothing.

        Args:
            scalars: The types of s0, s1, ..., as names or as a framework's types.
            preamble: Helper functions, placed before the expression.
            kinds: "in", "out", "inout", "indexed", "indexed_out", "raw", "raw_out" or "automatic" for x0, x1,
                ... Those left out are inferred.
            fast_math: Allows fused multiply-add and approximate functions.
            backend: By default a call runs where its arrays are. "cuda" or "host" insists on one place.
            reduce_axes: The axis or axes that `reduce_sum` and its like run along, or "all".
            batch_invariant: Makes a group's bits depend only on its own values, at some cost in speed.
            out_of_range: With "report", a bad coordinate leaves the GPU usable, for check_indices() to raise.
            operand_names: Names for all the arrays. An ordinary one's stands for its element: `y = a * x`.
            scalar_names: Names for all the scalars, beside those.
        """
        if any(isinstance(given, str) for given in (scalars, kinds, operand_names, scalar_names)):
            raise type_error('scalars, kinds and the like are lists of names, as in scalars=["f32"]')
        names = [*map(dtype_name, scalars)]
        self._definition = Definition(
            *(expression, names, preamble, [*kinds], fast_math, backend, tuning_of(tuning)),
            reduce_axes=axes_of(reduce_axes),
            batch_invariant=batch_invariant,
            out_of_range=out_of_range,
            operand_names=[*operand_names],
            scalar_names=[*scalar_names],
        )
        self._construct()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._construct()

    def with_shape(self, shape: int | Sequence[int]) -> Kernel:
        """The same kernel for calls of this shape, to which the inputs then broadcast."""
        return self._varied(self._definition._replace(shape=extents_of(shape)))

    def over(self, axes: AxesLike) -> Kernel:
        """The same kernel for other reduced axes."""
        return self._varied(self._definition._replace(reduce_axes=axes_of(axes)))

    def prepare(
        self,
        *arrays: Array,
        shape: int | Sequence[int] | None = None,
        dynamic: Mapping[int, int] | None = None,
    ) -> PreparedOp:
        """Compiles a kernel with these arrays' shapes and strides as constants.

        `dynamic` gives the largest extent of each axis of the call that may vary. The op then runs on arrays
        with any strides and never compiles again.
        """
        kernel = self if shape is None else self.with_shape(shape)
        if dynamic is None:
            return PreparedOp(kernel._trace, _core.prepare(kernel, arrays, 0), arrays)
        return PreparedOp(
            kernel._trace, _core.prepare_dynamic(kernel, arrays, _dynamic_axes(dynamic)), arrays
        )

    def batch(self, items: Items, *, scalars: BatchScalars = (), stream: Stream = None) -> None:
        """Gives what a call on each item's arrays would, in few launches.

        The items have the same types, and none may write what another reads or writes. `scalars` is one list
        for all of them, or a list for each.
        """
        batch = batch_of(items)
        if not _core.batch(self, *batch, *batch.flat_scalars(scalars), stream):
            batch.trace(self._trace, scalars, stream)

    def prepare_batch(self, items: Items) -> PreparedOp:
        """batch() as a prepared op."""
        return PreparedBatch(self, self._trace, batch_of(items))

    def compile_ahead(self, *arrays: Array) -> bool:
        """Whether a call's best kernel is ready. If not, its compile starts in the background."""
        return self._compile_ahead(arrays)

    def source(self, *arrays: Array, arch: str | None = None, prepared: bool = False) -> str:
        """The source of a call on these arrays, or of a prepared op. It needs no GPU.

        `arch` is a name such as "sm_90", and defaults to that of the arrays' device.
        """
        source: str = _core.inspect(self, arrays, arch, prepared)["source"]
        return source

    def ir(self, *arrays: Array, arch: str | None = None) -> str:
        """The text as the library understands it for these arrays. The form may change between releases."""
        ir: str = _core.inspect(self, arrays, arch, False)["ir"]
        return ir

    def explain(self, *arrays: Array, arch: str | None = None, prepared: bool = False) -> str:
        """The plan behind source(), and why it was chosen. The wording may change between releases."""
        facts = _core.inspect(self, arrays, arch, prepared)
        del facts["source"], facts["ir"]
        operands, notes, weighed = map(facts.pop, ["operands", "notes", "weighed"])
        rows = [*facts.items()]
        rows += [(name, "{} {}, strides {}: {}".format(*operand)) for name, *operand in operands]
        rows += [("note", note) for note in notes]
        rows += [("weighed", f"{cost:.3f}  {plan}") for plan, cost in weighed]
        return "\n".join(f"{label:12} {value}" for label, value in rows)

    def _construct(self) -> None:
        super().__init__(self._definition)
        self._included = Texts(self._definition.expression, self._definition.preamble).included()

    def _varied(self, definition: Definition) -> Kernel:
        varied = type(self).__new__(type(self))
        vars(varied).update(vars(self), _definition=definition)
        _core.Kernel.__init__(varied, definition, self)
        return varied

    def _trace(self, arrays: tuple[Array, ...], scalars: Any, stream: Stream, shape: Any) -> None:
        """Makes the call as an operator, which PyTorch's tracers record."""
        from . import _operators

        kernel = self if shape is None else self.with_shape(shape)
        identity = json.dumps([kernel._definition, kernel._included])
        _operators.call_kernel(kernel, identity, kernel._definition.operand_names, arrays, scalars, stream)
