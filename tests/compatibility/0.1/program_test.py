"""A program of release 0.1."""

import numpy as np
import pytest
import scalarjit as sj


def test_kernels() -> None:
    table = np.arange(10, dtype=np.float32) ** 2
    picks = np.array([[3, 1], [9, 0]])
    out = np.empty((2, 2), np.float32)
    gather = sj.Kernel(
        "*x0 = wrap(x1[*x2]) + s0",
        scalars=["f32"],
        preamble="float wrap(float v) { return -v; }",
        kinds=["out", "raw"],
        fast_math=False,
        backend="host",
    )
    assert list(gather.kinds) == ["out", "raw", "in"]
    gather(out, table, picks, scalars=[1], stream=None)
    assert out.tolist() == [[-8, 0], [-80, 1]]
    with gather.prepare(out, table, picks) as op:
        assert isinstance(op, sj.PreparedOp)
        op.run(scalars=[0.5])
        op.run(scalars=[2], stream=None)
    assert out.tolist() == [[-7, 1], [-79, 2]]
    assert "direct" in gather.explain(out, table, picks)
    assert "__global__" in gather.source(out, table, picks, arch="sm_80", prepared=True)
    assert {"compiles", "memory_hits", "disk_hits", "memcpys", "launches"} <= set(sj.stats())


def test_copies() -> None:
    matrix = np.arange(6, dtype=np.int32).reshape(2, 3)
    assert sj.t_copy(matrix, backend="host").tolist() == [[0, 3], [1, 4], [2, 5]]
    assert sj.to_copy(matrix.T, memory_format="contiguous", backend="host").flags.c_contiguous
    other = sj.copy(matrix, like=matrix, backend="host")
    assert sj.copy_(other, matrix[::-1], non_blocking=False, backend="host") is other
    assert other.tolist() == [[3, 4, 5], [0, 1, 2]]
    assert (sj.fill(other, 7, backend="host") == 7).all()
    op = sj.prepare_copy(other, matrix, backend="host")
    op.run()
    op.close()
    assert (other == matrix).all()


def test_errors() -> None:
    copy = sj.Kernel("*x0 = *x1", backend="host")
    with pytest.raises(ValueError, match="x1"):
        copy(np.zeros(2), np.zeros(3))
    with pytest.raises(TypeError):
        copy(np.zeros(2), object())
    with pytest.raises(sj.CompileError) as caught:
        sj.Kernel("*x0 = (")
    assert isinstance(caught.value.log, str)
    assert isinstance(caught.value.source, str)
