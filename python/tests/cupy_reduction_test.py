"""Reductions as CuPy's users write them. On the host they must match NumPy, and on a GPU ReductionKernel."""

import numpy as np
import pytest
import scalarjit as sj
from cupy_style_test import PICKS, ROW, Case, N, X, Y, Z, assert_same, run

BEST = """
struct Best {
  T value;
  int where;
  __device__ Best() : where(-1) {}
  __device__ Best(T v, int k) : value(v), where(k) {}
};
__device__ Best better(const Best& a, const Best& b) {
  if (a.where < 0) return b;
  if (b.where < 0) return a;
  return a.value > b.value || (a.value == b.value && a.where < b.where) ? a : b;
}"""
SPAN = """
struct Span {
  float low, high;
  __device__ Span() {}
  __device__ Span(float l, float h) : low(l), high(h) {}
};
__device__ Span joined(Span a, Span b) { return Span(fminf(a.low, b.low), fmaxf(a.high, b.high)); }"""
CUBE = N.reshape(5, 2, 3)

CASES = {
    "a sum": Case(
        ("T x", "T y", "x", "a + b", "y = a", "0", "total"), (N,), lambda x: np.array(x.sum(dtype="i4"))
    ),
    "a norm": Case(
        ("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0"),
        (X,),
        lambda x: np.sqrt((x * x).sum(1)),
        keywords={"axis": 1},
    ),
    "inputs named a and b": Case(
        ("T a, T b", "T y", "a * b", "a + b", "y = a", 0),
        (X, ROW),
        lambda a, b: (a * b).sum(0),
        keywords={"axis": 0},
    ),
    "a mean": Case(
        ("T x", "T y", "x", "a + b", "y = a / (_in_ind.size() / _out_ind.size())", "0"),
        (X,),
        lambda x: x.mean(-1, keepdims=True),
        keywords={"axis": -1, "keepdims": True},
    ),
    "a product": Case(
        ("T x", "T y", "1 + x / 4", "a * b", "y = a", "1"),
        (X,),
        lambda x: (1 + x / 4).prod(0),
        keywords={"axis": 0},
    ),
    "two axes": Case(
        ("T x", "T y", "abs(x)", "max(a, b)", "y = a", "0"),
        (CUBE,),
        lambda x: abs(x).max((0, 2)),
        keywords={"axis": (0, 2)},
    ),
    "any": Case(
        ("T x", "bool y", "x > 90", "a | b", "y = a", "false"),
        (N,),
        lambda x: (x > 90).any(1),
        keywords={"axis": 1},
    ),
    "a count": Case(
        ("T x, T limit", "int64 n", "x < limit", "a + b", "n = a", "0"),
        (X, 0.5),
        lambda x, limit: np.array((x < limit).sum()),
    ),
    "a checksum": Case(
        ("int32 x", "int32 y", "x", "a ^ b", "y = a", "0"),
        (N.T,),
        lambda x: np.bitwise_xor.reduce(x, 0),
        keywords={"axis": 0},
    ),
    "a wider sum": Case(
        ("float16 x", "float32 y", "x", "a + b", "y = a / 2", "0", "wide", "double"),
        (X.astype("f2"),),
        lambda x: np.array(x.sum(dtype="f8") / 2, "f4"),
    ),
    "a narrow sum": Case(
        ("int8 x", "int8 y", "x", "a + b", "y = a", "0"),
        (N.astype("i1"),),
        lambda x: x.sum(1, "i1"),
        keywords={"axis": 1},
    ),
    "complex numbers": Case(
        ("T z", "T y", "conj(z) * z * z", "a + b", "y = a", "0"),
        (Z.astype("c16"),),
        lambda z: (z.conj() * z * z).sum(1),
        keywords={"axis": 1},
    ),
    "a number after the sum": Case(
        ("T x, T y, T scale", "T d", "abs(x - y)", "a + b", "d = a * scale", "0"),
        (X, Y, 0.5),
        lambda x, y, s: abs(x - y).sum(1) * s,
        keywords={"axis": 1},
    ),
    "a position": Case(
        ("T x", "int32 k", "Best(x, _J)", "better(a, b)", "k = a.where", None, "best", "Best"),
        (CUBE % 7,),
        lambda x: (x.transpose(1, 0, 2).reshape(2, -1)).argmax(1).astype("i4"),
        {"preamble": BEST},
        {"axis": (0, 2)},
    ),
    "two outputs": Case(
        (
            "float32 x",
            "float32 low, float32 high",
            "Span(x, x)",
            "joined(a, b)",
            "low = a.low, high = a.high",
            "Span(1e30f, -1e30f)",
        ),
        (X, np.zeros(5, np.float32), np.zeros(5, np.float32)),
        lambda x, low, high: x.min(1),
        {"reduce_type": "Span", "preamble": SPAN},
        {"axis": 1},
    ),
    "a given output": Case(
        ("T x", "U y", "x", "a + b", "y = a", "0"),
        (N, np.zeros(6)),
        lambda x, y: y + x.sum(0),
        keywords={"axis": 0},
    ),
    "a raw input": Case(
        ("int64 k, raw T table", "T y", "table[k]", "a + b", "y = a", "0"),
        (PICKS, N[0].copy()),
        lambda k, table: np.array(table[k].sum(dtype="i4")),
    ),
    "a helper": Case(
        ("T x", "T y", "x", "log_add(a, b)", "y = a", "-1e30"),
        (X.astype("f8"),),
        lambda x: np.logaddexp.reduce(x, 1),
        {
            "preamble": "template <typename U> __device__ U log_add(U a, U b) "
            "{ return max(a, b) + log1p(exp(-abs(a - b))); }"
        },
        {"axis": 1},
    ),
    "options": Case(
        ("T x", "T y", "x % MODULUS == 0 ? x : 1000", "a < b ? a : b", "y = a", "1000"),
        (N,),
        lambda x: np.where(x % 3 == 0, x, 1000).min(0),
        {"options": ("-DMODULUS=3",)},
        {"axis": 0},
    ),
    "no elements": Case(
        ("T x", "T y", "x", "a * b", "y = a + 1", "1"),
        (X[:0],),
        lambda x: x.prod(0) + 1,
        keywords={"axis": 0},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_on_the_host_it_matches_numpy(name):
    assert_same(run(sj.Reduction, CASES[name], np)[0], CASES[name].expected(*CASES[name].arguments))


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("name", CASES)
def test_on_a_gpu_it_matches_reduction_kernel(name):
    cupy = pytest.importorskip("cupy")
    assert_same(run(sj.Reduction, CASES[name], cupy), run(cupy.ReductionKernel, CASES[name], cupy))


def test_a_second_output_is_filled():
    case = CASES["two outputs"]
    _, (x, _, high) = run(sj.Reduction, case, np)
    assert_same(high, x.max(1))


def test_an_empty_group_needs_an_identity():
    with pytest.raises(ValueError, match="best has no identity"):
        sj.Reduction(*CASES["a position"].texts, preamble=BEST)(N[:0], axis=0)
