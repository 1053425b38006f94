"""Every gradient is right, or is refused."""

import pytest
import scalarjit as sj

torch = pytest.importorskip("torch")


@pytest.fixture
def function(place):
    return lambda *texts, **options: sj.Function(*texts, backend=place.backend, **options)


@pytest.fixture
def leaf(place):
    def make(*shape, dtype=torch.float64):
        return torch.ones(shape, dtype=dtype, device=place.device, requires_grad=True)

    return make


def test_a_gradient_that_is_not_assigned_is_zero(function, place):
    backward = function("T x, T grad_y", "T grad_x", "if (x > 0) grad_x = grad_y")
    relu = function("T x", "T y", "if (x > 0) y = x", backward=backward)
    x = torch.linspace(-1, 1, 64, device=place.device, requires_grad=True)
    for _ in range(2):
        used = [torch.full_like(x, 7) for _ in range(8)]
        del used
        y = relu(x)
        assert torch.equal(y, x.relu())
        assert torch.equal(torch.autograd.grad(y.sum(), x)[0], (x > 0).float())


@pytest.mark.parametrize("is_compiled", [False, True])
def test_an_outputs_gradient_is_not_dropped(function, leaf, is_compiled):
    def gradient(outputs, loss):
        backward = function("T z, T grad_y", "T grad_x", "grad_x = 2 * grad_y * z / 3")
        both = function("T x", outputs, "y = 2 * x; z = 3 * x", backward=backward)
        torch.compiler.reset()
        step = torch.compile(lambda x: loss(*both(x)).sum(), backend="aot_eager", disable=not is_compiled)
        return torch.autograd.grad(step(x := leaf(1)), x)[0].item()

    with pytest.raises(RuntimeError, match="takes no grad_z; give it one, or mark z as detached"):
        gradient("T y, T z", lambda y, z: y + z)
    assert gradient("T y, T z", lambda y, z: y) == 2
    assert gradient("T y, detached T z", lambda y, z: y * z) == 6


def test_an_unused_output_has_a_gradient_of_zero(function, leaf):
    backward = function("T grad_y, T grad_z", "T grad_x", "grad_x = 2 * grad_y + 3 * grad_z")
    both = function("T x", "T y, T z", "y = 2 * x; z = 3 * x", backward=backward)
    assert torch.autograd.grad(both(x := leaf(2))[1].sum(), x)[0].tolist() == [3, 3]


def test_an_input_with_one_value_for_a_group_has_its_gradient_counted_once(function, leaf):
    def gradients(operation, *backward, **options):
        total = function(
            "T x, T b", "reduced T y", operation, reduce_axes=1, backward=function(*backward, **options)
        )
        x, b = leaf(2, 3), leaf(2, 1)
        return [own.flatten().tolist() for own in torch.autograd.grad(total(x, b).sum(), (x, b))]

    plain = "T grad_y", "T grad_x, T grad_b", "grad_x = grad_y; grad_b = grad_y"
    for after in ["y = reduce_sum(x) + b", "T c = b; T s = reduce_sum(x); y = s + c"]:
        with pytest.raises(RuntimeError, match="mark grad_b reduced"):
            gradients(after, *plain)
    for within in ["y = reduce_sum(x + b)", "T t = x + b; y = reduce_sum(t)"]:
        assert gradients(within, *plain) == [[1] * 6, [3, 3]]

    text = "grad_x = grad_y; grad_b = reduce_mean(grad_y)"
    right = gradients("y = reduce_sum(x) + b", "T grad_y", "T grad_x, reduced T grad_b", text, reduce_axes=1)
    assert right == [[1] * 6, [1, 1]]
    with pytest.raises(RuntimeError, match="x varies along the reduced axis 1, so grad_x cannot be reduced"):
        gradients(
            "y = reduce_sum(x) + b", "T grad_y", "reduced T grad_x, reduced T grad_b", text, reduce_axes=1
        )


@pytest.mark.parametrize("declared", ["T", "U", "bfloat16", "float32"])
def test_a_raw_gradient_is_summed_in_float(function, leaf, place, declared):
    backward = function("int64 k, T grad_y", f"raw {declared} grad_t", "atomic_add(grad_t[k], grad_y)")
    lookup = function("raw T t, int64 k", "T y", "y = t[k]", backward=backward)
    table, tokens = leaf(2, dtype=torch.bfloat16), torch.zeros(1000, dtype=torch.int64, device=place.device)
    assert torch.autograd.grad(lookup(table, tokens).sum(), table)[0].tolist() == [1000, 0]


def test_a_broadcast_gradient_is_rounded_once_to_any_depth(function, leaf):
    second = function(
        "T x, T w, T dy, T gdx, T gdw",
        "T gx, T gw, T gdy",
        "gx = gdw * dy; gw = gdx * dy; gdy = gdx * w + gdw * x",
    )
    backward = function("T x, T w, T dy", "T dx, T dw", "dx = dy * w; dw = dy * x", backward=second)
    product = function("T x, T w", "T y", "y = x * w", backward=backward)
    w = leaf(1, dtype=torch.float16)
    x = w.new_tensor([300, -150], requires_grad=True)
    (gradient,) = torch.autograd.grad(product(x, w), w, w.new_tensor([300, 300]), create_graph=True)
    assert torch.equal(gradient, w.new_tensor([45000]))
    assert torch.autograd.grad(gradient, x)[0].tolist() == [300, 300]


def test_an_operator_is_that_of_the_included_text(function, leaf, place, tmp_path):
    from torch.fx.experimental.proxy_tensor import make_fx

    def made(constant, name):
        (tmp_path / name).write_text(f"#define C {constant}\n")
        return f'#include "{tmp_path / name}"'

    def program_of(kernel):
        return lambda out: kernel(out) or out

    for forward, backward in [(2, 2), (3, 2), (3, 5)]:
        derivative = function("T dy", "T dx", "dx = C * dy", preamble=made(backward, "backward.h"))
        scale = function("T x", "T y", "y = C * x", preamble=made(forward, "forward.h"), backward=derivative)
        y = scale(x := leaf(1))
        assert (y.item(), torch.autograd.grad(y, x)[0].item()) == (forward, backward)

        kernel = sj.Kernel("*x0 = C", preamble=made(forward, "kernel.h"), backend=place.backend)
        traced = make_fx(program_of(kernel))(x.detach())
        assert traced(x.detach()).item() == forward


COPIES = {
    "copy": lambda x, **on: sj.copy(x.T, **on),
    "like": lambda x, **on: sj.copy(x[:, :1], like=x.new_empty(4, 2, 3), **on),
    "to_copy": lambda x, **on: sj.to_copy(x.T, memory_format="contiguous", **on),
    "complex": lambda x, **on: sj.to_copy(x, torch.complex128, **on),
    "t_copy": lambda x, **on: sj.t_copy(x, **on),
    "concat": lambda x, **on: sj.concat([x.new_ones(2, 1), x, 2 * x], -1, **on),
    "stack": lambda x, **on: sj.stack([x, x.new_ones(2, 3), 2 * x], -2, **on),
    "split_copy": lambda x, **on: tuple(sj.split_copy(x, [1, 0, 2], -1, **on)),
}


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_into_new_memory_has_derivatives(place, name):
    def copy(x):
        return COPIES[name](x, backend=place.backend)

    x = torch.randn(2, 3, dtype=torch.float64, device=place.device, requires_grad=True)
    assert torch.autograd.gradcheck(copy, x, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(copy, x)


def test_a_converting_copy_has_a_gradient_unless_it_gives_integers(leaf, place):
    x = leaf(2, dtype=torch.float32)
    (x + sj.to_copy(x, "f16", backend=place.backend)).sum().backward()
    assert (x.grad.dtype, x.grad.tolist()) == (torch.float32, [2, 2])
    _, tangent = torch.func.jvp(lambda a: sj.to_copy(a, "f16", backend=place.backend), (x,), (3 * x,))
    assert (tangent.dtype, tangent.tolist()) == (torch.float16, [3, 3])
    assert not sj.to_copy(x, "i32", backend=place.backend).requires_grad
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(x.detach(), x.detach())
        assert sj.to_copy(dual, "i32", backend=place.backend).tolist() == [1, 1]
