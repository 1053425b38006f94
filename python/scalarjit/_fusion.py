"""Fusions: graphs of kernels, which compile to programs of few."""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from . import _core, _types
from ._adapter import stream_handle
from ._core import Extent, RunScalar, Value
from ._errors import type_error, value_error
from ._frameworks import adapter_of
from ._kernel import Kernel
from ._types import Array, Number, Stream, dtype_name

__all__ = ["Fusion", "Layout", "Program", "Value"]

Extents: TypeAlias = Sequence[int | Extent]
External: TypeAlias = Callable[[list[Any], list[Any], int], object]


class Layout(NamedTuple):
    """A type and a shape. Strides count elements, and with none it is row-major."""

    dtype: object
    shape: Extents
    strides: Extents = ()


class Fusion:
    """A graph of kernels, views and external steps, which compiles to few kernels and a memory plan.

    One thread at a time may add to it. An error names the node, and leaves the graph as it was.
    """

    __module__ = "scalarjit"

    def __init__(self) -> None:
        self._core = _core.Fusion()
        self._steps: list[External] = []

    def extent(self, example: int) -> Extent:
        """A number that each run gives. The nodes are checked, and first compiled, for the example."""
        return self._core.extent(example)

    def scalar(self) -> RunScalar:
        """A node's scalar that each run gives."""
        return self._core.scalar()

    def input(self, layout: Layout | Array, name: str = "") -> Value:
        """An array stands for its own layout, here and wherever a layout is wanted."""
        return self._core.input(_plain(layout), name)

    def call(
        self,
        kernel: Kernel,
        *values: Value,
        scalars: Sequence[Number | RunScalar] = (),
        dtypes: Sequence[object] = (),
        shape: Extents | None = None,
        reduced: Sequence[int] = (),
        name: str = "",
    ) -> Value:
        """Takes a value for each operand that is not `out`. Of several results, `value[k]` is the k-th.

        Args:
            dtypes: The types of the `out` operands. By default a floating result keeps the type of the first
                floating input, and any other has its own.
            shape: The call's shape, to which the values then broadcast.
            reduced: The results that have one value a group. Only opaque text needs it.
        """
        return self._core.call(kernel, values, scalars, [*map(dtype_name, dtypes)], shape, reduced, name)

    def concat(self, values: Sequence[Value], axis: int = 0) -> Value:
        return self._core.concat(values, axis)

    def store(self, value: Value, layout: Layout | Array) -> Value:
        """The same value, which external steps see with these strides."""
        return self._core.store(value, _plain(layout))

    def external(
        self, step: External, values: Sequence[Value], results: Sequence[Layout | Array], name: str = ""
    ) -> Value:
        """A step that runs `step(inputs, results, stream)`, which must fill its results on that stream.

        The two lists have arrays of the framework of the run's first array.
        """
        if not callable(step):
            raise type_error(f"the step is a {type(step).__name__}, but must be a function")
        value = self._core.external(len(self._steps), values, [*map(_plain, results)], name)
        self._steps.append(step)
        return value

    def output(self, value: Value, layout: Layout | Array | None = None) -> None:
        """By default it is row-major."""
        if layout is None:
            self._core.output(value)
        else:
            self._core.output(value, _plain(layout))

    def update(self, input: Value, value: Value) -> None:
        """Has each run leave the value in an input, or in a view of one. All nodes see the old values."""
        self._core.update(input, value)

    def compile(self, device: object, *, alignment: int = 0) -> Program:
        """Fuses the nodes, plans their memory, and compiles the kernels on all cores.

        Args:
            device: "cuda", "cuda:1", "cpu", "host" or "simulator", or anything that prints as one.
            alignment: A promise that every array starts at a multiple of this many bytes.
        """
        found = re.fullmatch(r"(cuda)(?::(\d{1,4}))?|cpu|host|(simulator)", str(device))
        if not found:
            raise value_error(f"the device is {device!r}, but must be 'cuda', 'cuda:N', 'cpu' or 'simulator'")
        program = self._core.compile(found[1] or found[3] or "host", int(found[2] or 0), alignment)
        return Program(program, tuple(self._steps))

    def explain(self) -> str:
        """What Program.explain would give. It compiles nothing."""
        return self._core.explain()

    def save(self) -> str:
        """As JSON, for load() and the command line."""
        return self._core.save()

    @classmethod
    def load(cls, saved: str, steps: Mapping[str, External] | None = None) -> Fusion:
        """An external step is found by its name. One that is missing fails when it is run."""
        fusion, known = cls(), steps or {}
        fusion._core, fusion._steps = _core.Fusion.load(saved, [*known]), [*known.values()]
        return fusion


class Program:
    """A Fusion compiled for a device. Any number of threads may run it at once.

    `extents` are the values of the dynamic ones, in the order declared. A run finds them in its arrays'
    shapes and strides if it is given none, and the other methods then take the examples.
    """

    __module__ = "scalarjit"

    def __init__(self, core: _core.Program, steps: Sequence[External]) -> None:
        """For the package's own use: see Fusion.compile."""
        self._core = core
        self._steps = steps

    def __call__(
        self,
        *inputs: Array,
        scalars: Sequence[Number] = (),
        extents: Sequence[int] | None = None,
        stream: Stream = None,
    ) -> tuple[Any, ...]:
        """Runs it, and gives its outputs as new arrays of the inputs' framework."""
        if not inputs:
            raise value_error("with no input there is no framework for the outputs; give them to run()")

        def make(*layout: Any) -> Any:
            handle = None if stream is None else stream_handle(stream)
            return adapter_of(type(inputs[0])).empty(inputs[0], _types.Layout(*layout), None, handle)

        return tuple(
            self._core.run(inputs, make, scalars, extents, stream, self._caller(inputs))[len(inputs) :]
        )

    def run(
        self,
        *arrays: Array,
        scalars: Sequence[Number] = (),
        extents: Sequence[int] | None = None,
        stream: Stream = None,
    ) -> None:
        """Runs it on its inputs and then its outputs, by default on the framework's current stream."""
        self._core.run(arrays, None, scalars, extents, stream, self._caller(arrays))

    def workspace_size(self, extents: Sequence[int] = ()) -> int:
        """The bytes that its temporaries share."""
        return self._core.workspace_size(extents or self._core.examples)

    def kernel_count(self, extents: Sequence[int] = ()) -> int:
        """Its steps, less the external ones."""
        return self._core.kernel_count(extents or self._core.examples)

    def explain(self, extents: Sequence[int] = ()) -> str:
        """Each step's nodes, text and traffic, and why it ends there. The wording may change."""
        return self._core.explain(extents)

    def _caller(self, arrays: Sequence[Array]) -> Callable[[int, list[Any], list[Any], int], None]:
        def call(number: int, inputs: list[Any], results: list[Any], stream: int) -> None:
            convert = _converter_for(arrays)
            self._steps[number]([*map(convert, inputs)], [*map(convert, results)], stream)

        return call


def _converter_for(arrays: Sequence[Array]) -> Callable[[Any], Any]:
    """The from_dlpack of the first array's package. Without one, a step gets objects with a __dlpack__."""
    types = type(arrays[0]).__mro__ if arrays else ()
    packages = (importlib.import_module(own.__module__.partition(".")[0]) for own in types)
    return next((own.from_dlpack for own in packages if hasattr(own, "from_dlpack")), lambda array: array)


def _plain(layout: Layout | Array) -> tuple[str, Extents, Extents, int]:
    if isinstance(layout, Layout):
        return dtype_name(layout.dtype), layout.shape, layout.strides, 0
    return *_core.describe(layout, "the layout", 0), 0
