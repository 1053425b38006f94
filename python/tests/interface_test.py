"""Arguments, errors, lifetimes and producers of DLPack, on the host backend."""

import ctypes
import gc
import pickle
import sys
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import scalarjit as sj

add = sj.Kernel("*x0 = *x1 + s0", scalars=["i32"], backend="host")


def numbers() -> Any:
    return np.arange(4, dtype=np.int32)


class Foreign:
    """An array of a framework that scalarjit has never heard of."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options)


class Legacy(Foreign):
    def __dlpack__(self, stream: None = None) -> Any:
        return self.array.__dlpack__()


class Standard(Foreign):
    device = "cpu"

    def __array_namespace__(self) -> Any:
        return np


class Patched(Foreign):
    """Changes one field of the exported tensor, which follows 32 bytes of header."""

    def __init__(self, array: Any, patch: Callable[[int], None]) -> None:
        super().__init__(array)
        self.patch = patch

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self.array.__dlpack__(**options)
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        self.patch(signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned") + 32)
        return capsule


def word_at(address: int) -> ctypes.c_uint64:
    return ctypes.c_uint64.from_address(address)


def unsigned_stride(tensor: int) -> None:
    word_at(word_at(tensor + 32).value).value = (2**64 - 4) // 4


def null_strides(tensor: int) -> None:
    word_at(tensor + 32).value = 0


def byte_offset(tensor: int) -> None:
    word_at(tensor).value -= 64
    word_at(tensor + 40).value = 64


def on_device(device_type: int) -> Patched:
    return Patched(numbers(), lambda tensor: setattr(word_at(tensor + 8), "value", device_type))


@pytest.mark.parametrize(
    "source",
    [
        Foreign(numbers()),
        Legacy(numbers()),
        Foreign(np.broadcast_to(numbers(), 4)),
        Patched(numbers()[::-1], unsigned_stride),
        Patched(numbers(), null_strides),
        Patched(numbers(), byte_offset),
        on_device(3),
    ],
    ids=["versioned", "legacy", "read-only", "unsigned stride", "null strides", "byte offset", "pinned"],
)
def test_any_producer_is_read_and_released(source: Foreign) -> None:
    out = numbers()
    references = sys.getrefcount(source.array)
    add(Foreign(out), source, scalars=[10])
    leaked = sys.getrefcount(source.array) - references
    assert leaked == 0
    assert out.tolist() == (source.array + 10).tolist()


def test_a_standard_array_gets_a_result_from_its_namespace() -> None:
    source = np.arange(24, dtype=np.int32).reshape(2, 3, 4).transpose(1, 2, 0)
    result: Any = sj.copy(Standard(source), backend="host")
    assert result.tolist() == source.tolist()
    assert result.strides == source.strides


def test_jax_arrays_are_inputs_only() -> None:
    jax = pytest.importorskip("jax")
    array = jax.device_put(numbers(), jax.devices("cpu")[0])
    out = numbers()
    add(out, array, scalars=[1])
    assert out.tolist() == [1, 2, 3, 4]
    with pytest.raises(ValueError, match="x0 is written, but is a read-only"):
        add(array, out, scalars=[1])
    with pytest.raises(TypeError, match="can only be an input"):
        sj.copy(array, backend="host")


def test_scalars_of_every_kind() -> None:
    kernel = sj.Kernel("*x0 = s0; *x1 = s1; *x2 = s2", scalars=[int, float, complex], backend="host")
    outs = [np.zeros((), dtype) for dtype in ("i8", "f8", "c16")]
    for values in (
        [-(2**63), 0.1, 1 - 2j],
        [np.True_, np.int8(-3), np.complex64(1j)],
        np.float32([7, 0.5, 2]),
    ):
        kernel(*outs, scalars=values)
        assert [out.item() for out in outs] == list(values)


BAD_CALLS: list[tuple[Callable[[Any], object], type[Exception], str]] = [
    (lambda out: add(out, scalars=[1]), ValueError, "operand"),
    (lambda out: add(), ValueError, "operand"),
    (lambda out: add.prepare(), ValueError, "operand"),
    (lambda out: add(out, numbers()), ValueError, "declares 1 scalar"),
    (lambda out: add(out, numbers()[:3], scalars=[1]), ValueError, "x1"),
    (lambda out: add(out, [1, 2], scalars=[1]), TypeError, "x1 is a list"),
    (lambda out: add(out, np.array(["a"]), scalars=[1]), TypeError, "x1 cannot be exported"),
    (lambda out: add(out, np.zeros(4, ">i4"), scalars=[1]), TypeError, "x1 cannot be exported"),
    (lambda out: add(out, np.zeros([1] * 33), scalars=[1]), ValueError, "rank 33"),
    (lambda out: add(out, on_device(10), scalars=[1]), ValueError, "x1 is on DLPack device type 10"),
    (lambda out: add(out, on_device(2), scalars=[1]), ValueError, "x1 is on cuda:0"),
    (lambda out: add(np.broadcast_to(out, 4), out, scalars=[1]), ValueError, "x0 .* read-only"),
    (lambda out: add(out, out, scalars=1), TypeError, "must be a sequence"),
    (lambda out: add(out, out, scalars=["1"]), TypeError, "s0 is a str"),
    (lambda out: add(out, out, scalars=[0.5]), TypeError, "i32 cannot hold"),
    (lambda out: add(out, out, scalars=[2**64]), TypeError, "more than 64 bits"),
    (lambda out: add(out, out, scalar=[1]), TypeError, "not scalar"),
    (lambda out: add(out, out, scalars=[1], stream="main"), TypeError, "stream is a str"),
    (lambda out: add(out, out, scalars=[1], stream=-1), ValueError, "stream is -1"),
    (lambda out: add.source(out, out, arch="hopper"), ValueError, "unknown architecture"),
    (lambda out: sj.Kernel.__new__(sj.Kernel)(out), TypeError, "__init__"),
    (lambda out: sj.Kernel("*x0 = 1", backend="cuda")(out), ValueError, "x0 is on the CPU"),
    (lambda out: sj.Kernel("*x0 = 1", backend="cpu"), ValueError, "unknown backend 'cpu'"),
    (lambda out: sj.Kernel("*x0 = 1", kinds=["write"]), ValueError, "unknown kind 'write'"),
    (lambda out: sj.Kernel("*x0 = s0", scalars=["f31"]), TypeError, "unknown type 'f31'"),
    (lambda out: sj.Kernel("*x0 = s0", scalars="f32"), TypeError, "lists of names"),
    (lambda out: sj.copy_(out, out + 1, backend="cuda"), ValueError, "is on the CPU"),
    (lambda out: sj.copy_(out, None, backend="host"), TypeError, "x1 is a NoneType"),
    (lambda out: sj.copy_(out, out + 1, backend="gpu"), ValueError, "unknown backend"),
    (lambda out: sj.copy(Foreign(out), backend="host"), TypeError, "can only be an input"),
    (lambda out: sj.to_copy(Standard(out), "bf16", backend="host"), TypeError, "numpy has no type bfloat16"),
    (lambda out: sj.Kernel("*x0 = 1", tuning=sj.Tuning("best")), ValueError, "unknown schedule 'best'"),
    (lambda out: sj.Kernel("*x0 = 1", tuning={"threads": 64}), TypeError, "must be a scalarjit.Tuning"),
    (lambda out: sj.Kernel("*x0 = 1", preamble=None), TypeError, "preamble cannot be None"),
    (lambda out: add(out, out, scalars=[1], shape=5), ValueError, "shape"),
    (lambda out: add(out, out, scalars=[1], shape=[0.5]), TypeError, "the shape is"),
    (lambda out: sj.to_copy(out, device="cuda"), ValueError, "cannot be on 'cuda'"),
    (lambda out: sj.to_copy(out, memory_format="nhwc"), ValueError, "unknown memory format"),
    (lambda out: sj.to_copy(out, memory_format="channels_last"), ValueError, "needs rank 4"),
    (lambda out: sj.t_copy(out.reshape(1, 2, 2), backend="host"), ValueError, "rank 0 to 2"),
]


@pytest.mark.parametrize(("call", "error", "message"), BAD_CALLS)
def test_a_bad_call_says_why_and_writes_nothing(
    call: Callable[[Any], object], error: type[Exception], message: str
) -> None:
    out = numbers()
    with pytest.raises(error, match=message) as caught:
        call(out)
    copied = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copied, error) and isinstance(copied, sj.Error)
    assert (copied.code, str(copied)) == (caught.value.code, str(caught.value))
    assert (copied.code == sj.ErrorCode.type) == (error is TypeError)
    assert out.tolist() == [0, 1, 2, 3]


def test_a_compile_error_carries_the_log_and_the_source() -> None:
    with pytest.raises(sj.CompileError, match=r"(?s)missing.*\^") as caught:
        sj.Kernel("*x0 = missing", backend="host")(numbers())
    error = pickle.loads(pickle.dumps(caught.value))
    assert "missing" in error.log
    assert "= missing;" in error.source


def test_other_threads_run_during_a_compile() -> None:
    kernel = sj.Kernel(
        "*x0 = twice(21)", preamble="__device__ int twice(int v) { return 2 * v; }", backend="host"
    )
    out = numbers()
    worker = threading.Thread(target=kernel, args=[out])
    compiles = sj.stats()["compiles"]
    worker.start()
    turns = 0
    while worker.is_alive():
        turns += 1
        time.sleep(0.001)
    assert turns > 10
    assert out.tolist() == [42] * 4
    assert sj.stats()["compiles"] == compiles + 1


def test_inspection_compiles_nothing() -> None:
    before = sj.stats()
    assert set(before) == {"compiles", "memory_hits", "disk_hits", "memcpys", "launches"}
    arrays = np.empty((300, 700), np.int32), np.empty((700, 300), np.int32).T
    assert add.kinds == ("out", "in")
    assert "*x0 = *x1 + s0" in add.source(*arrays)
    assert add.source(*arrays, prepared=True) != add.source(*arrays)
    assert "sm_80" in add.explain(*arrays, arch="sm_80")
    assert sj.stats() == before


def test_a_prepared_op_keeps_its_arrays_until_it_is_closed() -> None:
    out, source = numbers(), numbers()
    alive = weakref.ref(source)
    with add.prepare(out, source) as op:
        compiles = sj.stats()["compiles"]
        source *= 2
        del source
        gc.collect()
        op.run(scalars=[1])
        assert out.tolist() == [1, 3, 5, 7]
        assert sj.stats()["compiles"] == compiles
        assert alive() is not None
    assert alive() is None
    with pytest.raises(ValueError, match="closed"):
        op.run(scalars=[1])


def test_a_prepared_op_follows_overlap_and_changed_arrays() -> None:
    memory = np.arange(5, dtype=np.int32)
    sj.prepare_copy(memory[1:], memory[:-1], backend="host").run()
    assert memory.tolist() == [0, 0, 1, 2, 3]

    out, source = np.zeros(4, np.int32), numbers()
    op = sj.prepare_copy(out, source, backend="host")
    for array in (out, source):
        array.resize(2, refcheck=False)
    op.run()
    assert out.tolist() == [0, 1]
