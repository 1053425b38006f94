"""What Python's users expect of any library: pickles, settings, error codes, Ctrl-C, and other arrays."""

import copy
import os
import pickle
import re
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import scalarjit as sj
from scalarjit import _frameworks

ROOT = Path(__file__).resolve().parents[2]


def add(**options):
    return sj.Kernel("*x0 = *x1 + s0", scalars=["i32"], backend="host", **options)


class Labelled(sj.Kernel):
    def __init__(self, label):
        super().__init__("*x0 = *x1 + s0", scalars=["i32"], backend="host")
        self.label = label


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda kernel: pickle.loads(pickle.dumps(kernel))])
def test_a_kernel_pickles_with_its_class_and_shape(clone):
    kernel = clone(Labelled("mine").with_shape(4))
    out = np.zeros(4, np.int32)
    kernel(out, np.arange(4, dtype=np.int32), scalars=[1])
    assert (type(kernel), kernel.label, out.tolist()) == (Labelled, "mine", [1, 2, 3, 4])
    with pytest.raises(ValueError, match="shape"):
        kernel(out[:3], out[:3], scalars=[1])


def test_a_call_states_its_shape():
    iota = sj.Kernel("x0[i] = i1", kinds=["raw_out"], backend="host")
    out = np.full(7, -1)
    with pytest.raises(ValueError, match="with_shape"):
        iota(out)
    iota(out, shape=(2, 3))
    assert out.tolist() == [0, 1, 2, 0, 1, 2, -1]
    iota.prepare(out, shape=(3, 2)).run()
    assert out.tolist() == [0, 1, 0, 1, 0, 1, -1]


def test_tuning_reaches_the_planner():
    arrays = np.empty((300, 700), np.int32), np.empty((700, 300), np.int32).T
    for schedule in ("direct", "tiled"):
        text = add(tuning=sj.Tuning(schedule, threads=96)).explain(*arrays, arch="sm_90")
        assert re.search(rf"schedule +{schedule}\n", text) and re.search(r"threads +96\n", text)
    with pytest.raises(ValueError, match="tile"):
        add(tuning=sj.Tuning(tile=[1, 2, 3])).explain(*arrays, arch="sm_90")


@pytest.fixture
def dear_accesses(tmp_path):
    """The weights of a card on which even a small problem gains from a second pass."""
    weights = tmp_path / "weights.json"
    weights.write_text('{"global_wavefronts": 1e6, "shared_wavefronts": 1e9, "launches": 1}')
    before = sj.set_settings(weights_file=weights)
    yield
    sj.set_settings(before)


@pytest.mark.usefixtures("dear_accesses")
@pytest.mark.parametrize("backend", ["simulator", "cuda"])
def test_two_passes_copy_an_input_first_only_if_allowed(request, backend):
    if backend == "cuda":
        request.getfixturevalue("gpu")
    arrays = np if backend == "simulator" else pytest.importorskip("cupy")
    a = arrays.arange(1024 * 16 * 16, dtype="float32").reshape(1024, 16, 16)
    b = arrays.arange(3 + 16 * 16, dtype="float32")[3:].reshape(16, 16).T
    out = arrays.zeros_like(a)
    options = {"backend": backend, "tuning": sj.Tuning(two_passes=True)}
    kernel = sj.Kernel("*x0 = *x1 + *x2", **options)
    assert "kernel 1 of 2 runs 't1 = x2;'" in kernel.explain(out, a, b)

    launches = sj.stats()["launches"]
    sj.Kernel("*x0 = *x1 + *x2", backend=backend).prepare(out, a, b).run()
    assert sj.stats()["launches"] == launches + 1
    out.fill(0)

    launches = sj.stats()["launches"]
    kernel.prepare(out, a, b).run()
    result = sj.Function("T a, T b", "T c", "c = a + b", **options)(a, b)
    assert sj.stats()["launches"] == launches + 4
    assert (out == a + b).all() and (result == a + b).all()


def test_settings_change_and_come_back(tmp_path):
    before = sj.set_settings(no_compile=True, cache_dir=tmp_path, log_level="off")
    try:
        assert sj.settings() == before._replace(no_compile=True, cache_dir=str(tmp_path), log_level="off")
        with pytest.raises(RuntimeError) as caught:
            sj.Kernel("*x0 = 271828", backend="host")(np.zeros(1))
        assert caught.value.code == sj.ErrorCode.cache_miss
    finally:
        sj.set_settings(before)
    for wrong in [{"cache": "."}, {"cache_max_mb": 0}, {"log_level": "loud"}, {"dump_dir": 3}]:
        with pytest.raises(sj.Error, match=next(iter(wrong))):
            sj.set_settings(no_compile=True, **wrong)
    assert sj.settings() == before


def test_settings_and_error_codes_are_those_of_the_library():
    header = (ROOT / "include/scalarjit/settings.hpp").read_text()
    fields = re.search(r"struct Settings {(.*?)\n};", header, re.S)[1]
    assert set(re.findall(r"^  [\w:]+ (\w+)(?:{}| =)", fields, re.M)) == set(sj.Settings._fields)
    codes = re.findall(r"^  (\w+) = (\d+),", (ROOT / "include/scalarjit/error.hpp").read_text(), re.M)
    assert {name: int(value) for name, value in codes} == {code.name: code.value for code in sj.ErrorCode}


def test_a_kernel_compiles_ahead():
    kernel, out = sj.Kernel("*x0 = 314159", backend="host"), np.zeros(3)
    assert not kernel.compile_ahead(out)
    sj.wait_for_compiles()
    assert kernel.compile_ahead(out) and not out.any()
    compiles = sj.stats()["compiles"]
    kernel(out)
    assert out.tolist() == [314159] * 3 and sj.stats()["compiles"] == compiles


# It signals its own process group, as a terminal does, at a later point of each compile.
INTERRUPTED = """
import os, signal, sys, threading, time
import scalarjit as sj

backend, rounds = sys.argv[1], int(sys.argv[2])
out = __import__("numpy" if backend == "host" else "cupy").zeros(3)
for number in range(rounds):
    try:
        threading.Timer(0.005 + 0.1 * number / rounds, os.killpg, [0, signal.SIGINT]).start()
        sj.Kernel(f"*x0 = sin({number}.0)", backend=backend)(out)
        time.sleep(60)
    except KeyboardInterrupt:
        print("interrupted")
sj.Kernel("*x0 = sin(0.0)", backend=backend)(out)
print(out.tolist())
"""


@pytest.mark.parametrize(("backend", "rounds"), [("host", 6), ("cuda", 40)])
def test_ctrl_c_during_a_compile_is_a_keyboard_interrupt(backend, rounds, request, tmp_path):
    if backend == "cuda":
        request.getfixturevalue("gpu")
        pytest.importorskip("cupy")
    run = subprocess.run(
        [sys.executable, "-c", INTERRUPTED, backend, str(rounds)],
        env=os.environ | {"SCALARJIT_CACHE_DIR": str(tmp_path)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job inherits SIG_IGN.
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (run.returncode, run.stdout) == (0, "interrupted\n" * rounds + "[0.0, 0.0, 0.0]\n"), run.stderr


def test_staging_comes_from_the_framework():
    memory = np.arange(30_001, dtype=np.int32)
    sj.copy_(memory[:1], memory[1:2], backend="host")
    tracemalloc.start()
    try:
        sj.copy_(memory[1:], memory[:-1], backend="host")
        numpy_only = [tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)]
        held = tracemalloc.take_snapshot().filter_traces(numpy_only).traces
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert memory[2:].tolist() == [*range(1, 30_000)]
    assert peak >= 120_000 and len(held) == 0


def test_a_failed_staging_gives_its_size_and_writes_nothing(monkeypatch):
    def no_room(*arguments):
        raise MemoryError

    monkeypatch.setattr(_frameworks.NumPy, "scratch", no_room)
    memory = np.arange(101, dtype=np.int32)
    with pytest.raises(MemoryError, match="400 bytes") as caught:
        sj.copy_(memory[1:], memory[:-1], backend="host")
    assert caught.value.code == sj.ErrorCode.out_of_memory
    assert memory.tolist() == [*range(101)]


def test_arrays_of_ml_dtypes_are_operands_and_results():
    ml_dtypes = pytest.importorskip("ml_dtypes")
    values = np.linspace(-3, 3, 12, dtype=np.float32).reshape(3, 4)
    brain = values.astype(ml_dtypes.bfloat16)[::-1].T
    small = sj.to_copy(brain, ml_dtypes.float8_e4m3fn, backend="host")
    assert small.dtype == ml_dtypes.float8_e4m3fn
    assert small.tobytes() == brain.astype(ml_dtypes.float8_e4m3fn).tobytes()
    with pytest.raises(TypeError, match="another format"):
        sj.to_copy(brain, ml_dtypes.float8_e4m3, backend="host")
    with pytest.raises(ValueError, match="read-only"):
        sj.copy_(np.broadcast_to(brain, (4, 3)), values.T, backend="host")
    with pytest.raises(TypeError, match=r"x1 (cannot be exported|has DLPack type code)"):
        sj.copy_(values, values.astype(ml_dtypes.float8_e5m2fnuz), backend="host")


def test_a_masked_array_is_refused():
    plain, masked = np.zeros(2), np.ma.array([1.0, 2.0], mask=[True, False])
    for call in [
        lambda: sj.copy_(plain, masked, backend="host"),
        lambda: sj.copy_(masked, plain, backend="host"),
        lambda: sj.Function("T x", "T y", "y = x", backend="host")(masked),
    ]:
        with pytest.raises(TypeError, match="has a mask"):
            call()
    assert (plain.tolist(), masked.data.tolist()) == ([0, 0], [1, 2])


def test_an_output_that_is_exported_as_a_copy_is_refused():
    class Copying:
        def __dlpack__(self, **options):
            return np.zeros(2).__dlpack__(**options | {"copy": True})

    with pytest.raises(ValueError, match="x0 is written, but is a read-only"):
        sj.fill(Copying(), 1, backend="host")


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("name", ["float8_e5m2", "float8_e4m3fn", "bfloat16"])
def test_cupy_views_of_ml_dtypes_are_operands_and_results(name):
    cupy, dtype = pytest.importorskip("cupy"), np.dtype(getattr(pytest.importorskip("ml_dtypes"), name))
    host = np.array([1, -2, 0.5, 3], dtype)
    view = cupy.asarray(host.view(f"u{dtype.itemsize}")).view(dtype)
    assert sj.to_copy(view[::-1], "f32").tolist() == [3, 0.5, -2, 1]
    doubled = sj.Function("T x", "T y", "y = 2 * x")(view)
    assert doubled.dtype == dtype and sj.to_copy(doubled, "f32").tolist() == [2, -4, 1, 6]
    assert sj.to_copy(sj.copy(view.reshape(2, 2).T), "f32").tolist() == [[1, 0.5], [-2, 3]]


def with_interface(array=None, **changes):
    empty = {"shape": (0,), "typestr": "<f4", "data": (0, False), "version": 3}
    interface = empty if array is None else array.__cuda_array_interface__
    return SimpleNamespace(__cuda_array_interface__=interface | changes, array=array)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data": (0, True)}, "x0 is written, but is a read-only"),
        ({"typestr": ">f4"}, "x0 has the type >f4"),
        ({"typestr": "|V8"}, "x0 has the type"),
        ({"mask": object()}, "x0 has a mask"),
        ({"shape": (0, 2), "strides": (8, 6)}, "x0 has a stride of 6 bytes"),
        ({}, "x0 is on cuda:0"),
    ],
)
def test_the_cuda_array_interface_is_checked(changes, message):
    with pytest.raises(sj.Error, match=message):
        sj.fill(with_interface(**changes), 0, backend="host")


@pytest.mark.usefixtures("gpu")
def test_the_cuda_array_interface_gives_operands_and_their_stream():
    import torch

    source, out = torch.zeros(3, 4, device="cuda"), torch.zeros(4, 3, device="cuda", dtype=torch.half)
    sj.copy_(with_interface(out), with_interface(source.T))
    with torch.cuda.stream(producer := torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        source += torch.arange(4, device="cuda")
    sj.copy_(with_interface(out), with_interface(source.T, stream=producer.cuda_stream))
    assert out.tolist() == [[k] * 3 for k in range(4)]
    with pytest.raises(ValueError, match="on no GPU"):
        sj.fill(with_interface(out, data=(np.zeros(12).ctypes.data, False)), 0)

    numba_cuda = pytest.importorskip("numba.cuda")
    array = numba_cuda.to_device(np.arange(6.0).reshape(2, 3))
    sj.Kernel("*x0 *= 2")(array[:, 1:])
    assert array.copy_to_host().tolist() == [[0, 2, 4], [3, 8, 10]]


@pytest.mark.parametrize(
    ("module", "name", "old", "message"),
    [("torch", "Tensor", "2.4.1+cu121", "PyTorch 2.5"), ("cupy", "ndarray", "13.3.0", "CuPy 13.4")],
)
def test_an_old_framework_is_told_the_least_version(module, name, old, message, monkeypatch):
    monkeypatch.setitem(sys.modules, module, SimpleNamespace(__version__=old))
    monkeypatch.delitem(sys.modules, "scalarjit.torch", raising=False)
    with pytest.raises(RuntimeError, match=f"needs {message} or later, but this is {re.escape(old)}"):
        sj.fill(type(name, (), {"__module__": module})(), 0)
    assert f"{message} " in (ROOT / "docs/python.md").read_text()
    if module == "torch":
        with pytest.raises(RuntimeError, match=r"scalarjit\.torch needs PyTorch 2\.9"):
            __import__("scalarjit.torch")


def test_the_package_carries_the_notices_of_what_it_links():
    parts = re.split(
        r"^==== ([\w/-]+).* ====$", (Path(sj.__file__).parent / "NOTICES.txt").read_text(), flags=re.M
    )
    notices = dict(zip(parts[1::2], parts[2::2], strict=True))
    assert notices.keys() >= {"fmt", "spdlog", "nlohmann/json", "xxHash", "CLI11", "DLPack", "nanobind"}
    assert all("Copyright" in text for text in notices.values())
