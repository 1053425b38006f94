"""Ordering on the GPU, and CuPy's and JAX's arrays there."""

import time
import weakref
from types import SimpleNamespace
from typing import Any

import pytest
import scalarjit as sj
from gpu_libraries import Capture, CuPy, Replayer, Torch, stall

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("gpu")

add = sj.Kernel("*x0 = *x1 + *x2")


@pytest.mark.parametrize("is_explicit", [False, True])
def test_work_follows_a_side_stream(is_explicit: bool) -> None:
    a, out, prepared_out = torch.zeros(3, 64, 64, device="cuda")
    z = torch.zeros(64, dtype=torch.complex64, device="cuda")
    op = add.prepare(prepared_out, a, a)
    side = torch.cuda.Stream()

    def work(stream: Any) -> list[Any]:
        add(out, a.T, a, stream=stream)
        op.run(stream=stream)
        copies = [sj.copy(a, stream=stream), sj.t_copy(a, stream=stream), sj.copy(z.conj(), stream=stream)]
        return [out, prepared_out, *copies]

    # Compiling, loading or growing the stream's pool might outlast the stall, or wait for it.
    with torch.cuda.stream(side):
        torch.cuda.synchronize()
        a.fill_(0)
        z.fill_(0)
        stall(side.cuda_stream)
        work(None)
        torch.cuda.synchronize()
        stall(side.cuda_stream)
        a.fill_(1)
        z.fill_(1j)
    with torch.cuda.stream(torch.cuda.default_stream() if is_explicit else side):
        results = work(side if is_explicit else None)
    torch.cuda.synchronize()
    assert [set(result.flatten().tolist()) for result in results] == [{2}, {2}, {1}, {1}, {-1j}]


def test_a_graph_replays_kernels_copies_and_the_override() -> None:
    a, out = torch.zeros(2, 96, 96, device="cuda")
    cold = sj.Kernel("*x0 = *x1 * 3 - *x2")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        cold(out, a.T, a + 1)
        half = sj.to_copy(out, "f16")
        with sj.torch.use():
            result = half.T.contiguous() * 2
    for _ in range(2):
        a.normal_()
        graph.replay()
        assert torch.equal(result, (a.T * 3 - (a + 1)).half().T * 2)


def test_cupy_arrays() -> None:
    cupy = pytest.importorskip("cupy")
    host = torch.randn(40, 60).numpy()
    a, out = cupy.asarray(host), cupy.empty((60, 40), "f4")
    add(out[::-1], a.T, a[::-1, 0])
    assert (out.get()[::-1] == host.T + host[::-1, 0]).all()

    half = sj.to_copy(a[:, ::-2], cupy.float16)
    assert isinstance(half, cupy.ndarray)
    assert (half.get() == host[:, ::-2].astype("f2")).all()
    assert (sj.t_copy(a).get() == host.T).all()
    assert sj.copy(a[:0]).shape == (0, 60)
    assert sj.copy_(torch.empty(40, 60, device="cuda"), a).tolist() == host.tolist()


@pytest.mark.parametrize("is_explicit", [False, True])
def test_cupy_work_follows_a_side_stream(is_explicit: bool) -> None:
    cupy = pytest.importorskip("cupy")
    a, out = cupy.zeros(64, "f4"), cupy.zeros(64, "f4")
    side = cupy.cuda.Stream(non_blocking=True)
    for value in (0, 1):  # The first round compiles.
        torch.cuda.synchronize()
        stall(side.ptr)
        sj.fill(a, value, stream=side.ptr)
        with cupy.cuda.Stream.null if is_explicit else side:
            add(out, a, a, stream=side if is_explicit else None)
            copied = sj.copy(out, stream=side if is_explicit else None)
    torch.cuda.synchronize()
    assert copied.get().tolist() == [2] * 64


def test_a_jax_array_is_an_input() -> None:
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")
    host = torch.randn(64)
    array = jax.device_put(host.numpy())
    out = torch.empty(64, device="cuda")
    add(out, array, array)
    assert torch.equal(out.cpu(), host + host)


@pytest.mark.parametrize("is_explicit", [False, True])
@pytest.mark.parametrize(("maker", "user"), [(CuPy, Torch), (Torch, CuPy)])
def test_two_frameworks_streams_are_ordered_both_ways(maker: Any, user: Any, is_explicit: bool) -> None:
    maker, user = maker(), user()
    (making, in_maker), (using, in_user), (third, _) = (
        maker.new_stream(),
        user.new_stream(),
        Torch().new_stream(),
    )
    with in_maker, in_user:
        x, out = maker.full(64, 0), user.full(64, 0)
        for value, slow in enumerate([making, making, third if is_explicit else using, using]):
            torch.cuda.synchronize()
            stall(slow)
            x[:] = value
            add(out, x, x, stream=third if is_explicit else None)
            x[:] = -1
            assert user.download(out).tolist() == [2 * value] * 64


@pytest.mark.parametrize("library", [Torch, CuPy])
def test_a_temporary_lasts_until_a_call_on_another_stream_has_run(library: Any) -> None:
    library = library()
    out, (side, _) = library.full(64, 0), Torch().new_stream()
    for value in (1, 2):
        stall(side)
        add(out, library.full(64, value), library.full(64, value), stream=side)
        successors = [library.full(64, -1) for _ in range(4)]
        torch.cuda.synchronize()
        assert library.download(out).tolist() == [2 * value] * 64
        del successors


def test_a_numba_array_is_ordered_both_ways() -> None:
    cuda = pytest.importorskip("numba.cuda")
    own = cuda.stream()
    array, out = cuda.device_array(64, "f4", stream=own), torch.zeros(64, device="cuda")
    handle, (side, in_side) = array.__cuda_array_interface__["stream"], Torch().new_stream()
    for value, slow in enumerate([handle, handle, side]):
        torch.cuda.synchronize()
        stall(slow)
        sj.fill(array, value)
        with in_side:
            add(out, array, array)
        sj.fill(array, -1)
        torch.cuda.synchronize()
        assert out.tolist() == [2 * value] * 64


def test_a_jax_temporary_lasts_until_the_call_has_run() -> None:
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")
    out, (side, in_side) = torch.zeros(2**20, device="cuda"), Torch().new_stream()
    for value in (1.0, 2.0, 3.0):
        torch.cuda.synchronize()
        with in_side:
            stall(side)
            sj.copy_(out, jax.numpy.full(2**20, value))
        successors = jax.block_until_ready([jax.numpy.full(2**20, -1.0) for _ in range(4)])
        torch.cuda.synchronize()
        assert (out == value).all()
        del successors


@pytest.mark.parametrize("side", ["gpu", "host"])
def test_an_array_with_no_pool_is_held_until_the_call_has_run_and_no_longer(side: str) -> None:
    out = torch.zeros(64, device="cuda")
    sj.copy_(out, out + 1)
    array = torch.ones(64, device="cuda") if side == "gpu" else torch.ones(64).pin_memory()
    is_alive = weakref.ref(array)
    if side == "gpu":
        array = SimpleNamespace(__cuda_array_interface__=array.__cuda_array_interface__, owner=array)
    stall(0, 1_000_000_000)
    sj.copy_(out, array, non_blocking=True)
    del array
    assert is_alive() is not None or torch.cuda.current_stream().query()
    torch.cuda.synchronize()
    deadline = time.monotonic() + 30
    while is_alive() is not None:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_call_goes_into_the_graph_that_any_of_its_frameworks_is_capturing() -> None:
    x, out = torch.ones(64, device="cuda"), CuPy().full(64, 0)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        add(out, x, x)
    x.fill_(3)
    graph.replay()
    torch.cuda.synchronize()
    assert out.tolist() == [6] * 64


def test_a_captured_call_clears_its_new_output_at_each_replay() -> None:
    positive = sj.Function("T x", "T y", "if (x > 0) y = x")
    x = torch.ones(64, device="cuda")
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = positive(x)
    for value in (2, -2):
        x.fill_(value)
        graph.replay()
        assert y.tolist() == [max(value, 0)] * 64


def test_a_lazy_tensor_is_captured_only_by_pytorch() -> None:
    stream, current = Torch().new_stream()
    with current:
        z, out = torch.full((2, 4), 1j, device="cuda")
        with pytest.raises(ValueError, match="only a capture by PyTorch"):
            Capture(stream, lambda: sj.copy_(out, z.conj()))
        graph = Replayer(Capture(stream, lambda: sj.copy_(out, z.conj()), by_pytorch=True))
        graph.replay(stream)
        assert out.tolist() == [-1j] * 4
        graph.close()
