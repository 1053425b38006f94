"""Function on NumPy arrays: names, results, errors and pickles."""

import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest
import scalarjit as sj
from scalarjit import _frameworks


def host(*texts, **options):
    return sj.Function(*texts, backend="host", **options)


add = host("T a, T b", "T c", "c = a + b", "add")


def numbers(*shape):
    return np.arange(np.prod(shape, dtype=int), dtype=np.float32).reshape(shape)


def test_results_follow_the_order_of_the_first_whole_input():
    cube = numbers(2, 3, 4)
    turned = numbers(4, 2, 6).transpose(1, 2, 0)[:, ::-2]
    row = np.broadcast_to(numbers(4), cube.shape)
    for a, b, strides in [
        (cube, turned, (48, 16, 4)),
        (turned, cube, (12, 4, 24)),
        (row, turned, (12, 4, 24)),
        (numbers(2, 1, 4), numbers(3, 1), (48, 16, 4)),
    ]:
        result = add(a, b)
        assert (result.strides, result.tolist()) == (strides, (a + b).tolist())
    assert add(numbers(0, 3), numbers(3)).shape == (0, 3)


def test_many_shapes_on_many_threads():
    wrong = []

    def work(first):
        for size in range(first, 1200, 2):
            if add(numbers(size), numbers(size))[-1] != 2 * size - 2:
                wrong.append(size)

    threads = [threading.Thread(target=work, args=[first]) for first in (2, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert wrong == []


def test_any_name_works_and_scopes_are_those_of_cpp():
    function = host(
        "T x1, T s0, T i, T max, T k, T m, T new, T real",
        "T x0, T x2",
        """
        struct Pair { T real, s1; } pair{real, s1};  // real /* x1
        T x3 = x1/s0 + "x1"[1] - '1' + TWICE(i) + M;
        for (int k = 0; k < 3; ++k) x3 += k;
        x0 = x3 + max(k, max) + pair.real + pair.s1 + [&](T m) { return m; }(new);
        x2 = k; x2++;
        """,
        preamble="#define TWICE(x0) (2 * (x0))\n#define M m\nconstexpr T s1 = 1000;",
    )
    x = numbers(3) * 2
    first, second = function(x, 2, x + 1, 7, x, x + 100, 20, x)
    assert first.tolist() == (x / 2 + 2 * (x + 1) + x + 100 + 3 + 7 + x + 1000 + 20).tolist()
    assert second.tolist() == (x + 1).tolist()


@pytest.mark.parametrize(
    "inner",
    [
        "FOR(b, 4) s += b + 0.25f;",
        "for (int k = 0, b; k < 1; ++k) { b = 7; s = b; }",
        "T low = 7, *b; b = &low; s = *b;",
        "T low(1), b(7); s = low * b;",
        "Box<3> b; b.b[0] = 7; s = b.b[0];",
        "if (s == 0) {} decltype(s) b; b = 7; s = b;",
        "s = [](real& b) { return b + 7; }(s);",
        "s = [](const Box<1>& b) { return b.b[0]; }({{7}});",
        "enum { a = 6, b }; s = b;",
        "union { int k; float f; } b; b.k = 7; s = b.k;",
        "Box<1> box{{7}}; s = GET(box, b)[0];",
        "\n#define SEVENTH(name) name##_7\nint b_7 = 7; s = SEVENTH(b);",
        "y = 7; auto old = [=] { return y; }; y = 1; s = old();",
        "y = 6; INC(y); s = y;",
        "switch (i) { case 0: default: T c, b; b = 7; s = b; }",
        "[[maybe_unused]] T c = 1, b; b = 7; s = b;",
        "T (b); b = 7; s = b;",
        "\n#define S(n) s##n\nT s0 = 7; s = S(0);",
        "if (T* b = &s) *b = 7;",
        "T two[] = {3, 4}; s = [](T (&b)[2]) constexpr { return b[0] + b[1]; }(two);",
        "s = [](auto&&... b) { return (b + ...); }(3, 4);",
        "y = 7; auto old = [=](T k = T{1}) { return y * k; }; y = 1; s = old();",
        "s = 7 * b /\\\nb;",
    ],
)
def test_a_name_means_what_it_would_in_cpp(inner):
    preamble = """
        #define FOR(k, n) for (int k = 0; k < n; ++k)
        #define GET(whole, part) whole.part
        #define INC(v) v++
        template <int N> struct Box { float b[N]; };
        using real = float;
        """
    function = host("T a, T b", "T y", f"T s = 0; {{ {inner} }} y = 100 * a + 10 * b + s", preamble=preamble)
    assert function(numbers(2), numbers(2) + 1).tolist() == [17, 127]


def test_the_library_sees_the_text_that_a_person_would_write():
    text = host("T x, T w, float32 eps", "T y", "y = x * w / eps").source(numbers(3), numbers(3), 1)
    assert "y = sj_quotient(x * w, eps, reciprocal)" in text
    plain = "T a[2] = {x, w}; if (x > w) y = w; else { y = x * w; }"
    plain += "for (int k = 0; k < w; ++k) y += max(a[k], w);"
    assert "auto" not in host("T x, T w", "T y", plain).source(numbers(3), numbers(3)).rpartition("#line")[2]
    kinds = add.explain(numbers(3), numbers(3))
    assert "inout" not in kinds and "out f32" in kinds
    assert "double" in host("T x", "T y", "y = x * 0.1").explain(numbers(3)).partition("\nnote ")[2]


def test_outputs_may_be_given_in_part_and_in_place():
    split = host("T x", "T low, T high", "high = x * 2; low += x")
    x = numbers(3)
    low, high = split(x, x, None)
    assert low is x and (low.tolist(), high.tolist()) == ([0, 2, 4], [0, 2, 4])


def test_a_call_with_no_array_takes_its_framework_and_shape_from_keywords():
    ramp = host("T step", "T y", "y = step * (i1 + _ind.size())")
    result = ramp(np.int16(2), shape=(2, 3))
    assert (result.dtype, result.tolist()) == (np.int16, [[12, 14, 16]] * 2)
    assert ramp(np.int16(1), shape=(2, 2), like=result).tolist() == [[4, 5]] * 2


def test_the_most_general_number_sets_a_placeholder_in_any_order():
    for narrow, wide, dtype in [(np.float32(1), np.float64(1e-9), np.float64), (np.int8(1), 1000, np.int64)]:
        for pair in [(narrow, wide), (wide, narrow)]:
            result = add(*pair, size=1)
            assert (result.dtype, result.tolist()) == (dtype, [1 + wide])


def test_an_index_out_of_range_is_an_error_in_the_users_names(place):
    torch = pytest.importorskip("torch")
    take = sj.Function(
        "raw T table, I k", "T v", "v = table[k]", backend=place.backend, out_of_range="report"
    )
    table = torch.arange(3.0, device=place.device)
    with pytest.raises(IndexError, match="7") as caught:
        take(table, torch.tensor([1, 7], device=place.device))
        sj.check_indices()
    assert caught.value.code == sj.ErrorCode.index
    assert place.backend == "cuda" or "table" in str(caught.value)
    assert take(table, torch.tensor([2], device=place.device)).tolist() == [2]
    sj.check_indices(table)


BAD_INDEX = """
import scalarjit as sj, torch
take = sj.Function("raw T table, I k", "T v", "v = table[k]")
take(torch.arange(3.0, device="cuda"), torch.tensor([1, 77], device="cuda"))
"""


@pytest.mark.usefixtures("gpu")
def test_by_default_a_bad_index_as_the_last_call_fails_the_program():
    run = subprocess.run([sys.executable, "-c", BAD_INDEX], capture_output=True, text=True, timeout=120)
    assert run.returncode != 0 and "position 77 is out of range" in run.stderr, run.stderr


@pytest.fixture
def used_memory(monkeypatch):
    """New NumPy results hold 0x55 in every byte."""
    empty = _frameworks.NumPy.empty

    def used(*arguments):
        array = empty(*arguments)
        array.base.view(np.uint8)[:] = 0x55
        return array

    monkeypatch.setattr(_frameworks.NumPy, "empty", used)


@pytest.mark.usefixtures("used_memory")
@pytest.mark.parametrize("options", [{}, {"like": np.zeros(0)}], ids=["plain", "like"])
def test_a_new_output_is_zero_wherever_it_is_not_written(options):
    x = np.array([-1, 2, 2], np.int32)
    some, every = host("T x", "T y, T z", "z = x; if (x > 0) y = x")(x, **options)
    assert (some.tolist(), every.tolist()) == ([0, 2, 2], [-1, 2, 2])
    assert host("T k", "raw T h", "atomic_add(h[abs(k)], 1)")(x, size=3, **options).tolist() == [0, 1, 2]
    assert host("T a", "T y", "if (i == 1) return; y += a")(5, size=3, **options).tolist() == [5, 0, 5]


@pytest.mark.usefixtures("used_memory")
def test_an_output_that_is_given_or_surely_written_is_not_cleared(monkeypatch):
    x = np.array([-1, 2], np.int32)
    assert host("T x", "T y", "if (x > 0) y = x")(x, np.full(2, 9, np.int32)).tolist() == [9, 2]
    monkeypatch.delattr(sj._core, "clear")
    assert add(x, x, like=x).tolist() == [-2, 4]


def test_a_number_is_not_narrowed_to_the_arrays_type():
    def half(value):
        return np.array([value], np.float16)

    function = host(
        "T x, T zero, T s, T eps, T beta", "T a, T b, T c", "a = x * s; b = zero / eps; c = 1 - beta"
    )
    results = function(half(0.003), half(0), 70000, 1e-8, 0.9999)
    expected = [half(np.float32(half(0.003)[0]) * 70000), half(0), half(1 - np.float32(0.9999))]
    assert [result.tolist() for result in results] == [value.tolist() for value in expected]
    assert host("float16 s", "float32 y", "y = s")(0.1, size=1).tolist() == half(0.1).tolist()


def test_all_of_a_functions_kernels_have_one_included_text(tmp_path):
    header = tmp_path / "c.h"
    header.write_text("#define C 2\n")
    old = host("T x", "T y", "y = C * x", preamble=f'#include "{header}"')
    assert old(np.ones(1)).tolist() == [2]
    header.write_text("#define C 3\n")
    assert old(np.ones(1)).tolist() == [2]
    with pytest.raises(RuntimeError, match="has changed since the function was made"):
        old(np.ones(1, np.float32))
    assert pickle.loads(pickle.dumps(old))(np.ones(1)).tolist() == [3]


def test_a_function_pickles():
    clone = pickle.loads(pickle.dumps(add))
    assert (clone.name, clone.nin, clone.nout) == ("add", 2, 1)
    assert clone(numbers(3), numbers(3)).tolist() == [0, 2, 4]


BAD = [
    (lambda x: add(x), TypeError, r"add takes the inputs \(a, b\), .* 1 argument"),
    (
        lambda x: host("raw T a, T b", "T c", "c = a[i] + b")(x, x.astype("f8")),
        TypeError,
        "a holds float32, but shares T with b, float64",
    ),
    (lambda x: add(x, a=x), TypeError, "a is given both by position and by name"),
    (lambda x: add(a=x), TypeError, "the call has no b"),
    (lambda x: add(x, x, (3,)), ValueError, "c is not raw"),
    (lambda x: host("T a", "raw T b", "b[i] = a")(x, (-1,)), ValueError, "the shape of b is"),
    (lambda x: host("T a = one", "T b", "b = a"), ValueError, "a cannot default to 'one'"),
    (lambda x: add(x, x, x.astype("f8")), TypeError, "a holds float32, but shares T with c, float64"),
    (lambda x: add(x, x[:2]), ValueError, r"b has shape \(2\), which does not broadcast .* \(3\)"),
    (lambda x: add(x, x, x[:1]), ValueError, r"c has shape \(1\), but must have \(3\)"),
    (lambda x: add(x, x, size=4), ValueError, r"a has shape \(3\), .* call's shape \(4\)"),
    (lambda x: add(1, [1]), TypeError, "^b is a list"),
    (lambda x: add(x, None), TypeError, "^b is a NoneType"),
    (lambda x: add(x, x, 3), TypeError, "^c is a int"),
    (lambda x: add(1, x, np.broadcast_to(x, 3)), ValueError, "^c is written, but is a read-only"),
    (lambda x: add(x.astype("i4"), 0.5), TypeError, "^scalar b is 0.5, which i32 cannot hold"),
    (lambda x: add(1, 2), ValueError, "give size= or shape="),
    (lambda x: add(x, x, size=-1), ValueError, "negative"),
    (lambda x: add(x, x, size=3, shape=3), ValueError, "not both"),
    (lambda x: add(x, x, out=x), TypeError, "but not out"),
    (lambda x: add(x, x, block_size=0), ValueError, "block_size"),
    (lambda x: sj.Function("T a", "T b", "b = a", backend="cuda")(x), ValueError, "^a is on the CPU"),
    (lambda x: host("T x1", "T x0", "x0 = x1")(x, x[:1]), ValueError, "^x0 has shape"),
    (lambda x: host("int32 a", "T b", "b = a")(x, x), TypeError, "a holds float32, but is declared int32"),
    (lambda x: host("T a", "U b", "b = a")(x), TypeError, "what U is; pass the output b in"),
    (lambda x: host("T a", "raw T b", "b[i] = a")(x), ValueError, "raw output b has no shape"),
    (lambda x: host("T a", "T b, T c", "b = a + c")(x), ValueError, "never assigns the output c"),
    (lambda x: host("T a", "T b", "a"), ValueError, "never assigns the output b"),
    (lambda x: host("T a", "T b", "a + b")(x), ValueError, "as in 'y = x'"),
    (lambda x: host("T a", "T b", "b = a", reduce_axes=0)(x), ValueError, r"as in 'y = reduce_sum\(x\)'"),
    (
        lambda x: host("raw T t", "T y", "y = t(i, i)", loop_prep="int q;\nint r;")(x, x),
        ValueError,
        "line 1 of the operation",
    ),
    (lambda x: host("T a", "raw T h", "a"), ValueError, "never assigns the output h"),
    (lambda x: host("T a", "T a", "a = 1"), ValueError, "two parameters are named a"),
    (lambda x: host("a", "T b", "b = a"), ValueError, "'a' is no parameter"),
    (lambda x: host("reduced T a", "T b", "b = a"), ValueError, "a is reduced, but no axes are"),
    (lambda x: host("T a", "reduced T b", "b = a"), ValueError, "give reduce_axes"),
    (lambda x: host("float31 a", "T b", "b = a"), TypeError, "unknown type 'float31'"),
    (lambda x: host(["T a"], "T b", "b = a"), TypeError, "one string"),
    (lambda x: host("T a", "T b", "b = a", "my kernel"), ValueError, "must be an identifier"),
    (lambda x: host("T a", "T b", "b = a", options=["-G"]), ValueError, "option '-G'"),
    (lambda x: host("T a", "T b", "b = a", backward=len), TypeError, "must be a Function"),
    (
        lambda x: host("T a", "T b", "b = a", backward=host("T grad_c", "T grad_a", "grad_a = grad_c")),
        ValueError,
        "grad_c is the gradient of no output; those are grad_b",
    ),
    (
        lambda x: host("T a", "T b", "b = a", backward=host("T g", "T p, T q", "p = q = g")),
        ValueError,
        "g is the gradient of no output; those are grad_b",
    ),
    (
        lambda x: host(
            "T x, T w", "T y", "y = x * w", backward=host("T dy", "T dweight, T dx", "dweight = dx = dy")
        ),
        ValueError,
        "dweight is the gradient of no input; those are dx, dw",
    ),
    (
        lambda x: host(
            "raw T t, I k", "T y", "y = t[k]", backward=host("T grad_y", "T grad_t", "grad_t = grad_y")
        ),
        ValueError,
        "t is raw, .* mark grad_t raw too",
    ),
    (
        lambda x: host(
            "T x, I k", "raw T y", "y[k] = x", backward=host("T grad_y", "T grad_x", "grad_x = grad_y")
        ),
        ValueError,
        "y is raw, .* mark grad_y raw too",
    ),
    (
        lambda x: host(
            "T x", "detached T y", "y = x", backward=host("T grad_y", "T grad_x", "grad_x = grad_y")
        ),
        ValueError,
        "y is detached",
    ),
    (lambda x: host("detached T a", "T b", "b = a"), ValueError, "'detached T a' is no parameter"),
    (lambda x: host("T a", "i8 b", "b = a"), TypeError, "b has the type i8, .* write int8 or int64"),
    (lambda x: host("raw u8 a", "T b", "b = a[i]"), TypeError, "write uint8 or uint64"),
    (lambda x: host("T a", "T b", "b = a", out_of_range="wrap")(x), ValueError, "wrap"),
]


@pytest.mark.parametrize(("call", "error", "message"), BAD)
def test_a_bad_call_says_why_in_the_users_names(call, error, message):
    x = numbers(3)
    with pytest.raises(error, match=message) as caught:
        call(x)
    assert isinstance(caught.value, sj.Error)
    assert x.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("texts", "place", "line", "column"),
    [
        (
            {"operation": "T t = first;\nout = first + t + oops;"},
            "2 of the operation",
            "out = first + t + oops;",
            18,
        ),
        (
            {"operation": "out = first/first", "loop_prep": "int n;\nint m = (1];"},
            "2 of the loop_prep",
            "int m = (1];",
            10,
        ),
        ({"operation": "out = 1", "preamble": "T one;\n  /* open"}, "2 of the preamble", "  /* open", 2),
    ],
)
def test_a_compile_error_shows_the_users_line(texts, place, line, column):
    with pytest.raises(sj.CompileError) as caught:
        host("T first", "T out", **texts)(numbers(3))
    heading, shown, caret = str(caught.value).split("\n")[:3]
    assert (heading.split(":")[0], shown, caret) == (f"line {place}", f"  {line}", " " * (2 + column) + "^")
