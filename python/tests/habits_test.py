"""Function's calls as Python's users write them: keywords, mixed types, batches and PyTorch's transforms."""

import subprocess
import sys

import numpy as np
import pytest
import scalarjit as sj

X = np.arange(6, dtype=np.float32).reshape(2, 3)

affine = sj.Function("T x, T w = 1, T bias = 0", "T y", "y = x * w + bias")
total = sj.Function("T x", "reduced T y", "y = reduce_sum(x)", reduce_axes=-1)
histogram = sj.Function("I k, float32 weight = 1", "raw float32 counts", "atomic_add(counts[k], weight)")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def test_arguments_go_by_name_and_may_have_defaults():
    assert affine(bias=X, w=X, x=X).tolist() == (X * X + X).tolist()
    assert affine(X, bias=2).tolist() == affine(X, None, 2).tolist() == (X + 2).tolist()
    y = np.empty_like(X)
    assert affine(X, y=y) is y and y.tolist() == X.tolist()
    named_like_options = sj.Function("T x, T size = 1", "T y", "y = x * size")
    assert (
        named_like_options(X[0], size=2).tolist() == named_like_options(X[0], 2, size=3).tolist() == [0, 2, 4]
    )


def test_a_call_chooses_its_axes():
    assert total(X).tolist() == [3, 12]
    assert total(X, axis=0).tolist() == [3, 5, 7]
    assert total(X, keepdims=True).tolist() == [[3], [12]]
    assert total(X, axis=None).tolist() == 15


def test_a_reduced_input_may_lack_the_reduced_axes():
    pick = sj.Function(
        "T x, reduced I k", "reduced T y", "y = reduce_sum(i0 + i1 == k ? x : 0)", reduce_axes=1
    )
    assert pick(X, np.array([2, 1])).tolist() == pick(X, np.array([[2], [1]])).tolist() == [2, 3]
    assert pick(X, np.array([1, 1, 2]), axis=0).tolist() == [3, 1, 2]


def test_a_raw_output_has_a_shape_of_its_own():
    k = np.array([0, 3, 3])
    assert histogram(k, counts=(4,)).tolist() == [1, 0, 0, 2]
    assert histogram(k, 2, (2, 3)).tolist() == [[2, 0, 0], [4, 0, 0]]


def test_mixed_types_meet_as_in_numpy():
    halve = sj.Function("T a, T b", "T y", "y = a / 2 + b")
    for a, b in [(np.int32([1]), np.float32([1])), (np.int8([-2]), np.uint8([200]))]:
        result = halve(a, b)
        assert (result.dtype, result.tolist()) == (np.result_type(a, b), (a / 2 + b).tolist())


def test_mixed_types_meet_as_in_pytorch(torch, place):
    rms_norm = sj.Function("T x, T w", "T y", "y = x * rsqrt(reduce_mean(x * x) + 1e-6f) * w", reduce_axes=-1)
    x, w = (torch.randn(shape, device=place.device, requires_grad=True) for shape in [(3, 8), (8,)])
    with torch.autocast(place.device, torch.bfloat16):
        hidden = x @ torch.eye(8, device=place.device)
        ours = rms_norm(hidden, w)
    assert hidden.dtype == torch.bfloat16
    theirs = torch.nn.functional.rms_norm(hidden.float(), (8,), w, 1e-6)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), (hidden, w)) for y in (ours, theirs)))
    narrow, scale = hidden.detach(), w.detach()[0]
    torch.testing.assert_close(affine(narrow, scale), narrow * scale)


def test_a_function_runs_batches_and_prepared_ops():
    results = affine.batch([(X, 2, 1), (X[0], 3, 0), (X[1], X[0])])
    assert [own.tolist() for own in results] == [(2 * X + 1).tolist(), [0, 3, 6], [0, 4, 10]]
    k = np.array([0, 1, 1])
    with histogram.prepare(k, counts=(2,)) as op:
        assert op.run().tolist() == op.run().tolist() == [1, 2]
        k[1] = 0
        assert op.run().tolist() == [2, 1]
        assert op.run(k * 0, 2).tolist() == [6, 0]
    with pytest.raises(ValueError, match="closed"):
        op.run()
    affine.compile_ahead(X, X)
    sj.wait_for_compiles()
    assert affine.compile_ahead(X, X)
    assert "\nbias " in affine.explain(X, X, X)


def test_a_batchs_items_share_a_total(torch, place):
    squares = sj.Function("T x", "raw T norm", "atomic_add(norm[0], x * x)")
    norm = torch.zeros(1, device=place.device)
    parts = [torch.ones(size, device=place.device) for size in (3, 70, 0, 5000)]
    squares.batch([(part, norm) for part in parts])
    assert norm.item() == 5073
    with pytest.raises(ValueError, match="items run in no order"):
        squares.batch([(norm, norm), (parts[0], norm)])
    with pytest.raises(ValueError, match="items run in no order"):
        sj.Function("T x", "raw T last", "last[0] = x").batch([(part, norm) for part in parts])


def test_torch_func_differentiates(torch, place):
    x = torch.tensor(X, device=place.device)

    def ours(x, w):
        return total(affine(x, x, w)).square().sum()

    def theirs(x, w):
        return (x * x + w).sum(-1).square().sum()

    func = torch.func
    for transform in [
        lambda loss: func.grad(loss, (0, 1)),
        lambda loss: func.vmap(func.grad(loss), (0, None)),
        lambda loss: func.grad(lambda x, w: func.vmap(loss, (0, None))(x, w).sum()),
        lambda loss: func.jacrev(func.grad(loss), 1),
    ]:
        torch.testing.assert_close(transform(ours)(x, x[0]), transform(theirs)(x, x[0]))


@pytest.mark.parametrize("dynamic", [False, True])
def test_the_habits_do_not_break_a_compiled_graph(torch, dynamic):
    def program(x, k):
        return total(affine(x, bias=x), axis=0, keepdims=dynamic), histogram(k, counts=(x.shape[1],))

    torch.compiler.reset()
    compiled = torch.compile(program, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    sums, counts = compiled(torch.tensor(X), torch.tensor([2, 2]))
    assert (sums.flatten().tolist(), counts.tolist()) == ([6, 10, 14], [0, 0, 2])


SHARDED = """
import os, sys, torch, scalarjit as sj
from torch.distributed.tensor import Replicate, Shard, distribute_tensor, init_device_mesh

rank = int(os.fork() == 0)
torch.distributed.init_process_group("gloo", init_method=f"file://{sys.argv[1]}", rank=rank, world_size=2)
mesh = init_device_mesh("cpu", (2,))
scaled = sj.Function("T x, T w", "T y, reduced T s", "s = reduce_sum(x * w); y = x * s", reduce_axes=-1)
x, w = torch.arange(20.0).reshape(5, 4).requires_grad_(), torch.arange(4.0).requires_grad_()
s = (x * w).sum(-1)
(x * s[:, None]).sum().backward()
for axis, placement in [(0, Shard(0)), (1, Replicate())]:
    own = [distribute_tensor(t.detach(), mesh, [p]) for t, p in [(x, Shard(axis)), (w, Replicate())]]
    y, sums = scaled(*(tensor.requires_grad_() for tensor in own))
    assert y.placements == sums.placements == (placement,) and torch.equal(sums.full_tensor(), s)
    y.full_tensor().sum().backward()
    assert torch.equal(own[0].grad.full_tensor(), x.grad) and torch.equal(own[1].grad.full_tensor(), w.grad)
torch.distributed.destroy_process_group()
sys.exit(0 if rank else os.wait()[1] != 0)
"""


@pytest.mark.usefixtures("torch")
def test_each_rank_runs_its_part_of_a_dtensor(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    run = subprocess.run(
        [sys.executable, "-c", SHARDED, tmp_path / "store"], capture_output=True, text=True, timeout=300
    )
    assert run.returncode == 0, run.stderr
