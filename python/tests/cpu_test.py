"""Arrays on the CPU run there with no backend named."""

import numpy as np
import pytest
import scalarjit as sj


def test_numpy_arrays_need_no_backend():
    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    centre = sj.Function("T x", "T y", "y = x - reduce_mean(x)", reduce_axes=-1)
    np.testing.assert_array_equal(centre(x), x - x.mean(-1, keepdims=True))
    np.testing.assert_array_equal(sj.t_copy(x), x.T)
    np.testing.assert_array_equal(sj.concat([x, x], 1), np.concatenate([x, x], 1))


def test_tensors_need_no_backend():
    torch = pytest.importorskip("torch")
    x = torch.arange(300_000.0)
    assert torch.equal(sj.Function("T x", "T y", "y = x * 2 + 1")(x), x * 2 + 1)


@pytest.mark.parametrize(("backend", "schedule"), [("auto", "loops"), ("simulator", "direct")])
def test_the_backend_chooses_the_plan(backend, schedule):
    x = np.arange(5, dtype=np.int32)
    kernel = sj.Kernel("*x0 *= 3", backend=backend)
    assert f"sj_{schedule}_" in kernel.source(x)
    kernel(x)
    kernel.prepare(x).run()
    assert sj.Function("T x", "T y", "y = x + 1", backend=backend)(x).tolist() == [1, 10, 19, 28, 37]


def test_halves_round_as_numpy_rounds_them():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    factor = np.float32(1 + 2**-11)
    scale = sj.Function("T x, float32 s", "T y", "y = x * s")
    with np.errstate(over="ignore"):
        expected = (halves.astype(np.float32) * factor).astype(np.float16)
    assert scale(halves, factor).tobytes() == expected.tobytes()
    assert scale(halves[::3], factor).tobytes() == expected[::3].tobytes()
