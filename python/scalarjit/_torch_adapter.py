"""The adapter for PyTorch's tensors. src/torch.cpp has the checks that every call makes."""

import contextlib
import importlib
from typing import Any

from ._adapter import (
    LEGACY_STREAM,
    PER_THREAD_STREAM,
    Adapter,
    Maker,
    UnusableArray,
    dtype_in,
    not_exported,
    require_version,
)
from ._errors import ErrorCode
from ._types import Layout, dtype_name


class Torch(Adapter):
    lends_memory = True
    is_torch = True

    def __init__(self, array_type: type) -> None:
        self.torch = importlib.import_module("torch")
        require_version(self.torch, "PyTorch", (2, 5))
        self.exchange = getattr(array_type, "__dlpack_c_exchange_api__", None)
        self._last_capture: tuple[int, bool] | None = None

    def current_stream(self, array: Any) -> int | None:
        return self.torch.cuda.current_stream(array.device).cuda_stream if array.is_cuda else None

    def promoted(self, first: str, second: str) -> str | None:
        with contextlib.suppress(RuntimeError):
            return dtype_name(
                self.torch.promote_types(dtype_in(self.torch, first), dtype_in(self.torch, second))
            )
        return None

    def export(self, array: Any, stream: int) -> object:
        if array.is_quantized:
            raise UnusableArray(ErrorCode.type, "is a quantised tensor; pass its dequantize() or int_repr()")
        if array.is_nested or array.layout != self.torch.strided:
            layout = "nested" if array.is_nested else array.layout
            raise UnusableArray(
                ErrorCode.type, f"has the layout {layout}, but must be a dense strided tensor"
            )
        if not (array.is_cuda or array.is_cpu):
            raise UnusableArray(
                ErrorCode.invalid_argument, f"is on {array.device}, but must be on a CUDA GPU or the CPU"
            )
        try:
            return self.torch.to_dlpack(array)  # __dlpack__ would refuse what the caller deals with.
        except (BufferError, RuntimeError) as refusal:
            raise not_exported(refusal) from refusal

    def empty(self, like: Any, layout: Layout, device: Any, stream: int | None) -> Any:
        device = like.device if device is None else self.torch.device(device)
        dtype = dtype_in(self.torch, layout.dtype)
        with self._on(device, stream):  # The allocator keeps memory apart by stream.
            return self.torch.empty_strided(layout.shape, layout.strides, dtype=dtype, device=device)

    def serves_capture(self, like: Any, stream: int, capture: int) -> bool:
        """It does if PyTorch began the capture, which shows only in the pool of an allocation."""
        known, cuda = self._last_capture, self.torch.cuda
        if known is None or known[0] != capture:
            try:
                probe = self.scratch(like, 1, stream)
                is_in_private_pool = any(
                    0 <= probe.data_ptr() - segment["address"] < segment["total_size"]
                    and any(segment["segment_pool_id"])
                    for segment in cuda.memory_snapshot()
                )
            except RuntimeError:  # PyTorch's other allocators have no snapshots.
                is_in_private_pool = False
            known = self._last_capture = capture, is_in_private_pool
        return known[1]

    def maker(self, like: Any, layout: Layout) -> Maker | None:
        """The allocator of torch.compile's own code, which saves the dispatcher's microsecond."""
        torch = self.torch
        make = getattr(torch._C._dynamo.guards, f"_empty_strided_{like.device.type}", None)
        if make is None or type(like) not in (torch.Tensor, torch.nn.Parameter):
            return None
        current_device = torch._C._cuda_getDevice if like.is_cuda and torch.cuda.device_count() > 1 else None
        arguments = (layout.shape, layout.strides, dtype_in(torch, layout.dtype))
        return Maker(make, arguments, torch.Tensor.data_ptr, current_device)

    def resolve(self, lazy: Any) -> Any:
        """A plain tensor with the values and the strides of a conjugated, negated or zero tensor."""
        plain = self.torch.empty_strided(lazy.shape, lazy.stride(), dtype=lazy.dtype, device=lazy.device)
        _distinct(plain).copy_(_distinct(lazy))
        return plain

    def write_back(self, lazy: Any, plain: Any) -> None:
        _distinct(lazy).copy_(_distinct(plain))

    def is_tracing(self) -> bool:
        """Whether PyTorch is building a graph, which would lack any work that it does not see."""
        core = self.torch._C
        proxy = core._TorchDispatchModeKey.PROXY
        return bool(
            core._is_tracing()
            or core._get_dispatch_mode(proxy)
            or self.torch._ops._get_dispatch_mode_pre_dispatch(proxy)
        )

    def has_tangent(self, tensor: Any) -> bool:
        return self.torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None

    def has_no_memory(self, tensor: Any) -> bool:
        """Whether it stands for values that only PyTorch's dispatcher can reach, or for none."""
        core = self.torch._C
        return bool(
            tensor.is_meta
            or core._dispatch_keys(tensor).has(core.DispatchKey.Python)
            or core._functorch.is_functorch_wrapped_tensor(tensor)
            or self.torch._is_functional_tensor(tensor)
        )

    def _on(self, device: Any, stream: int | None) -> Any:
        """A context in which the stream is PyTorch's current one.

        The per-thread stream never is, since the allocator would pass memory between threads.
        """
        if stream in (None, PER_THREAD_STREAM) or device.type != "cuda":
            return contextlib.nullcontext()
        cuda = self.torch.cuda
        if stream == cuda.current_stream(device).cuda_stream:
            return contextlib.nullcontext()
        is_default = stream in (0, LEGACY_STREAM)
        return cuda.stream(cuda.default_stream(device) if is_default else cuda.ExternalStream(stream, device))


def _distinct(tensor: Any) -> Any:
    """The tensor without its repeats, which PyTorch does not write to."""
    return tensor.detach()[tuple(slice(None if stride else 1) for stride in tensor.stride())]
