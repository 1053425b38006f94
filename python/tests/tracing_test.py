"""Nothing that PyTorch tracks is lost in silence: gradients, traces, inference mode and memory."""

import itertools

import numpy as np
import pytest
import scalarjit as sj

torch = pytest.importorskip("torch")


def scaler(place):
    return sj.Kernel("*x0 = *x1 * s0", scalars=["f32"], backend=place.backend)


def test_a_write_in_place_that_would_cut_the_graph_is_an_error(place):
    on = {"backend": place.backend}
    weight = torch.ones(4, device=place.device, requires_grad=True)
    out = torch.zeros(4, device=place.device)
    kernel = scaler(place)
    calls = [
        lambda x: kernel(out, x, scalars=[1]),
        lambda x: kernel.batch([(out, x)], scalars=[1]),
        lambda x: kernel.prepare(out, x, dynamic={0: 9}).run(scalars=[1]),
        lambda x: sj.prepare_copy(out, x, **on).run(),
        lambda x: sj.copy_(out, x, **on),
        lambda x: sj.t_copy(x, out=out, **on),
        lambda x: sj.copy_all([out], [x], **on),
        lambda x: sj.concat([x], out=out, **on),
        lambda x: sj.copy(x, like=np.zeros(4), **on),
    ]
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(out + 1, out + 2)
        for call, followed in itertools.product(calls, [weight, dual]):
            with pytest.raises(ValueError, match="requires a gradient or has a tangent"):
                call(followed)
        with pytest.raises(ValueError, match="x0 is written, but has a tangent"):
            sj.fill(dual, 0, **on)
    assert not out.any()

    kernel(out.int(), weight, scalars=[1])
    kernel(out, weight.detach(), scalars=[2])
    with torch.no_grad():
        kernel(out, weight, scalars=[3])
    assert out.tolist() == [3] * 4


def test_an_inference_tensor_is_written_only_in_inference_mode(place):
    with torch.inference_mode():
        frozen = torch.ones(4, device=place.device)
        scaler(place)(frozen, frozen, scalars=[2])
    for write in [
        lambda: scaler(place)(frozen, frozen, scalars=[2]),
        lambda: sj.fill(frozen[1:], 0, backend=place.backend),
        lambda: sj.copy_(frozen, frozen + 1, backend=place.backend),
    ]:
        with pytest.raises(ValueError, match="x0 is written, but is an inference tensor"):
            write()
    assert sj.copy(frozen, backend=place.backend).tolist() == [2] * 4


def make_fx(**options):
    from torch.fx.experimental.proxy_tensor import make_fx

    return lambda program, example: make_fx(program, **options)(example)


TRACERS = {
    "make_fx": make_fx(),
    "symbolic": make_fx(tracing_mode="symbolic"),
    "pre_dispatch": make_fx(pre_dispatch=True),
    "jit": lambda program, example: torch.jit.trace(program, example),
}


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace.* is deprecated")
@pytest.mark.parametrize("tracer", TRACERS)
def test_a_tracer_records_the_call(place, tracer):
    kernel = scaler(place)
    function = sj.Function("T x, T a", "T y", "y = x * a", backend=place.backend)

    def program(x):
        scaled, copied, filled = (torch.zeros_like(x) for _ in range(3))
        kernel(scaled, x, scalars=[2])
        sj.copy_(copied, scaled, backend=place.backend)
        sj.fill(filled, 1, backend=place.backend)
        if tracer != "symbolic":
            kernel.prepare(copied, copied).run(scalars=[1])
        return function(copied, 5.0) + filled

    traced = TRACERS[tracer](program, torch.zeros(4, device=place.device))
    assert traced(torch.arange(4.0, device=place.device)).tolist() == [1, 11, 21, 31]


def test_what_a_tracer_cannot_record_is_an_error():
    kernel = sj.Kernel("*x0 = *x1", backend="host")
    table = torch.ones(4).numpy()
    for program, message in [
        (lambda x: kernel(x, table), "x1 is a ndarray"),
        (lambda x: kernel(x, x, stream=0), "takes no stream="),
        (lambda x: sj.t_copy(x, backend="host"), "cannot record t_copy"),
    ]:
        with pytest.raises(sj.Error, match=message):
            make_fx()(program, torch.zeros(4))


def test_a_mode_that_only_watches_changes_nothing(place):
    from torch.utils.flop_counter import FlopCounterMode

    x = torch.ones(4, device=place.device)
    with FlopCounterMode(display=False), torch.device(place.device):
        scaler(place)(x, x, scalars=[2], stream=0)
    assert x.tolist() == [2] * 4


@pytest.mark.usefixtures("gpu")
def test_staging_uses_the_memory_that_pytorch_has_cached():
    memory = torch.arange(2**26 + 1, device="cuda", dtype=torch.int32)
    sj.copy_(memory[1:], memory[:-1])
    torch.cuda.empty_cache()
    torch.empty(torch.cuda.mem_get_info()[0] - 2**27, device="cuda", dtype=torch.uint8)
    try:
        assert torch.cuda.mem_get_info()[0] < 2**28
        sj.copy_(memory[1:], memory[:-1])
        assert memory[-1].item() == 2**26 - 2
        cached = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        held = torch.empty(cached - 2**26, device="cuda", dtype=torch.uint8)
        with pytest.raises(MemoryError, match=f"{2**28} bytes"):
            sj.copy_(memory[1:], memory[:-1])
        del held
    finally:
        torch.cuda.empty_cache()


@pytest.mark.usefixtures("gpu")
def test_staging_in_a_graph_comes_from_its_pool():
    memory = torch.arange(1001, device="cuda")
    sj.copy_(memory[1:], memory[:-1])
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        sj.copy_(memory[1:], memory[:-1])
        assert torch.cuda.max_memory_allocated() >= before + 8000
    graph.replay()
    graph.replay()
    assert memory.tolist() == [0] * 3 + [*range(998)]
