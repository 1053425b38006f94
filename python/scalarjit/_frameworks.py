"""What differs between the libraries that arrays come from. None is imported until it is seen.

A stream is its handle here: 0 is the legacy default stream, and None the framework's current one.
"""

import contextlib
import importlib
from types import SimpleNamespace
from typing import Any

from ._types import LONG_NAMES, Layout

_DLPACK_VERSION = (1, 0)
_DLPACK_GPUS = (2, 13)  # Device memory and managed memory.
_LEGACY_STREAM = 1  # DLPack does not accept 0 for it.
_UNORDERED = -1


def stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    if not isinstance(stream, int):
        raise TypeError(
            f"stream is a {type(stream).__name__}, but must be a handle as an int or have __cuda_stream__"
        )
    if not 0 <= stream < 2**64:
        raise ValueError(f"stream is {stream}, but a handle is from 0 to 2**64 - 1")
    return stream


class Framework:
    """Any producer of DLPack. New arrays need it to follow the array API standard."""

    exchange: object = None
    is_immutable = False

    def current_stream(self, array: Any) -> int | None:
        """None for an array on the CPU."""
        is_on_gpu = hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in _DLPACK_GPUS
        return 0 if is_on_gpu else None

    def export(self, array: Any, stream: int, operand: int) -> object:
        """A capsule of the array's own memory, for use on `stream`."""
        if not hasattr(array, "__dlpack__"):
            raise TypeError(
                f"x{operand} is a {type(array).__name__}, but must be an array with __dlpack__; "
                "numbers go in scalars"
            )
        consumer = None if self.current_stream(array) is None else stream or _LEGACY_STREAM
        try:
            try:
                return array.__dlpack__(stream=consumer, max_version=_DLPACK_VERSION, copy=False)
            except TypeError:  # It predates DLPack 1.
                return array.__dlpack__(stream=consumer)
        except BufferError as error:
            raise _not_exported(operand, error) from error

    def empty(self, like: Any, layout: Layout, device: Any, stream: int | None) -> Any:
        """An array of the same kind as `like`, for use on `stream`."""
        if self.is_immutable or not hasattr(like, "__array_namespace__"):
            raise TypeError(
                f"a {type(like).__name__} can only be an input; make the result yourself and call copy_"
            )
        # The standard has no strides, so only the order of the axes is kept.
        space = like.__array_namespace__()
        axes = range(len(layout.shape))
        order = sorted(axes, key=lambda axis: -abs(layout.strides[axis]))
        stored = space.empty(
            tuple(layout.shape[axis] for axis in order),
            dtype=_dtype_in(space, layout),
            device=like.device if device is None else device,
        )
        return space.permute_dims(stored, tuple(order.index(axis) for axis in axes))


class Jax(Framework):
    is_immutable = True  # Its capsules do not say so.


class NumPy(Framework):
    def __init__(self) -> None:
        self.numpy = importlib.import_module("numpy")

    def current_stream(self, array: Any) -> None:
        return None

    def empty(self, like: Any, layout: Layout, device: Any, stream: int | None) -> Any:
        if device not in (None, "cpu"):
            raise ValueError(f"a NumPy array cannot be on {device!r}; call copy_ with an array that is there")
        memory = self.numpy.empty(layout.length, _dtype_in(self.numpy, layout))
        strides = [stride * memory.itemsize for stride in layout.strides]
        return self.numpy.ndarray(
            layout.shape, memory.dtype, memory, layout.offset * memory.itemsize, strides
        )


class CuPy(Framework):
    def __init__(self) -> None:
        self.cupy = importlib.import_module("cupy")
        self.get_current_stream = self.cupy.cuda.get_current_stream

    def current_stream(self, array: Any) -> int:
        handle: int = self.get_current_stream(array.data.device_id).ptr
        return handle

    def export(self, array: Any, stream: int, operand: int) -> object:
        try:
            return array.__dlpack__(stream=_UNORDERED, max_version=_DLPACK_VERSION)
        except BufferError as error:
            raise _not_exported(operand, error) from error

    def empty(self, like: Any, layout: Layout, device: Any, stream: int | None) -> Any:
        cuda = self.cupy.cuda
        if not isinstance(device, int | cuda.Device | None):
            raise ValueError(f"a CuPy array cannot be on {device!r}; give a GPU's index or a Device")
        dtype = like.dtype if like.dtype.name == LONG_NAMES[layout.dtype] else _dtype_in(self.cupy, layout)
        with contextlib.ExitStack() as scope:
            scope.enter_context(cuda.Device(like.data.device_id if device is None else int(device)))
            if stream is not None:  # The pool keeps memory apart by stream.
                external = SimpleNamespace(__cuda_stream__=lambda: (0, stream))
                scope.enter_context(cuda.Stream.from_external(external))
            memory = self.cupy.empty(layout.length, dtype)
        strides = tuple(stride * memory.itemsize for stride in layout.strides)
        return self.cupy.ndarray(layout.shape, dtype, memory.data + layout.offset * memory.itemsize, strides)


class Torch(Framework):
    def __init__(self, array_type: type) -> None:
        self.torch = importlib.import_module("torch")
        self.exchange = getattr(array_type, "__dlpack_c_exchange_api__", None)
        self.is_grad_enabled = self.torch.is_grad_enabled
        self.increment_version = self.torch._C._increment_version

    def current_stream(self, array: Any) -> int | None:
        return self.torch.cuda.current_stream(array.device).cuda_stream if array.is_cuda else None

    def export(self, array: Any, stream: int, operand: int) -> object:
        if array.is_quantized:
            raise TypeError(f"x{operand} is a quantised tensor; pass its dequantize() or int_repr()")
        if array.is_nested or array.layout != self.torch.strided:
            layout = "nested" if array.is_nested else array.layout
            raise TypeError(f"x{operand} has the layout {layout}, but must be a dense strided tensor")
        if not (array.is_cuda or array.is_cpu):
            raise ValueError(f"x{operand} is on {array.device}, but must be on a CUDA GPU or the CPU")
        try:
            return self.torch.to_dlpack(array)  # __dlpack__ would refuse what the caller deals with.
        except (BufferError, RuntimeError) as error:
            raise _not_exported(operand, error) from error

    def empty(self, like: Any, layout: Layout, device: Any, stream: int | None) -> Any:
        device = like.device if device is None else self.torch.device(device)
        dtype = _dtype_in(self.torch, layout)
        with self._on(device, stream):  # The allocator keeps memory apart by stream.
            return self.torch.empty_strided(layout.shape, layout.strides, dtype=dtype, device=device)

    def resolve(self, lazy: Any, stream: int | None) -> Any:
        """A plain tensor with the values and the strides of a conjugated, negated or zero tensor."""
        with self._on(lazy.device, stream):
            plain = self.torch.empty_strided(lazy.shape, lazy.stride(), dtype=lazy.dtype, device=lazy.device)
            _distinct(plain).copy_(_distinct(lazy))
        return plain

    def write_back(self, lazy: Any, plain: Any, stream: int | None) -> None:
        with self._on(lazy.device, stream):
            _distinct(lazy).copy_(_distinct(plain))

    def _on(self, device: Any, stream: int | None) -> Any:
        """A context in which the stream is PyTorch's current one."""
        if stream is None or device.type != "cuda":
            return contextlib.nullcontext()
        cuda = self.torch.cuda
        is_default = stream in (0, _LEGACY_STREAM)
        return cuda.stream(cuda.default_stream(device) if is_default else cuda.ExternalStream(stream, device))


def _distinct(tensor: Any) -> Any:
    """The tensor without its repeats, which PyTorch does not write to."""
    return tensor.detach()[tuple(slice(None if stride else 1) for stride in tensor.stride())]


def _dtype_in(module: Any, layout: Layout) -> Any:
    name = LONG_NAMES[layout.dtype]
    dtype = getattr(module, f"{name}_", None) or getattr(module, name, None)
    if dtype is None:
        raise TypeError(f"{module.__name__} has no type {name} for the result")
    return dtype


def _not_exported(operand: int, error: Exception) -> TypeError:
    reason = str(error).partition("\n")[0]
    return TypeError(f"x{operand} cannot be exported through DLPack: {reason}")


_known: dict[type, Framework] = {}


def framework_of(array_type: type) -> Framework:
    if array_type not in _known:
        _known[array_type] = _recognise(array_type)
    return _known[array_type]


def _recognise(array_type: type) -> Framework:
    for base in array_type.__mro__:
        match base.__module__.partition(".")[0], base.__name__:
            case "torch", "Tensor":
                return Torch(array_type)
            case "cupy", "ndarray":
                return CuPy()
            case "numpy", "ndarray":
                return NumPy()
            case "jax" | "jaxlib", _:
                return Jax()
    return Framework()
