"""Reductions from a Kernel and from a Function."""

import pickle

import numpy as np
import pytest
import scalarjit as sj

X = np.random.default_rng(0).normal(size=(3, 4, 5))


def test_a_kernel_reduces_any_axes_directly_and_prepared():
    total = sj.Kernel("*x0 = reduce_sum(*x1)", reduce_axes=-1, batch_invariant=True, backend="host")
    rows, whole = np.empty((3, 4)), np.empty(())
    total(rows, X)
    np.testing.assert_allclose(rows, X.sum(-1))
    pickle.loads(pickle.dumps(total.over("all"))).prepare(whole, X).run()
    np.testing.assert_allclose(whole, X.sum())


def test_a_function_mixes_whole_and_reduced_outputs():
    text = "top = reduce_max(fabs(x)); y = x / top;"
    scale = sj.Function("T x", "T y, reduced T top", text, reduce_axes=(0, 2), backend="host")
    y, top = scale(X.T)
    assert top.tolist() == abs(X).max((0, 2)).tolist()
    assert y.tolist() == (X.T / top[:, None]).tolist() and y.flags.f_contiguous
    assert scale(X.T, None, np.empty((1, 4, 1)))[1].ravel().tolist() == top.tolist()

    kept = sj.Function("T x", "T y, reduced T top", text, reduce_axes=0, keepdims=True, backend="host")
    assert kept.over((0, 2))(X.T)[1].tolist() == top.reshape(1, 4, 1).tolist()


def total(**options):
    return sj.Function("T x", "reduced T y", "y = reduce_sum(x)", backend="host", **options)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: sj.Kernel("*x0 = reduce_sum(*x1)"), sj.Error, "reduce_axes"),
        (lambda: sj.Kernel("*x0 = *x1", reduce_axes=0), sj.Error, "no reduction"),
        (lambda: total(reduce_axes="last"), ValueError, "an axis, a sequence of them"),
        (lambda: total(reduce_axes=0.5), TypeError, "must be an integer"),
        (lambda: total(reduce_axes=3)(X), ValueError, "axis 3"),
        (lambda: total(reduce_axes=(2, -1))(X), ValueError, "twice"),
        (lambda: total(reduce_axes=0)(X, np.empty(5)), ValueError, r"y has .* \(1, 4, 5\) or \(4, 5\)"),
        (
            lambda: sj.Function("T x", "T y", "if (x > 0) y = reduce_sum(x);", reduce_axes=0)(X),
            sj.CompileError,
            r"(?s)of the operation.*if \(x > 0\) y = reduce_sum\(x\);",
        ),
    ],
)
def test_a_bad_reduction_says_why(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_gradients_pass_through_reductions(place):
    torch = pytest.importorskip("torch")
    options = {"reduce_axes": 1, "backend": place.backend}
    backward = sj.Function(
        "T x, T w, T r, T grad_y, T grad_r",
        "T grad_x, T grad_w",
        "T pull = reduce_sum(grad_y * x * w) + grad_r;"
        "grad_x = grad_y * w * r - pull * r * r * r * x / reduce_sum(1); grad_w = grad_y * x * r;",
        **options,
    )
    text = "r = rsqrt(reduce_mean(x * x)); y = x * r * w;"
    rms_norm = sj.Function("T x, T w", "T y, reduced T r", text, backward=backward, **options)
    x, w = (torch.tensor(values, device=place.device, requires_grad=True) for values in (X[0], X[1, 0]))
    torch.testing.assert_close(rms_norm(x, w)[0], torch.nn.functional.rms_norm(x, (5,), w, eps=0))
    assert torch.autograd.gradcheck(rms_norm, (x, w))
    torch.library.opcheck(rms_norm.operator(x, w), (x, w))


def test_a_gather_has_a_scatter_as_its_backward(place):
    torch = pytest.importorskip("torch")
    text = "atomic_add(grad_table(row, i1), grad_y)"
    backward = sj.Function("int64 row, T grad_y", "raw T grad_table", text, backend=place.backend)
    lookup = sj.Function(
        "raw T table, int64 row", "T y", "y = table(row, i1)", backend=place.backend, backward=backward
    )
    table = torch.tensor(X[0], device=place.device, requires_grad=True)
    rows = torch.tensor([[3], [0], [3]], device=place.device)
    assert torch.equal(lookup(table, rows, shape=(3, 5)), table[rows[:, 0]])
    assert torch.autograd.gradcheck(lambda table: lookup(table, rows, shape=(3, 5)), (table,))


def test_each_reduced_output_lacks_the_axes_of_its_own_reductions():
    backward = sj.Function(
        "T x, T g, T w",
        "T dx, reduced T dw, reduced T top",
        """float r = rsqrt(reduce_mean(x * x, along(1)) + 1e-6f), h = x * r;
        dx = r * (g * w - h * reduce_mean(g * w * h, along(1)));
        dw = reduce_sum(g * h, along(0));
        top = reduce_max(reduce_sum(g, along(1)), along(0));""",
    )
    for rows, columns in [(5, 7), (5, 1)]:
        x, g, w = (np.random.default_rng(k).random((rows, columns), np.float32) for k in range(3))
        dx, dw, top = backward(x, g, w[0])
        r = 1 / np.sqrt((x * x).mean(1, keepdims=True) + 1e-6)
        h = x * r
        np.testing.assert_allclose(dx, r * (g * w[0] - h * (g * w[0] * h).mean(1, keepdims=True)), atol=1e-5)
        np.testing.assert_allclose(dw, (g * h).sum(0), rtol=1e-5, strict=True)
        np.testing.assert_allclose(top, g.sum(1).max(), rtol=1e-5, strict=True)
