"""scalarjit.torch.use(). With no GPU, the same override stands in for PyTorch's CPU kernel."""

import contextlib
import copy
import functools
from collections.abc import Callable, Iterator
from typing import Any

import pytest
import scalarjit as sj
from conftest import Place

torch = pytest.importorskip("torch")

Use = Callable[..., contextlib.AbstractContextManager[None]]


@pytest.fixture
def use(place: Place) -> Any:
    enter = sj.torch.use if place.device == "cuda" else functools.partial(sj.torch._take_over, "CPU")
    return functools.partial(enter, min_bytes=0, background_compile=False)


@contextlib.contextmanager
def expect_work(is_ours: bool) -> Iterator[None]:
    def work() -> int:
        return sj.stats()["launches"] + sj.stats()["memcpys"]

    before = work()
    yield
    assert (work() > before) == is_ours


def same(ours: Any, theirs: Any) -> None:
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0, equal_nan=True, check_stride=True)
    assert ours._version == theirs._version


TAKEN: dict[str, Callable[[Any], Any]] = {
    "copy_": lambda x: x.new_empty(5, 4).copy_(x.T),
    "_to_copy": lambda x: torch.ops.aten._to_copy(x.T, dtype=torch.bfloat16),
    "t_copy": lambda x: torch.t_copy(x),
    "t_copy.out": lambda x: torch.t_copy(x, out=x.new_empty(0)),
    "clone": lambda x: x.clone(),
    "two roundings": lambda x: x.new_full((3,), 1 + 2**-8 + 2**-30, dtype=torch.float64).bfloat16(),
    "broadcast": lambda x: x.new_empty(3, 4, 5).copy_(x[:, 1:2]),
}
LEFT: dict[str, Callable[[Any], Any]] = {
    "negated": lambda x: x.new_empty(4, 5).copy_(torch._neg_view(x)),
    "conjugated": lambda x: torch.complex(x, x).copy_(torch.complex(x, -2 * x).conj()),
    "negated destination": lambda x: torch._neg_view(torch._neg_view(x * 0).copy_(x)),
    "rank 33": lambda x: x.view(4, 5, *[1] * 31).clone(),
    "zero": lambda x: x.new_ones(3).copy_(torch._efficientzerotensor(3, device=x.device)),
    "f8e4m3": lambda x: x.to(torch.float8_e4m3fn).view(torch.uint8),
    "unknown type": lambda x: x.to(torch.float8_e5m2fnuz).view(torch.uint8),
    "complex to real": lambda x: torch.complex(x, x).to(torch.float32),
    "number": lambda x: x.new_empty(3).copy_(2.5),
    "large number": lambda x: x.new_empty(3).copy_(2**63),
}


@pytest.mark.filterwarnings("ignore:Casting complex values")
@pytest.mark.parametrize("name", [*TAKEN, *LEFT])
def test_results_are_pytorchs(place: Place, use: Use, name: str) -> None:
    x = torch.randn(4, 5, device=place.device) * 400
    operation = (TAKEN | LEFT)[name]
    with expect_work(name in TAKEN), use():
        ours = operation(x)
    with expect_work(False):
        same(ours, operation(x))


def test_errors_are_pytorchs_and_contexts_nest(place: Place, use: Use) -> None:
    x = torch.zeros(4, device=place.device)
    with use():
        with pytest.raises(RuntimeError, match="must match the size"), use():
            x.copy_(x.new_zeros(3))
        with pytest.raises(RuntimeError, match="more than one element"):
            x[:1].expand(4).copy_(x.new_zeros(4))
        with expect_work(True):
            x.clone()
    with expect_work(False):
        x.clone()


@pytest.mark.filterwarnings("ignore:Named tensors")
def test_names_are_passed_on(place: Place, use: Use) -> None:
    if not hasattr(torch.Tensor, "has_names"):
        pytest.skip("this PyTorch has no named tensors")
    named = torch.ones(2, 3, device=place.device, names=("rows", "columns"))
    with expect_work(False), use():
        assert torch.empty(2, 3, device=place.device).copy_(named).names == named.names


def test_no_tensor_outlives_its_copy(place: Place, use: Use) -> None:
    x, y = (torch.zeros(size, device=place.device) for size in (3, 4))
    before = x._use_count(), y._use_count()
    for min_bytes in (0, 2**62):
        with use(min_bytes=min_bytes):
            x.copy_(y[:3])
            with pytest.raises(RuntimeError):
                x.copy_(y)
    assert (x._use_count(), y._use_count()) == before


def test_an_overlapping_source_is_read_first(place: Place, use: Use) -> None:
    x = torch.arange(1000, device=place.device)
    with use():
        x[1:].copy_(x[:-1])
    assert x.tolist() == [0, *range(999)]


@pytest.mark.usefixtures("gpu")
def test_staging_takes_pytorchs_memory() -> None:
    x = torch.arange(1001, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    with sj.torch.use(min_bytes=0, background_compile=False):
        x[1:].copy_(x[:-1])
    assert torch.cuda.max_memory_allocated() >= before + 8000
    assert torch.cuda.memory_allocated() == before


def test_small_copies_stay_with_pytorch(place: Place, use: Use) -> None:
    x = torch.zeros(8, device=place.device)
    with use(min_bytes=32):
        with expect_work(True), use():
            x[:7].clone()
        with expect_work(False):
            x[:7].clone()
        with expect_work(True):
            x.clone()
    with pytest.raises(ValueError, match="min_bytes is -1"):
        sj.torch.use(min_bytes=-1)


def test_pytorch_serves_until_the_kernel_is_ready(place: Place, use: Use) -> None:
    x = torch.arange(35, device=place.device, dtype=torch.int16).reshape(5, 7)
    with use(background_compile=True):
        for is_ours in (False, True):
            with expect_work(is_ours):
                converted = x.T.to(torch.float64, memory_format=torch.contiguous_format)
            assert converted.tolist() == x.T.tolist()
            sj.wait_for_compiles()


def test_gradients_flow(place: Place, use: Use) -> None:
    x = torch.randn(4, 5, device=place.device, requires_grad=True)
    with expect_work(True), use():
        (x * 2).copy_(x * 3).T.to(torch.bfloat16).sum().backward()
    assert x.grad.tolist() == [[3] * 5] * 4


@pytest.mark.usefixtures("gpu")
def test_a_capture_waits_for_the_kernel_on_its_own_stream() -> None:
    x = torch.zeros(37, 59, device="cuda", dtype=torch.int8)
    with expect_work(True), sj.torch.use(min_bytes=0), torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        turned = x.T.contiguous()
    x.random_()
    graph.replay()
    assert torch.equal(turned, x.T)


@pytest.mark.usefixtures("gpu")
def test_transfers_are_left_to_pytorch() -> None:
    host = torch.randn(4, 5)
    with expect_work(False), sj.torch.use(min_bytes=0, background_compile=False):
        assert torch.equal(host.cuda().cpu(), host)


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize(
    ("name", "dtype", "memory_format"),
    [("swin_t", torch.float32, torch.preserve_format), ("resnet18", torch.float16, torch.channels_last)],
)
def test_models_give_identical_outputs(name: str, dtype: Any, memory_format: Any) -> None:
    torch.manual_seed(0)
    model = pytest.importorskip("torchvision").models.get_model(name).eval().cuda()
    images = torch.randn(2, 3, 224, 224, device="cuda")

    @torch.no_grad()
    def infer() -> Any:
        converted = copy.deepcopy(model).to(dtype=dtype, memory_format=memory_format)
        return converted(images.to(dtype=dtype, memory_format=memory_format))

    expected = infer()
    launches = sj.stats()["launches"]
    with sj.torch.use(min_bytes=0, background_compile=False):
        found = infer()
    assert sj.stats()["launches"] > launches + 10
    assert expected.isfinite().all()
    assert torch.equal(found, expected)
