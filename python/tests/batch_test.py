"""Many arrays in one call: batches, and the copies that are built on them."""

import numpy as np
import pytest
import scalarjit as sj

axpy = sj.Kernel("*x0 += s0 * *x1", scalars=["f32"], backend="host")


def numbers(*shape):
    return np.arange(np.prod(shape, dtype=int), dtype=np.float32).reshape(shape)


def test_a_batch_gives_what_its_calls_would():
    sources = [numbers(5), numbers(0), numbers(70), numbers(1)]
    totals = [np.zeros_like(source) for source in sources]
    axpy.batch(zip(totals, sources, strict=True), scalars=[1])
    axpy.batch([*zip(totals, sources, strict=True)], scalars=[[k] for k in range(4)])
    axpy.batch([], scalars=[1])
    with axpy.prepare_batch(zip(totals, sources, strict=True)) as op:
        compiles = sj.stats()["compiles"]
        op.run(scalars=[10])
        op.run(scalars=[[100 * k] for k in range(4)])
        assert sj.stats()["compiles"] == compiles
        op.run(*[(total, -source) for total, source in zip(totals, sources, strict=True)], scalars=[1])
    for k, (total, source) in enumerate(zip(totals, sources, strict=True)):
        assert total.tolist() == ((10 + 101 * k) * source).tolist()


def test_joins_and_splits_are_numpys():
    parts = [numbers(3, 2), numbers(3, 0), numbers(3, 5)]
    joined = sj.concat(parts, -1, backend="host")
    np.testing.assert_array_equal(joined, np.concatenate(parts, -1), strict=True)
    for ours, part in zip(sj.split_copy(joined, [2, 0, 5], 1, backend="host"), parts, strict=True):
        np.testing.assert_array_equal(ours, part, strict=True)
    out = np.empty((3, 2, 2), np.float32)
    assert sj.stack([parts[0], -parts[0]], 1, out=out, backend="host") is out
    assert out.tolist() == np.stack([parts[0], -parts[0]], 1).tolist()
    _, last = sj.split_copy(joined, np.array([2, 5]), np.int64(1), backend="host")
    assert last.tolist() == parts[2].tolist()
    assert sj.split_copy(parts[1], [], 1, backend="host") == []
    sj.copy_all(parts, [part + 1 for part in parts], backend="host")
    assert (np.concatenate(parts, -1) == joined + 1).all()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a, b: axpy.batch([a, b], scalars=[1]), TypeError, "item 0 has a ndarray"),
        (lambda a, b: axpy.batch([(a, b), (b,)], scalars=[1]), ValueError, "item 1 has 1 array"),
        (lambda a, b: axpy.batch([(a, b), (+a, 2)], scalars=[1]), TypeError, "^item 1: x1 is a int"),
        (lambda a, b: axpy.batch([(a, b), (+a, b[:2])], scalars=[1]), ValueError, "^item 1: x1 has shape"),
        (lambda a, b: axpy.batch([(a, b), (+a, b.astype("f8"))], scalars=[1]), TypeError, "item 1"),
        (lambda a, b: axpy.batch([(a, b), (a[1:], b[1:])], scalars=[1]), ValueError, "item"),
        (lambda a, b: axpy.batch([(a, b)], scalars=[[1], [2]]), ValueError, "2 list"),
        (
            lambda a, b: axpy.batch([(a, b), (+a, b)], scalars=[[1], ["a"]]),
            TypeError,
            "^item 1: scalar s0 is",
        ),
        (lambda a, b: axpy.prepare_batch([]), ValueError, "at least one item"),
        (lambda a, b: sj.copy_all([a], [b, b], backend="host"), ValueError, "1 destination"),
        (lambda a, b: sj.copy_all([a, b], [b, None], backend="host"), TypeError, "^source 1 is a NoneType"),
        (lambda a, b: sj.concat([], backend="host"), ValueError, "one"),
        (lambda a, b: sj.concat([a, b], 1, backend="host"), ValueError, "axis 1"),
        (lambda a, b: sj.stack([a, b], backend="cuda"), ValueError, "is on the CPU"),
        (lambda a, b: sj.split_copy(a, [1, 1], backend="host"), ValueError, "add up to 2"),
        (lambda a, b: sj.split_copy(a, [4, -1], backend="host"), ValueError, "negative"),
    ],
)
def test_a_bad_batch_names_the_item_and_writes_nothing(call, error, message):
    a, b = numbers(3), numbers(3) + 1
    with pytest.raises(error, match=message):
        call(a, b)
    assert (a.tolist(), b.tolist()) == ([0, 1, 2], [1, 2, 3])


def test_pytorch_sees_a_batch(place):
    torch = pytest.importorskip("torch")
    from torch.fx.experimental.proxy_tensor import make_fx

    kernel = sj.Kernel("*x0 += s0 * *x1", scalars=["f32"], backend=place.backend)

    def program(x):
        first, second = torch.zeros_like(x), torch.zeros_like(x)
        sj.copy_all([first], [x], backend=place.backend)
        kernel.batch([(first, x), (second, x)], scalars=[[2], [5]])
        return first * second

    x = torch.arange(3.0, device=place.device)
    assert make_fx(program)(x + 1)(x).tolist() == program(x).tolist() == [0, 15, 60]

    weight = torch.ones(3, device=place.device, requires_grad=True)
    with torch.no_grad():
        op = kernel.prepare_batch([(x.clone(), x), (weight, x)])
        op.run(scalars=[1])
    assert (weight.tolist(), weight._version) == ([1, 2, 3], 1)
    with pytest.raises(ValueError, match="item 1: x0 is written, but requires a gradient"):
        op.run(scalars=[1])
    weight.data = torch.zeros(6, device=place.device)[::2]
    with torch.no_grad():
        op.run(scalars=[2])
    assert weight.tolist() == [0, 2, 4]
    assert torch.equal(sj.concat([x, x[:2]], backend=place.backend), torch.cat([x, x[:2]]))
