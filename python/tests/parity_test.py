"""The copy functions against PyTorch, bit for bit, apart from the differences that docs/pytorch.md lists."""

import itertools
import math
import random
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest
import scalarjit as sj
from conftest import Place
from scalarjit._types import LONG_NAMES

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:Casting complex values")

# PyTorch has rules of its own, or none, for converting the types that are left out.
DTYPES = [
    getattr(torch, name) for short, name in LONG_NAMES.items() if short not in ("f8e8m0", "f4e2m1x2", "i4x2")
]


def is_integer(dtype: Any) -> bool:
    return not (dtype.is_floating_point or dtype.is_complex or dtype == torch.bool)


def sample(dtype: Any, count: int, seed: int) -> Any:
    """On the CPU: random bits, and for floats also ordinary and special numbers."""
    generator = torch.Generator().manual_seed(seed)
    limit = 2 if dtype == torch.bool else 256
    values = torch.randint(limit, (count * dtype.itemsize,), dtype=torch.uint8, generator=generator).view(
        dtype
    )
    if dtype.is_floating_point or dtype.is_complex:
        special = torch.tensor([0.0, -0.0, math.inf, -math.inf, math.nan, 448, 464, 465, 65520])
        ordinary = torch.cat([special, torch.randn(count, generator=generator) * 100])
        values[: count // 2] = ordinary[: count // 2].to(dtype)
    return values


def bytes_of(tensor: Any) -> Any:
    """A row for each element of a flat tensor."""
    return tensor.view(torch.uint8).reshape(len(tensor), -1)


def agree(ours: Any, theirs: Any) -> Any:
    """For each element of two flat tensors on the CPU, whether the bits are equal or both are NaN."""
    if ours.dtype.is_complex:
        parts = [torch.view_as_real(tensor).flatten() for tensor in (ours, theirs)]
        return agree(*parts).reshape(-1, 2).all(1)
    return (bytes_of(ours) == bytes_of(theirs)).all(1) | (ours.double().isnan() & theirs.double().isnan())


def faults_of(check: Callable[[Any], str], cases: Iterable[Any]) -> str:
    """Threads let the cases' kernels compile at the same time."""
    with ThreadPoolExecutor(8) as pool:
        return "\n".join(filter(None, pool.map(check, cases)))


def test_every_pair_of_types(place: Place) -> None:
    def check(pair: tuple[Any, Any]) -> str:
        source, to = pair
        values = sample(source, 4096, seed=DTYPES.index(source))
        there = values.to(place.device)
        ours, theirs = sj.to_copy(there, to, backend=place.backend).cpu(), there.to(to).cpu()
        real = (values.real if source.is_complex else values).double()
        right = agree(ours, theirs)
        if to == torch.float8_e4m3fn:
            right = torch.where(real.abs() > 448, ours.double() == 448 * real.sign(), right)
        if to.is_floating_point and to.itemsize < 4:
            # PyTorch rounds to float32 first, so where that is inexact ours may be the nearer.
            is_nearer = (ours.double() - real).abs() < (theirs.double() - real).abs()
            right |= is_nearer & (real.float().double() != real)
        if place.device == "cpu" and is_integer(to) and not is_integer(source):
            # Out of range, PyTorch's CPU kernels differ from its CUDA kernels.
            right |= ~((real > torch.iinfo(to).min) & (real < torch.iinfo(to).max))
        wrong = (~right).nonzero().flatten().tolist()
        shown = [f"{values[k].item()} gives {ours[k].item()}, not {theirs[k].item()}" for k in wrong[:3]]
        return f"{source} to {to}, {len(wrong)} wrong: {'; '.join(shown)}" if wrong else ""

    pairs = list(itertools.permutations(DTYPES, 2))
    faults = faults_of(check, pairs if place.device == "cuda" else pairs[::23])
    assert not faults, faults


def test_the_copy_functions_round_once(place: Place) -> None:
    x = torch.tensor([1 + 2**-11 + 2**-30], dtype=torch.float64, device=place.device)
    assert sj.to_copy(x, torch.float16, backend=place.backend).item() == 1 + 2**-10


@pytest.mark.usefixtures("gpu")
def test_every_type_is_taken_over() -> None:
    sources = [torch.linspace(-3, 200, 60).reshape(6, 10).to(dtype).cuda().T for dtype in DTYPES]
    expected = [source.to(torch.complex128).cpu() for source in sources]
    work = sj.stats()["launches"] + sj.stats()["memcpys"]
    with sj.torch.use(min_bytes=0, background_compile=False), ThreadPoolExecutor(8) as pool:
        found = [*pool.map(lambda source: source.to(torch.complex128, copy=True), sources)]
    assert sj.stats()["launches"] + sj.stats()["memcpys"] == work + len(DTYPES)
    torch.testing.assert_close([tensor.cpu() for tensor in found], expected, rtol=0, atol=0)


def random_view(rng: random.Random, shape: list[int]) -> tuple[int, Callable[[Any], Any]]:
    """A buffer's length, and a permuted, padded, stepped and offset view of such a buffer."""
    strides = [0] * len(shape)
    length = 1
    for axis in rng.sample(range(len(shape)), len(shape)):
        strides[axis] = length * rng.choice([1, 1, 1, 1, 2])
        length = strides[axis] * shape[axis] + rng.choice([0, 0, 0, 3])
    offset = rng.choice([0, 0, 1, 5])
    return offset + length + 16, lambda buffer: buffer.as_strided(shape, strides, offset)


def test_random_views(place: Place) -> None:
    pairs = [(dtype, dtype) for dtype in (torch.uint8, torch.float16, torch.float32, torch.complex128)]
    pairs += [(torch.float32, torch.bfloat16), (torch.uint8, torch.float16), (torch.int64, torch.int16)]

    def check(seed: int) -> str:
        rng = random.Random(seed)
        source, to = pairs[seed % len(pairs)]
        rank = rng.randint(2, 5)
        side = round(200_000 ** (1 / rank))
        shape = [rng.choice([3, side // 8 * 8, rng.randint(side // 2, 2 * side)]) for _ in range(rank)]
        length, view = random_view(rng, [1 if rng.random() < 0.1 else extent for extent in shape])
        src = view(sample(source, length, seed).to(place.device))
        length, view = random_view(rng, shape)
        ours, theirs = (sample(to, length, seed + 1).to(place.device) for _ in range(2))

        sj.copy_(view(ours), src, backend=place.backend)
        view(theirs).copy_(src)
        if source == to:
            is_right = torch.equal(bytes_of(ours), bytes_of(theirs))
        else:
            is_right = agree(ours.cpu(), theirs.cpu()).all()
        return (
            "" if is_right else f"seed {seed}: {source} {src.stride()} to {to} {view(ours).stride()}, {shape}"
        )

    faults = faults_of(check, range(70 if place.device == "cuda" else 7))
    assert not faults, faults
