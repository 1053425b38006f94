"""Prepared ops that run on other arrays."""

import tracemalloc

import numpy as np
import pytest
import scalarjit as sj

add = sj.Kernel("*x0 = *x1 + *x2", backend="host")


def numbers(*shape):
    return np.arange(np.prod(shape, dtype=int), dtype=np.float32).reshape(shape)


@pytest.fixture(scope="module")
def op():
    return add.prepare(numbers(2, 3, 4), numbers(2, 3, 4), numbers(3, 1), dynamic={0: 8, -2: 50})


def test_any_extents_and_strides_compile_nothing(op):
    compiles = sj.stats()["compiles"]
    for x in [numbers(8, 50, 4), numbers(1, 1, 4), numbers(0, 7, 4), numbers(4, 9, 5).T[::-1, 1::2]]:
        out, column = np.zeros(x.shape, np.float32), numbers(x.shape[1], 1)
        op.run(out, x, column)
        assert out.tolist() == (x + column).tolist()
    assert sj.stats()["compiles"] == compiles


def test_an_output_with_a_value_for_each_group_grows_too():
    total = sj.Kernel("*x0 = reduce_sum(*x1)", reduce_axes=1, backend="host")
    op = total.prepare(numbers(2, 4), numbers(2, 3, 4), dynamic={0: 9, 1: 9})
    op.run(out := numbers(5, 4), numbers(5, 7, 4))
    assert out.tolist() == numbers(5, 7, 4).sum(1).tolist()


def test_a_run_takes_only_the_workspace_that_it_needs():
    text = "float e = exp(*x1 - reduce_max(*x1)); *x0 = e / reduce_sum(e);"
    softmax = sj.Kernel(text, reduce_axes=-1, backend="host")
    op = softmax.prepare(numbers(4, 4), numbers(4, 4), dynamic={0: 2**20, 1: 2**20})
    for shape in [(4, 4), (0, 4), (3, 20_000)]:
        x, out = numbers(*shape) % 7, numbers(*shape)
        tracemalloc.start()
        try:
            op.run(out, x)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert peak < 2**20
        np.testing.assert_allclose(out, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)


def test_a_fixed_op_runs_on_other_arrays():
    out = numbers(3)
    add.prepare(numbers(3), numbers(3), numbers(3)).run(out, numbers(3), numbers(4)[1:])
    assert out.tolist() == [1, 3, 5]


@pytest.mark.parametrize(
    ("others", "error", "message"),
    [
        ([numbers(2, 3, 4)], ValueError, "3 operand"),
        ([numbers(2, 3, 4), numbers(4, 1)], ValueError, "x2 .* extent 3, as in the arrays before it"),
        ([numbers(2, 3, 5), numbers(3, 1)], ValueError, "x1 .* extent 4, as when the op was prepared"),
        ([numbers(3, 4), numbers(3, 1)], ValueError, "x1 is .* prepared for"),
        ([numbers(2, 3, 4), np.ones((3, 1))], TypeError, "x2 holds f64"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(op, others, error, message):
    out = np.zeros((2, 3, 4), np.float32)
    with pytest.raises(error, match=message):
        op.run(out, *others)
    assert not out.any()


def test_an_axis_has_a_largest_extent(op):
    with pytest.raises(ValueError, match="9"):
        op.run(numbers(9, 3, 4), numbers(9, 3, 4), numbers(3, 1))
    with pytest.raises(TypeError, match="largest extent"):
        add.prepare(numbers(3), numbers(3), numbers(3), dynamic=[0])
