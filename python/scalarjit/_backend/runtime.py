"""Runs a translated graph: the library walks the steps, and calls back for those that are PyTorch's."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import torch

from .. import _core
from .._fusion import Program
from .tensors import DTYPES

# What the kernels are promised of an input, and what they take for granted of any other buffer.
INPUT_ALIGNMENT, RESULT_ALIGNMENT = 16, 32

view_of = torch._C._dynamo.guards._reinterpret_tensor


@dataclasses.dataclass
class Run:
    known: Sequence[Any]
    """The value of each formula that the graph's Sizes noted."""
    objects: dict[object, Any]
    """The values that no kernel touches, for as long as they are needed."""
    stand_ins: list[tuple[Any, Any]] = dataclasses.field(default_factory=list)
    """Each input that was not aligned, and the copy that the kernels have."""
    outputs: Any = None


Getter: TypeAlias = Callable[[Run, list[Any]], Any]
"""One of a step's arguments, from its buffers."""


def _have_one_layout(first: Any, second: Any) -> bool:
    steps = zip(first.shape, first.stride(), second.stride(), strict=True)
    return not second.is_neg() and all(size < 2 or own == other for size, own, other in steps)


def _is_sole_owner(tensor: Any, size: int) -> bool:
    """Whether the tensor's memory has just so many bytes, and would be freed with it."""
    storage = tensor.untyped_storage()
    holders = tensor._use_count(), torch._C._storage_Use_Count(storage._cdata)
    return holders == (1, 2) and storage.resizable() and storage.nbytes() == size


class Arrival(NamedTuple):
    """A tensor that comes from PyTorch, as one in a list."""

    position: int
    dtype: torch.dtype
    layout: int | None
    """Among the known numbers, the shape, strides and span that the program counts on, if it does."""

    def settle(self, tensor: Any, known: Sequence[Any], alignment: int) -> Any:
        """The tensor, or if it is not as promised a copy that is."""
        if self.layout is None:
            return tensor
        shape, strides, span = known[self.layout]
        if tensor.shape == shape and tensor.dtype == self.dtype and not tensor.is_neg():
            own = tensor.stride()
            if own == strides or all(n < 2 or a == b for n, a, b in zip(shape, own, strides, strict=True)):
                if tensor.data_ptr() % alignment == 0:
                    return tensor
                return view_of(view_of(tensor, (span,), (1,), 0).clone(), shape, strides, 0)
        return torch.empty_strided(shape, strides, dtype=self.dtype, device=tensor.device).copy_(tensor)


@dataclasses.dataclass
class Call:
    """A step that PyTorch runs."""

    function: Callable[..., Any]
    args: Any
    kwargs: Any
    has_many_results: bool = False
    getters: list[tuple[Any, Getter]] = dataclasses.field(default_factory=list)
    """The position or name of each argument that is no constant."""
    tensors: list[Arrival] = dataclasses.field(default_factory=list)
    objects: list[tuple[int, object]] = dataclasses.field(default_factory=list)
    """The position of each other result, and its key."""
    last_uses: list[object] = dataclasses.field(default_factory=list)

    def arguments(self, run: Run, buffers: list[Any]) -> Any:
        args, kwargs = [*self.args], {**self.kwargs}
        for place, getter in self.getters:
            (args if type(place) is int else kwargs)[place] = getter(run, buffers)
        return args, kwargs

    def __call__(self, run: Run, buffers: list[Any]) -> list[Any]:
        args, kwargs = self.arguments(run, buffers)
        results = self.function(*args, **kwargs)
        if not self.has_many_results:
            results = [results]
        for position, key in self.objects:
            run.objects[key] = results[position]
        for key in self.last_uses:
            del run.objects[key]
        return [own.settle(results[own.position], run.known, RESULT_ALIGNMENT) for own in self.tensors]


def _set_apart(buffers: list[Any]) -> None:
    """A result of PyTorch's may be serving as its own copy, which the caller must not notice."""
    seen = set()
    for position, buffer in enumerate(buffers):
        if id(buffer) in seen:
            span = buffer.untyped_storage().nbytes() // buffer.element_size() - buffer.storage_offset()
            copy = view_of(buffer, (span,), (1,), 0).clone()
            buffers[position] = view_of(copy, buffer.shape, buffer.stride(), 0)
        seen.add(id(buffer))


class Return(Call):
    """The last of them, which takes the graph's outputs."""

    def __call__(self, run: Run, buffers: list[Any]) -> list[Any]:
        if len({*map(id, buffers)}) < len(buffers):
            _set_apart(buffers)
        for original, stand_in in run.stand_ins:
            buffers = [original if own is stand_in else own for own in buffers]
        run.outputs = self.arguments(run, buffers)[0]
        return []


@dataclasses.dataclass
class Signature:
    """What a graph does with its arguments, after which come its constants."""

    constants: list[Any] = dataclasses.field(default_factory=list)
    symbols: list[Callable[[list[Any]], Any]] = dataclasses.field(default_factory=list)
    tensors: list[Arrival] = dataclasses.field(default_factory=list)
    objects: list[tuple[int, object]] = dataclasses.field(default_factory=list)
    updated: list[int] = dataclasses.field(default_factory=list)
    """Among the tensors."""
    donated: list[int] = dataclasses.field(default_factory=list)
    """Among the tensors, those that nobody outside the forward graph has seen."""


class CompiledGraph:
    """It takes a list, which it empties, so that each saved tensor is freed after its last use."""

    def __init__(
        self,
        program: Program,
        device: torch.device,
        signature: Signature,
        steps: Sequence[Call],
        evaluate: Any,
    ) -> None:
        self._boxed_call = True
        self.program = program
        self._gpu = device.index if device.type == "cuda" else None
        self._signature = signature
        self._steps = steps
        self._evaluate = evaluate
        allocate = getattr(torch._C._dynamo.guards, f"_empty_strided_{device.type}")
        dtypes = {name: own for own, name in DTYPES.items()}
        self._runner = _core.GraphRunner(program._core, allocate, dtypes, _is_sole_owner, signature.donated)

    def __call__(self, arguments: list[Any]) -> list[Any]:
        signature, gpu = self._signature, self._gpu
        given = [*arguments, *signature.constants]
        arguments.clear()
        extents, scalars, known = self._evaluate(*[symbol(given) for symbol in signature.symbols])
        run = Run(known, {key: given[position] for position, key in signature.objects})
        with contextlib.nullcontext() if gpu is None else torch.cuda._DeviceGuard(gpu):
            inputs = [own.settle(given[own.position], known, INPUT_ALIGNMENT) for own in signature.tensors]
            updated = [(given[signature.tensors[k].position], inputs[k]) for k in signature.updated]
            run.stand_ins = [
                (given[own.position], copy)
                for own, copy in zip(signature.tensors, inputs, strict=True)
                if copy is not given[own.position] and _have_one_layout(copy, given[own.position])
            ]
            del given
            stream = 0 if gpu is None else torch._C._cuda_getCurrentRawStream(gpu)
            self._runner.run(inputs, extents, scalars, stream, self._steps, run)
            outputs, copies = run.outputs
            for destination, source in (*updated, *copies):
                if destination is not source:
                    destination.copy_(source)
        return [*outputs]
