"""Kernels and copies on the host backend against NumPy, over views that Hypothesis draws."""

from typing import Any, NamedTuple

import numpy as np
import pytest
import scalarjit as sj
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

shapes = array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=5)


class View(NamedTuple):
    """An array, and a twin in a buffer of its own for NumPy to work on."""

    array: Any
    twin: Any

    def matches_twin(self) -> bool:
        """Compares the whole buffers, so it also sees a write outside the view."""
        return bool(self.array.base.tobytes() == self.twin.base.tobytes())


@st.composite
def views(draw: st.DrawFn, shape: tuple[int, ...], dtype: Any) -> View:
    """Permuted, stepped, reversed and offset, with values that every type holds."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 2, -1, -3])) for _ in shape]
    stored = [shape[axis] * abs(steps[axis]) for axis in order]
    offset, count = draw(st.integers(0, 3)), int(np.prod(stored))
    values = np.random.default_rng(draw(st.integers(0, 99))).uniform(0, 100, offset + count + 8)

    def view() -> Any:
        whole = values.astype(dtype)[offset : offset + count].reshape(stored).transpose(np.argsort(order))
        return whole[(*(slice(None, None, step) for step in steps), ...)]

    return View(view(), view())


@st.composite
def inputs(draw: st.DrawFn, shape: tuple[int, ...], dtype: Any) -> Any:
    """An array that broadcasts to the shape."""
    kept = shape[draw(st.integers(0, len(shape))) :]
    return draw(views(tuple(draw(st.sampled_from([extent, extent, 1])) for extent in kept), dtype)).array


@given(st.data(), shapes, st.floats(-8, 8, width=32))
def test_a_kernel_broadcasts_and_mixes_types(data: st.DataObject, shape: tuple[int, ...], s0: float) -> None:
    out = data.draw(views(shape, np.float32))
    a, b = data.draw(inputs(shape, np.float16)), data.draw(inputs(shape, np.int16))
    sj.Kernel("*x0 += s0 * *x1 + *x2", scalars=[np.float32], backend="host")(out.array, a, b, scalars=[s0])
    out.twin[...] += np.float32(s0) * a.astype(np.float32) + b
    assert out.matches_twin()


@pytest.mark.parametrize(("to", "source"), [("u1", "u1"), ("f2", "f4"), ("i4", "f8"), ("c8", "i8")])
@given(st.data(), shapes)
def test_copy_into_any_view(to: str, source: str, data: st.DataObject, shape: tuple[int, ...]) -> None:
    dst, src = data.draw(views(shape, to)), data.draw(inputs(shape, source))
    assert sj.copy_(dst.array, src, backend="host") is dst.array
    np.copyto(dst.twin, src, casting="unsafe")
    assert dst.matches_twin()


@given(
    st.integers(1, 12),
    st.lists(st.tuples(st.integers(0, 9), st.sampled_from([1, 2, -1])), min_size=2, max_size=2),
)
def test_overlap_reads_before_it_writes(count: int, slices: list[tuple[int, int]]) -> None:
    memory, expected = np.arange(40, dtype=np.uint8), np.arange(40, dtype=np.uint8)

    def part(array: Any, which: int) -> Any:
        start, step = slices[which]
        return array[start : start + count * abs(step)][::step]

    sj.copy_(part(memory, 0), part(memory, 1), backend="host")
    part(expected, 0)[...] = part(expected, 1).copy()
    assert memory.tolist() == expected.tolist()


@given(st.data(), shapes)
def test_new_arrays(data: st.DataObject, shape: tuple[int, ...]) -> None:
    src, like = data.draw(views(shape, "u1")).array, data.draw(views(shape, "u1")).array
    kept = sj.copy(src, backend="host")
    contiguous = sj.to_copy(src, memory_format="contiguous", backend="host")
    alike = sj.copy(src, like=like, backend="host")
    for result in (kept, contiguous, alike):
        np.testing.assert_array_equal(result, src, strict=True)
        assert not np.shares_memory(result, src)

    def steps(array: Any) -> list[int]:
        return [
            stride for stride, extent in zip(array.strides, shape, strict=True) if extent > 1 and src.size
        ]

    assert steps(kept) == steps(src.copy(order="K"))
    assert steps(alike) == steps(like)
    assert contiguous.flags.c_contiguous


@given(st.data(), array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=5))
def test_t_copy(data: st.DataObject, shape: tuple[int, ...]) -> None:
    src, out = data.draw(views(shape, "u1")).array, data.draw(views(shape[::-1], "u1"))
    result = sj.t_copy(src, backend="host")
    np.testing.assert_array_equal(result, src.T, strict=True)
    assert result.flags.c_contiguous
    sj.t_copy(src, out=out.array, backend="host")
    out.twin[...] = src.T
    assert out.matches_twin()


@given(st.data(), shapes, st.integers(0, 2**64 - 1))
def test_fill(data: st.DataObject, shape: tuple[int, ...], value: int) -> None:
    dst = data.draw(views(shape, "u8"))
    sj.fill(dst.array, value, backend="host")
    dst.twin[...] = value
    assert dst.matches_twin()


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
)
def test_every_type_keeps_its_name(dtype: str) -> None:
    src = np.arange(6).astype(dtype)
    for named in (None, src.dtype, src.dtype.type, src.dtype.name):
        np.testing.assert_array_equal(sj.to_copy(src, named, backend="host"), src, strict=True)


def test_a_large_transpose_is_tiled_and_exact() -> None:
    src = np.random.default_rng(1).random((517, 389), np.float32)
    dst = np.empty((389, 517), np.float16)
    assert "tiled" in sj.Kernel("*x0 = *x1").explain(dst, src.T, arch="sm_90").splitlines()[1]
    np.testing.assert_array_equal(sj.copy_(dst, src.T, backend="host"), src.T.astype(np.float16))
