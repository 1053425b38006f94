"""One of AOTAutograd's graphs as one Fusion, in which whatever the table lacks is an external step."""

from __future__ import annotations

import collections
import operator
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from .._errors import Error
from .builder import Builder, Parameter
from .functions import row_for_function
from .runtime import INPUT_ALIGNMENT, Arrival, Call, CompiledGraph, Getter, Return, Signature, view_of
from .sizes import SYMBOLIC, Refusal, is_symbolic, plain
from .table import ROWS, is_view, operations
from .tensors import DTYPES, Buffer, Tensor

# These count from the start of a storage, and a graph knows only where its inputs start.
_IN_STORAGE = operations("as_strided as_strided_scatter")
# The usual fallbacks cost the host a third less when they are called by these names.
_BINDINGS = {
    getattr(torch.ops.aten, name).default: getattr(torch, name)
    for name in ("addmm", "bmm", "convolution", "mm")
}


class Foreign(NamedTuple):
    """A value that only PyTorch's operations can take."""

    key: object
    reason: str


def _main_device(nodes: list[Node]) -> torch.device:
    values = [node.meta.get("val") for node in nodes]
    counts = collections.Counter(
        own.device for own in values if isinstance(own, torch.Tensor) and own.is_cuda
    )
    return max(counts, key=counts.__getitem__, default=torch.device("cpu"))


def _find_symbols(inputs: list[Any]) -> dict[Any, tuple[Any, Callable[[list[Any]], Any]]]:
    """Each symbol's example, and how a run finds its value among the arguments."""
    symbols: dict[Any, Any] = {}
    for k, fake in enumerate(inputs):
        found = [(fake, operator.itemgetter(k))]
        if isinstance(fake, torch.Tensor) and fake.layout == torch.strided:
            found += [(n, lambda given, k=k, d=d: given[k].size(d)) for d, n in enumerate(fake.shape)]  # type: ignore[misc]
            found += [(n, lambda given, k=k, d=d: given[k].stride(d)) for d, n in enumerate(fake.stride())]  # type: ignore[misc]
        for number, find in found:
            if isinstance(number, SYMBOLIC) and number.node.expr.is_Symbol and number.node.hint is not None:
                symbols.setdefault(number.node.expr, (number.node.hint, find))
    return symbols


class Translation(Builder):
    """It raises a Refusal if the whole graph must be left to PyTorch."""

    def __init__(self, module: GraphModule) -> None:
        nodes = [*module.graph.nodes]
        inputs = [node for node in nodes if node.op == "placeholder"]
        symbols = _find_symbols([node.meta.get("val") for node in inputs])
        super().__init__(_main_device(nodes), {symbol: example for symbol, (example, _) in symbols.items()})
        self.fallbacks: list[tuple[str, str]] = []
        """Each operation that PyTorch runs, and why."""
        self._symbols = symbols.keys()
        self._signature = Signature(symbols=[find for _, find in symbols.values()])
        self._values: dict[Node, Any] = {}
        self._steps: list[Call] = []
        self._arrivals: list[tuple[list[Arrival], int, Tensor]] = []
        self._last_users: dict[object, Call] = {}
        self._inputs: list[Buffer | None] = []
        self._late_copies: list[Any] = []
        self._has_hidden_aliases = False
        self._seed: Tensor | None = None
        self._draws = 0

        for position, node in enumerate(inputs):
            self._add_input(node, position, node.meta.get("val"))
        for node in nodes:
            self.name = node.name
            if node.op == "get_attr":
                constant = operator.attrgetter(node.target)(module)
                self._add_input(node, len(inputs) + len(self._signature.constants), constant)
                self._signature.constants.append(constant)
            elif node.op == "call_function":
                self._values[node] = self._translate(node)
            elif node.op == "output":
                self._add_call(Return(tuple, (node.args[0], self._late_copies), {}), [])

    def compile(self, donated: Collection[int]) -> CompiledGraph:
        """It may overwrite the graph's inputs at those positions."""
        for key, step in self._last_users.items():
            step.last_uses.append(key)
        for arrivals, position, tensor in self._arrivals:
            is_viewed = tensor.buffer is not None and tensor.buffer.is_viewed
            layout = self.sizes.note((tensor.shape, tensor.strides, tensor.span)) if is_viewed else None
            arrivals.append(Arrival(position, tensor.dtype, layout))
        self._signature.donated = [
            k for k, own in enumerate(self._signature.tensors) if own.position in donated
        ]
        program = self.fusion.compile(self.device, alignment=INPUT_ALIGNMENT)
        return CompiledGraph(program, self.device, self._signature, self._steps, self.sizes.evaluator())

    def seed(self) -> dict[str, Any]:
        """PyTorch draws one number a run, so that it follows torch.manual_seed, in a CUDA graph too."""
        if self._seed is None:
            draw = Call(torch.randint, (2**62, ()), {"device": self.device})
            (self._seed,) = self._add_call(draw, [Tensor(torch.int64, (), ())])
        self._draws += 1
        return {"seed": self._seed, "draw": Parameter(self._draws)}

    def _describe(self, fake: Any, key: object) -> Any:
        """A number, the layout of a tensor that kernels can take, or else a Foreign."""
        if isinstance(fake, SYMBOLIC):
            return self._checked(plain(fake))
        if not isinstance(fake, torch.Tensor):
            return Foreign(key, f"it has a {type(fake).__name__}")
        for is_unfit, what in (
            (fake.device != self.device, f"on {fake.device}"),
            (fake.dtype not in DTYPES, f"of type {fake.dtype}"),
            (fake.layout != torch.strided or fake.is_nested or fake.is_neg(), "that is not plainly strided"),
        ):
            if is_unfit:
                return Foreign(key, f"it has a tensor {what}")
        tensor = Tensor.like(fake)
        for size in (*tensor.shape, *tensor.strides):
            self._checked(size)
        return tensor

    def _checked(self, number: Any) -> Any:
        if type(number) is not int and is_symbolic(number) and not number.free_symbols <= self._symbols:
            raise Refusal("it has a size or a number that depends on a tensor's values")
        return number

    def _flat_layout(self, tensor: Tensor) -> Any:
        return DTYPES[tensor.dtype], [self.sizes.extent(tensor.span)], (), 0

    def _arrive(self, tensor: Tensor, value: Any, arrivals: list[Arrival], position: int) -> Tensor:
        buffer = Buffer(value, (tensor.span,), stored=value)
        buffer.arrives_as = tensor._replace(buffer=buffer)
        self._arrivals.append((arrivals, position, buffer.arrives_as))
        return buffer.arrives_as

    def _add_input(self, node: Node, position: int, fake: Any) -> None:
        own = self._describe(fake, node)
        if isinstance(own, Foreign):
            self._signature.objects.append((position, node))
        elif isinstance(own, Tensor) and not own.is_empty:
            value = self.fusion._core.input(self._flat_layout(own), node.name)
            own = self._arrive(own, value, self._signature.tensors, position)
            self._inputs.append(own.buffer)
        self._values[node] = own

    def _translate(self, node: Node) -> Any:
        operation, fake = node.target, node.meta.get("val")
        if operation is operator.getitem and type(whole := self._values[node.args[0]]) is list:
            return whole[node.args[1]]
        if operation is torch.ops.aten.copy_.default:
            return self._update(node)
        if isinstance(operation, torch._ops.OpOverload) and operation._schema.is_mutable:
            raise Refusal(f"it has {operation}, which changes a tensor in place")
        if operation in _IN_STORAGE and plain(node.args[0].meta["val"].storage_offset()) != 0:
            raise Refusal(f"it has {operation} on a tensor that does not start its storage")
        is_many = isinstance(fake, list | tuple)
        fakes = fake if is_many else [fake]
        outs = [None if own is None else self._describe(own, (node, k)) for k, own in enumerate(fakes)]
        if isinstance(fake, SYMBOLIC):
            return outs[0]
        try:
            results = (
                self._view(node, outs, fakes) if is_view(operation) else self._lower(node, outs, is_many)
            )
        except (Refusal, Error) as refusal:
            self.fallbacks.append((str(operation), str(refusal)))
            results = self._fall_back(node, outs, is_many)
        return results if is_many else results[0]

    def _native(self, value: Any) -> Any:
        if isinstance(value, Foreign):
            raise Refusal(value.reason)
        return value

    def _view(self, node: Node, outs: list[Any], fakes: list[Any]) -> list[Tensor]:
        base, start = self._native(self._values[node.args[0]]), node.args[0].meta["val"].storage_offset()
        views = []
        for out, fake in zip(map(self._native, outs), fakes, strict=True):
            if out.dtype != base.dtype:
                raise Refusal("it reads memory as another type")
            offset = self._checked(plain(base.offset + plain(fake.storage_offset()) - plain(start)))
            views.append(out if out.is_empty else out._replace(offset=offset, buffer=base.buffer))
            if node.target is torch.ops.aten.as_strided.default and not out.is_empty:
                self.value(views[-1])  # It may reach outside the part of the storage that the graph knows.
        return views

    def _lower(self, node: Node, outs: list[Any], is_many: bool) -> list[Any]:
        row = ROWS.get(node.target) or row_for_function(node.target)
        if row is None:
            raise Refusal("it is not in the table")
        wanted = [self._native(out) for out in outs if out is not None]
        if wanted and all(out.is_empty for out in wanted):
            return outs
        args, kwargs = map_arg((node.args, node.kwargs), lambda own: self._native(self._values[own]))
        rest = node.target._schema.arguments[len(args) :]
        made = row(
            self, outs if is_many else outs[0], *args, *(kwargs.get(a.name, a.default_value) for a in rest)
        )
        results: Any = made if is_many else [made]
        return [out and self.conform(own, out) for own, out in zip(results, outs, strict=True)]

    def _fall_back(self, node: Node, outs: list[Any], is_many: bool) -> list[Any]:
        self._has_hidden_aliases |= is_view(node.target) or node.target is operator.getitem
        if is_many and all(user.target is operator.getitem for user in node.users):
            # A kernel may leave out a result that nothing uses.
            used = {user.args[1] % len(outs) for user in node.users}
            outs = [own if k in used else None for k, own in enumerate(outs)]
        elif not is_many and outs[0] is None and node.users:
            outs = [Foreign((node, 0), "it has a value of unknown type")]
        function = _BINDINGS.get(node.target, node.target)
        return self._add_call(Call(function, node.args, node.kwargs, is_many), outs)

    def _add_call(self, call: Call, outs: list[Any]) -> list[Any]:
        tensors: dict[Buffer, Tensor] = {}
        for place, argument in (*enumerate(call.args), *call.kwargs.items()):
            if getter := self._argument_getter(argument, call, tensors):
                call.getters.append((place, getter))
        call.objects = [(k, own.key) for k, own in enumerate(outs) if isinstance(own, Foreign)]
        self._last_users |= {key: call for _, key in call.objects}
        made = [k for k, own in enumerate(outs) if isinstance(own, Tensor) and not own.is_empty]
        layouts = [self._flat_layout(outs[k]) for k in made]
        inputs = [*map(self.stored, tensors.values())]
        first = self.fusion._core.external(len(self._steps), inputs, layouts, self.name)
        self._steps.append(call)
        results = [*outs]
        for number, k in enumerate(made):
            results[k] = self._arrive(outs[k], first[number], call.tensors, k)
        return results

    def _argument_getter(self, argument: Any, call: Call, tensors: dict[Buffer, Tensor]) -> Getter | None:
        """A constant needs none."""
        nodes: list[Node] = []
        map_arg(argument, nodes.append)
        getters = {node: self._getter(self._values[node], call, tensors) for node in nodes}
        if isinstance(argument, Node):
            return getters[argument]
        if not getters:
            return None
        return lambda run, buffers: map_arg(argument, lambda node: getters[node](run, buffers))

    def _getter(self, value: Any, call: Call, tensors: dict[Buffer, Tensor]) -> Getter:
        """It adds to the tensors whose buffers the step takes."""
        if value is None:
            return lambda run, buffers: None
        if isinstance(value, Foreign):
            self._last_users[key := value.key] = call
            return lambda run, buffers: run.objects[key]
        if type(value) is list:
            parts = [self._getter(own, call, tensors) for own in value]
            return lambda run, buffers: [part(run, buffers) for part in parts]
        if not isinstance(value, Tensor):
            number = self.sizes.note(value)
            return lambda run, buffers: run.known[number]
        layout = self.sizes.note((value.shape, value.strides, value.offset))
        if value.buffer is None:
            options = {"dtype": value.dtype, "device": self.device}
            return lambda run, buffers: torch.empty_strided(*run.known[layout][:2], **options)
        tensors.setdefault(value.buffer, value)
        position = [*tensors].index(value.buffer)
        if value is value.buffer.arrives_as:
            return lambda run, buffers: buffers[position]
        value.buffer.is_viewed = True
        return lambda run, buffers: view_of(buffers[position], *run.known[layout])

    def _update(self, node: Node) -> Any:
        """The only write in place that AOTAutograd leaves in a graph is a copy to an input, at its end."""
        destination, source = (self._values[own] for own in node.args[:2])
        is_native = isinstance(destination, Tensor) and destination.buffer is not None
        if is_native and destination.buffer not in self._inputs:
            raise Refusal("it changes a tensor in place that is no input")
        if is_native:
            self._signature.updated.append(self._inputs.index(destination.buffer))
        if is_native and isinstance(source, Tensor) and not self._has_hidden_aliases:
            order = self.order_of(destination)
            source = self.convert(source.expand(destination.shape), destination.dtype)
            self.fusion.update(self.value(destination.permute(order)), self.value(source.permute(order)))
        else:
            self._late_copies.append(node.args[:2])
        return source
