"""Names in kernels and functions, and what errors say of them."""

import pickle

import numpy as np
import pytest
import scalarjit as sj

axpy = sj.Kernel("y += a * x", scalars=["f32"], operand_names=["y", "x"], scalar_names=["a"], backend="host")


def host(*texts, **options):
    return sj.Function(*texts, backend="host", **options)


def ones(*shape):
    return np.ones(shape, np.float32)


def raised_by(call):
    with pytest.raises(sj.Error) as caught:
        call()
    return caught.value


def test_a_kernel_takes_names_in_every_kind_of_call():
    y, x = ones(3), ones(3)
    pickle.loads(pickle.dumps(axpy))(y, x, scalars=[1])
    axpy.with_shape(3).prepare(y, x).run(scalars=[10])
    axpy.batch([(y, x)], scalars=[100])
    assert y.tolist() == [112] * 3
    assert "\nx            in f32" in axpy.explain(y, x)


@pytest.mark.parametrize(
    ("call", "message", "operand"),
    [
        (lambda y: axpy(y, ones(2), scalars=[1]), "x has shape (2)", 1),
        (lambda y: axpy(y, [1], scalars=[1]), "x is a list", 1),
        (lambda y: axpy(y, y, scalars=["1"]), "scalar a is a str", None),
        (lambda y: axpy(y, y, scalars=[1j]), "scalar a has an imaginary part", None),
        (lambda y: axpy(np.broadcast_to(y, 3), y, scalars=[1]), "y is written, but is a read-only", 0),
        (lambda y: axpy.batch([(y, y), (+y, ones(2))], scalars=[1]), "item 1: x has shape", 1),
        (lambda y: axpy.batch([(y, y), (+y, None)], scalars=[1]), "item 1: x is a NoneType", 1),
        (lambda y: axpy.batch([(y, y), (+y, y)], scalars=[[1], [None]]), "item 1: scalar a is a", None),
        (lambda y: axpy.prepare(y, +y, dynamic={0: 9}).run(y, ones(2), scalars=[1]), "x has shape (2)", 1),
        (lambda y: sj.Kernel("y = 1", operand_names="y"), "scalars, kinds", None),
    ],
)
def test_a_kernels_error_names_its_operand(call, message, operand):
    raised = raised_by(lambda: call(ones(3)))
    assert (str(raised)[: len(message)], raised.operand) == (message, operand)


def test_a_functions_error_counts_its_parameters():
    split = host("T a, T x, raw T table", "T low, T high", "low = a * x; high = table[i]")
    x, flat = ones(3), np.lib.stride_tricks.as_strided(ones(3), (3,), (0,))
    for arguments, message, operand in [
        ((2, [1], x), "x is a list", 1),
        ((2, x.astype("f8"), x), "table holds float32", 2),
        ((2, x, x, None, ones(2)), "high has shape (2)", 4),
        ((2, x, x, None, flat), "output high, ", 4),
        ((2, x, x[:2]), "position 2 is out of range for table, whose size is 2, in 'low = ", 2),
    ]:
        raised = raised_by(lambda: split(*arguments))  # noqa: B023
        assert (str(raised)[: len(message)], raised.operand) == (message, operand)
    assert raised_by(lambda: split.explain(2, x, x, None, flat)).operand == 4
    assert raised_by(lambda: split.explain(2, [1], x)).operand == 1
    assert raised_by(lambda: host("T a, T x", "T y", "y = x = a")(2, x)).operand == 1


@pytest.mark.parametrize(
    ("texts", "place"),
    [
        ({"operation": "y = x;\n y += oops;"}, ("operation", 2, 7)),
        ({"operation": "y = x", "loop_prep": "int n;", "after_loop": "\n\nx = 1"}, ("after_loop", 3, 1)),
        ({"operation": "y = x", "preamble": "\n#error no", "options": ["-DN=1"]}, ("preamble", 2, 1)),
    ],
)
def test_an_error_has_its_place_in_the_text(texts, place):
    raised = pickle.loads(pickle.dumps(raised_by(lambda: host("T x", "T y", **texts)(ones(3)))))
    assert (raised.file, raised.line, raised.column) == place


def test_a_using_declaration_hides_a_parameter():
    function = host(
        "T x", "T y", "{ using cfg::x; y = x; }", preamble="namespace cfg { constexpr float x = 7; }"
    )
    assert function(ones(2)).tolist() == [7, 7]


def test_continue_goes_on_to_after_loop_and_ends_an_element_of_a_reduction():
    x = np.float32([-1, 2])
    assert host("T x", "T y", "if (x < 0) continue; y = x", after_loop="y += 10")(x).tolist() == [10, 12]
    function = host("T x", "T y", "T s = reduce_sum(x); if (x < 0) continue; y = s", reduce_axes=0)
    assert function(x).tolist() == [0, 1]


@pytest.mark.parametrize("text", ["operation", "preamble", "loop_prep"])
def test_a_text_past_the_limit_is_refused_when_the_function_is_made(text):
    raised = raised_by(lambda: host("T x", "T y", **{"operation": "y = x", text: "y += x; " * 1_250_000}))
    assert raised.code == sj.ErrorCode.limit and "64 KiB" in str(raised)


AT = "template <class A> __device__ float at(const A& a) { return a[1]; }"


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (("T x", "reduced T y", "y = cumsum(x)"), {"reduce_axes": 0}, "cumsum is no function"),
        (("T x", "T y", "y = cumsum(x)"), {}, "cumsum"),
        (("T x", "raw T y", "atomic_mul(y(i), x)"), {}, "atomic_mul"),
        (("raw T x", "T y", "y = atomicAdd(&x[0], 1)"), {}, "give a helper x itself"),
        (("T x", "T y", "y = at(x)"), {"preamble": AT}, "x gives only its current element.* mark it raw"),
        (("T x", "T y", "y = at(x)"), {"preamble": "float at(const T* a) { return a[1]; }"}, "mark it raw"),
        (("T x", "T y", "y = x(1)"), {}, "mark it raw"),
        (("T x", "T y", "y[i] = x"), {}, "mark it raw"),
    ],
)
def test_a_message_names_the_cause(texts, options, message):
    with pytest.raises(sj.CompileError, match=message):
        host(*texts, **options)(ones(3), size=3)


def test_the_advice_of_those_messages_works():
    x = np.float32([[1, 2], [3, 4]])
    assert host("raw T x", "T y", "y = at(x)", preamble=AT)(x, size=1).tolist() == [2]
    preamble = """
        struct Ramp { float v; Ramp(float v) : v(v) {} float operator[](int k) { return k * v; } };
        float at(Ramp a) { return a[3]; }"""
    assert host("T x", "T y", "y = at(x)", preamble=preamble)(x[0]).tolist() == [3, 6]
    swap = host("int32 r, int32 c", "raw T a, T y", "auto old = a(r, c); a(r, c) = 9; y = old")
    assert swap(1, 0, x, None, size=1)[1].tolist() == [3] and x[1, 0] == 9


def test_inspection_has_the_ir():
    function = host("T a, T x", "T y", "T t = a * x; y = exp(t)")
    assert "exp" in function.ir(2, ones(3)) and "f64" in function.ir(2, np.ones(3))
    assert "f64" not in axpy.ir(ones(3), ones(3))
    assert "\ny            out f32" in function.explain(2, ones(3))
