"""Ordering on the GPU, and CuPy's and JAX's arrays there."""

from typing import Any

import pytest
import scalarjit as sj

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("gpu")

add = sj.Kernel("*x0 = *x1 + *x2")


def stall() -> None:
    """Holds up the current stream, so that work that goes to another by mistake runs too soon."""
    torch.cuda._sleep(200_000_000)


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
        stall()
        work(None)
        torch.cuda.synchronize()
        stall()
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
        with torch.cuda.stream(torch.cuda.ExternalStream(side.ptr)):
            stall()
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
