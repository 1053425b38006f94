import gc
import weakref

import numpy as np
import pytest
import scalarjit as sj

ADD = sj.Kernel("*x0 = *x1 + *x2")
CENTRE = sj.Kernel(
    "auto m = reduce_mean(*x2); *x0 = (*x2 - m) * s0; *x1 = m", reduce_axes=-1, scalars=["f32"]
)


def numbers(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape) % 7


def multiply(inputs, results, stream):
    results[0][...] = inputs[0] @ inputs[1]


@pytest.fixture(scope="module")
def layer():
    """Its rows are dynamic."""
    fusion = sj.Fusion()
    rows = fusion.extent(3)
    x, w = fusion.input(sj.Layout("f32", [rows, 4]), "x"), fusion.input(numbers(8, 4).T, "w")
    product = fusion.external(multiply, [x, w], [sj.Layout(np.float32, [rows, 8])], "multiply")
    centred, mean = fusion.call(CENTRE, fusion.call(ADD, product, product), scalars=[fusion.scalar()])
    fusion.output(centred.permute([1, 0]))
    fusion.output(mean)
    return fusion


def check_layer(found, x, w):
    doubled = 2 * x @ w
    np.testing.assert_allclose(found[0], 3 * (doubled - doubled.mean(1, keepdims=True)).T, rtol=1e-6)
    np.testing.assert_allclose(found[1], doubled.mean(1, keepdims=True), rtol=1e-6)


def test_nodes_fuse_around_an_external_step(layer):
    program = layer.compile("cpu")
    assert program.kernel_count() == 1 and program.workspace_size() >= 3 * 8 * 4
    assert program.explain() == layer.explain() and "node 2 (multiply)" in program.explain([5])
    for rows in (3, 5):
        x, w = numbers(rows, 4), numbers(8, 4).T
        check_layer(program(x, w, scalars=[3]), x, w)
    outputs = np.empty((8, 5), np.float32), np.empty((5, 1), np.float32)
    sj.Fusion.load(layer.save(), {"multiply": multiply}).compile("cpu").run(x, w, *outputs, scalars=[3])
    check_layer(outputs, x, w)


def test_steps_get_the_callers_tensors(layer, place):
    torch = pytest.importorskip("torch")
    x, w = numbers(3, 4), numbers(8, 4).T
    given = [torch.from_numpy(own).to(place.device) for own in (x, w)]
    program = layer.compile(place.device)
    check_layer([own.cpu() for own in program(*given, scalars=[3])], x, w)
    with pytest.raises(ValueError, match=r"node 0 \(x\) requires a gradient"):
        program(given[0].requires_grad_(), given[1], scalars=[3])


def test_arrays_must_be_as_declared(layer):
    program, x, w = layer.compile("cpu"), numbers(3, 4), numbers(8, 4).T
    for arrays, error, message in [
        ((x,), ValueError, "takes 2 input"),
        ((x, w.copy()), ValueError, r"node 1 \(w\) is \(4, 8\) with strides \(8, 1\)"),
        ((x.astype(np.float64), w), TypeError, r"node 0 \(x\) is f64"),
    ]:
        with pytest.raises(error, match=message):
            program(*arrays, scalars=[3])
    with pytest.raises(ValueError, match="was declared"):
        program(x, w, scalars=[3], extents=[5])
    with pytest.raises(ValueError, match="the device is 'tpu'"):
        layer.compile("tpu")


def test_views_joins_and_updates():
    fusion, x = sj.Fusion(), numbers(2, 6)
    value = fusion.input(x)
    fusion.output(
        fusion.concat([value.slice(1, 0, 6, 2).flip(0), value.index(1, 5).reshape([2, 1])], 1).pad(
            [0, 1], [0, 0], 9
        )
    )
    fusion.update(value, fusion.call(ADD, value, value))
    old = x.copy()
    (found,) = fusion.compile("cpu")(x)
    np.testing.assert_array_equal(found, np.hstack([np.full((2, 1), 9), old[::-1, ::2], old[:, 5:]]))
    np.testing.assert_array_equal(x, 2 * old)


def test_a_bad_node_is_named():
    fusion = sj.Fusion()
    x, y = (fusion.input(sj.Layout("f32", [n])) for n in (3, 4))
    with pytest.raises(ValueError, match=r"node 2 \(total\)"):
        fusion.call(ADD, x, y, name="total")
    with pytest.raises(ValueError, match="another fusion"):
        sj.Fusion().output(x)
    with pytest.raises(TypeError, match=r"1\.5 must be an integer"):
        x.reshape([1.5])


def test_a_step_may_raise_or_keep_its_arrays():
    def program_and_step():
        def step(inputs, results, stream):
            results[0][...] = 5
            kept.append((results[0], program))
            raise KeyError("mine")

        fusion = sj.Fusion()
        fusion.external(step, [fusion.input(numbers(2))], [numbers(1 << 16)])
        program = fusion.compile("cpu")
        with pytest.raises(KeyError, match="mine"):
            program(numbers(2))
        return weakref.ref(step)

    kept = []
    step = program_and_step()
    array = kept.pop()[0]
    gc.collect()
    assert step() is None and (array == 5).all()
