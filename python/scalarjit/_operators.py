"""Calls as operators of PyTorch's, which are defined when they are first needed.

An operator's name has a digest of all that it does, so PyTorch's caches of compiled graphs cannot go stale.
"""

import hashlib
import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch

from . import _core
from ._errors import type_error, value_error
from ._frameworks import Number, adapter_of
from ._types import Stream

_READ_KINDS = ("in", "raw", "indexed")
# A function's results follow its inputs' strides, and a raw operand's meaning depends on them.
_TAGS = (
    torch.Tag.pt2_compliant_tag,
    getattr(torch.Tag, "needs_exact_strides", torch.Tag.needs_fixed_stride_order),
)

library = torch.library.Library("scalarjit", "FRAGMENT")
_defined: set[str] = set()
_lock = threading.RLock()


def define(title: str, identity: str, register: Callable[[str], None]) -> str:
    """Calls `register` with the operator's name unless it has been, and returns that name."""
    name = f"{title}_{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
    with _lock:
        if name not in _defined:
            register(name)
            _defined.add(name)
    return name


def register_operator(
    name: str, types: Sequence[str], results: int, run: Callable[..., Any], fake: Callable[..., Any]
) -> None:
    """A type is one of the schema language's, or "output" for a tensor that is written."""
    parameters = [f"{f'Tensor(m{k}!)' if own == 'output' else own} x{k}" for k, own in enumerate(types)]
    library.define(f"{name}({', '.join(parameters)}) -> ({', '.join(['Tensor'] * results)})", tags=_TAGS)
    library.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"scalarjit::{name}", fake, lib=library)
    if "output" in types:  # The call itself refuses whatever autograd could get wrong.
        library.impl(name, torch.library.fallthrough_kernel, "Autograd")


def refuse_stream(stream: Stream) -> None:
    if stream is not None:
        raise value_error(
            "a call that PyTorch traces or differentiates takes no stream=; use `with torch.cuda.stream(...)`"
        )


def is_plain_number(number: Any) -> bool:
    """The dispatcher takes Python's own numbers, and symbolic ones."""
    return type(number) in (bool, int, float, complex, torch.SymInt, torch.SymFloat, torch.SymBool)


def plain_number(number: Any) -> Any:
    if is_plain_number(number):
        return number
    if not isinstance(adapter := adapter_of(type(number)), Number) or adapter.unwrap is not None:
        raise type_error(
            f"a call that PyTorch traces or differentiates takes tensors and numbers, but not a "
            f"{type(number).__name__}"
        )
    return number.item() if hasattr(number, "item") else number


def call_kernel(
    kernel: _core.Kernel,
    identity: str,
    names: Sequence[str],
    arrays: Sequence[Any],
    scalars: Any,
    stream: Stream,
) -> None:
    refuse_stream(stream)
    numbers = [plain_number(number) for number in (() if scalars is None else scalars)]
    if len(arrays) != len(kernel.kinds):
        raise value_error(
            f"the expression has {len(kernel.kinds)} operand(s), but the call gives {len(arrays)}"
        )
    for operand, array in enumerate(arrays):
        if not isinstance(array, torch.Tensor):
            own = names[operand] if names else f"x{operand}"
            raise type_error(
                f"{own} is a {type(array).__name__}, but PyTorch's tracer records only tensors", operand
            )

    def register(name: str) -> None:
        types = ["Tensor" if kind in _READ_KINDS else "output" for kind in kernel.kinds]
        count = len(types)
        register_operator(
            name,
            types + ["Scalar"] * scalar_count,
            0,
            lambda *arguments: kernel._run(arguments[:count], arguments[count:]),
            lambda *arguments: None,
        )

    scalar_count = len(numbers)
    name = define("kernel", f"{identity} {scalar_count}", register)
    getattr(torch.ops.scalarjit, name).default(*arrays, *numbers)
