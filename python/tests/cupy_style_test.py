"""Kernels as CuPy's users write them. On the host they must match NumPy, and on a GPU ElementwiseKernel."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pytest
import scalarjit as sj

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.uniform(-2, 2, (2, 5, 6)).astype(np.float32)
ROW, COLUMN = X[0].copy(), Y[:, :1].copy()
Z = (X + 1j * Y).astype(np.complex64)
N = RANDOM.integers(-99, 99, (5, 6), np.int32)
PICKS = RANDOM.integers(0, 6, 20)


class Case(NamedTuple):
    texts: tuple[Any, ...]
    arguments: tuple[Any, ...]
    expected: Callable[..., Any]
    options: dict[str, Any] | None = None
    keywords: dict[str, Any] | None = None


def histogram(picks, weight, counts):
    return counts + np.bincount(picks, minlength=6).astype(np.float32) * weight


CASES = {
    "named types": Case(
        ("float32 a, float32 b", "float32 c", "c = (a + b) * (a - b)", "difference_of_squares"),
        (X, Y),
        lambda a, b: (a + b) * (a - b),
    ),
    "broadcasting": Case(("T a, T b", "T c", "c = fmaxf(a, b)"), (ROW, COLUMN), np.maximum),
    "a number for an array": Case(("T a, T b", "T c", "c = a / b"), (3, Y), lambda a, b: a / b),
    "NumPy's scalars": Case(
        ("int32 n, int8 shift, bool negate", "int32 m", "m = (negate ? -n : n) >> shift"),
        (N, np.int8(2), True),
        lambda n, shift, _: -n >> 2,
    ),
    "NumPy's other names": Case(
        ("float a, intc n, uint8 k", "double b", "b = ldexp(a, n % 4) + k"),
        (X.astype(np.float64), abs(N), 200),
        lambda a, n, k: np.ldexp(a, n % 4) + k,
    ),
    "a given output": Case(("T a", "T b", "b = -a"), (ROW, np.zeros_like(X)), lambda a, b: b - a),
    "an updated output": Case(
        ("T g, T rate", "T w, T v", "v = 0.5f * v + g; w -= rate * v"),
        (X, 0.25, Y.copy(), X.copy()),
        lambda g, rate, w, v: (w - rate * (0.5 * v + g), 0.5 * v + g),
    ),
    "a placeholder in the text": Case(
        ("T a, T b", "T c", "T mean = (a + b) / (T)2; c = T(3) * mean;"),
        (N, N[::-1]),
        lambda a, b: 3 * np.trunc((a + b) / 2).astype(np.int32),
    ),
    "a placeholder that the output fixes": Case(
        ("A a, B b", "C c", "c = a * b"), (N, X, np.zeros(X.shape)), lambda a, b, c: c + a.astype("f4") * b
    ),
    "several outputs": Case(
        ("T a", "T s, T c, bool up", "sincosf(a, &s, &c); up = s > 0"),
        (X,),
        lambda a: (np.sin(a), np.cos(a), np.sin(a) > 0),
    ),
    "views": Case(("T a, T b", "T c", "c = a - 2 * b"), (X.T[::-1], Y.T), lambda a, b: a - 2 * b),
    "rank 0": Case(("T a", "T b", "b = a * a"), (np.array(1.5),), lambda a: np.array(a * a)),
    "no elements": Case(("T a", "T b", "b = a + 1"), (X[:0],), lambda a: a + 1),
    "halves": Case(
        ("float16 a", "float16 b", "float16 twice = (float)a * 2.0f; b = (float)twice + 1.0f"),
        (X.astype(np.float16),),
        lambda a: a * 2 + 1,
    ),
    "complex numbers": Case(
        (
            "complex64 z, complex64 w",
            "complex64 v, float32 r",
            "v = conj(z) * w + complex<float>(0, 1); r = z.real()",
        ),
        (Z, 2 - 1j),
        lambda z, w: (z.conj() * w + 1j, z.real),
    ),
    "i": Case(
        ("T a", "T b", "b = a + i"), (X.T,), lambda a: a + np.arange(30, dtype=np.float32).reshape(6, 5)
    ),
    "the size": Case(
        ("T a, T b", "T c", "c = (a + b) / _ind.size()"), (ROW, COLUMN), lambda a, b: (a + b) / 30
    ),
    "a raw view": Case(
        ("T a, raw T b", "T c", "c = a * b[_ind.size() - 1 - i]"),
        (X, Y.T[::-1]),
        lambda a, b: a * b.ravel()[::-1].reshape(5, 6),
    ),
    "a gather": Case(
        ("raw T table, int64 k", "T v", "v = table[k]"), (ROW, PICKS), lambda table, k: table[k]
    ),
    "a stencil": Case(
        ("raw T a", "T b", "b = (i > 0 ? a[i - 1] : 0) + (i + 1 < a.size() ? a[i + 1] : 0)"),
        (ROW, np.zeros_like(ROW)),
        lambda a, b: np.convolve(a, np.float32([1, 0, 1]), "same"),
    ),
    "a scatter": Case(
        ("T v, int64 k", "raw T out", "out[k] = v"),
        (ROW[:3], np.array([4, 0, 2]), np.zeros(5, np.float32)),
        lambda v, k, out: np.float32([v[1], 0, v[2], 0, v[0]]),
    ),
    "atomics": Case(
        ("int64 k, float32 weight", "raw float32 counts", "atomicAdd(&counts[k], weight)"),
        (PICKS, 0.5, np.ones(6, np.float32)),
        histogram,
    ),
    "all raw": Case(
        (
            "raw T a, int32 width",
            "raw T sums",
            "T s = 0; for (int k = 0; k < width; ++k) s += a[i * width + k]; sums[i] = s;",
        ),
        (N, 6),
        lambda a, width: a.sum(1, np.int32),
        keywords={"size": 5},
    ),
    "no array": Case(
        ("float64 start, float64 step", "float64 y", "y = start + i * step"),
        (1, 0.25),
        lambda start, step: start + np.arange(7) * step,
        keywords={"size": 7, "block_size": 64},
    ),
    "a preamble": Case(
        ("T a", "T b", "b = cube(a) + SQUARE(a) + offset()"),
        (X,),
        lambda a: a**3 + a**2 + 1,
        {
            "preamble": """
                #define SQUARE(v) ((v) * (v))
                template <typename U> __device__ U cube(U a) { return a * a * a; }
                __device__ T offset() { return 1; }"""
        },
    ),
    "around the loop": Case(
        ("T a, T period", "raw T total", "T rate = a * 2; mine += rate"),
        (N, 4, np.zeros(1, np.int32)),
        lambda a, period, total: total + 2 * a.sum(dtype=np.int32),
        {
            "loop_prep": "T mine = 0; const T rate = period / 4",
            "after_loop": "atomicAdd(&total[0], mine * rate)",
        },
    ),
    "continue": Case(
        ("T a", "T b", "if (a < 0) continue; b = sqrt(a);"),
        (X, np.ones_like(X)),
        lambda a, b: np.where(a < 0, b, np.sqrt(abs(a))),
    ),
    "options": Case(
        ("T a", "T b", "#ifdef SCALED\nb = a * FACTOR;\n#else\nb = a;\n#endif"),
        (N,),
        lambda a: a * 7,
        {"options": ("-DSCALED", "-DFACTOR=7", "--std=c++17")},
    ),
    "the indexer": Case(
        ("T a", "T b", "const ptrdiff_t* at = _ind.get(); b = a + 10 * at[0] + at[_ind.ndim - 1]"),
        (N.T,),
        lambda a: a + (10 * np.arange(6)[:, None] + np.arange(5)).astype(np.int32),
        {"reduce_dims": False},
    ),
    "coordinates in an array": Case(
        (
            "raw T a",
            "T b",
            """decltype(a)::index_t at[a.ndim];
               const ptrdiff_t* shape = a.shape();
               for (int k = 0; k < a.ndim; ++k) at[k] = shape[k] - 1 - _ind.get()[k];
               b = a[at] + a.strides()[1]""",
        ),
        (N.T, np.zeros((6, 5), np.int32)),
        lambda a, b: a[::-1, ::-1] + 24,
        {"reduce_dims": False},
    ),
    "a pointer for reading": Case(
        ("raw T a", "T b", "const T* row = &a[6 * i]; b = row[0] + row[5] + *(&a[0] + 1)"),
        (N, np.zeros(5, np.int32)),
        lambda a, b: a[:, 0] + a[:, 5] + a[0, 1],
    ),
    "the parts of a complex number": Case(
        ("float32 a, float32 b", "complex64 z", "z.real(a); z.imag(b)"), (X, Y), lambda a, b: Z
    ),
    "a tuple of one": Case(
        ("T a", "T b", "b = a & 5", "masked", False, "", False, True), (N,), lambda a: (a & 5,)
    ),
    "no return": Case(
        ("T a", "T b", "while (b < a) b += 3;"),
        (N, np.zeros_like(N)),
        lambda a, b: None,
        {"no_return": True, "reduce_dims": False},
    ),
}


def run(make, case, module):
    """What the call returns, and then its arguments, as NumPy's arrays."""

    def moved(array):
        if not isinstance(array, np.ndarray):
            return array
        # A view stays one, with the same strides.
        base = array if array.base is None else array.base
        copy, offset = module.array(base), array.ctypes.data - base.ctypes.data
        if module is np:
            return np.ndarray(array.shape, array.dtype, copy, offset if array.size else 0, array.strides)
        return module.ndarray(array.shape, array.dtype, copy.data + offset, array.strides)

    def back(value):
        if isinstance(value, tuple):
            return tuple(map(back, value))
        return value.get() if hasattr(value, "get") else value

    arguments = tuple(map(moved, case.arguments))
    return back(make(*case.texts, **case.options or {})(*arguments, **case.keywords or {})), back(arguments)


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, tuple):
        for own, other in zip(ours, theirs, strict=True):
            assert_same(own, other)
    elif isinstance(theirs, np.ndarray):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-6, strict=True)


@pytest.mark.parametrize("name", CASES)
def test_on_the_host_it_matches_numpy(name):
    case = CASES[name]
    result, arguments = run(
        lambda *texts, **options: sj.Function(*texts, **options, backend="host"), case, np
    )
    assert_same(result, case.expected(*case.arguments))
    if name == "no return":
        assert_same(arguments[1], np.maximum(-(-N // 3) * 3, 0))


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("name", CASES)
def test_on_a_gpu_it_matches_elementwise_kernel(name):
    cupy = pytest.importorskip("cupy")
    assert_same(run(sj.Function, CASES[name], cupy), run(cupy.ElementwiseKernel, CASES[name], cupy))


@pytest.mark.usefixtures("gpu")
def test_a_texture_is_an_argument():
    cupy = pytest.importorskip("cupy")
    runtime, texture = cupy.cuda.runtime, cupy.cuda.texture
    channel = texture.ChannelFormatDescriptor(32, 0, 0, 0, runtime.cudaChannelFormatKindFloat)
    pixels = texture.CUDAarray(channel, 6, 5)
    pixels.copy_from(cupy.asarray(X))
    image = texture.TextureObject(
        texture.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=pixels),
        texture.TextureDescriptor(
            (runtime.cudaAddressModeClamp,) * 2, runtime.cudaFilterModePoint, runtime.cudaReadModeElementType
        ),
    )
    for make in (sj.Function, cupy.ElementwiseKernel):
        fetch = make("U image, int32 width", "T y", "y = tex2D<T>(image, i % width, i / width)")
        assert_same(fetch(image, 6, cupy.zeros((5, 6), np.float32)).get(), X)
