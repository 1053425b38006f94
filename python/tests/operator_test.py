"""Function as an operator of PyTorch's: autograd, fake tensors and torch.compile."""

import pytest
import scalarjit as sj

torch = pytest.importorskip("torch")


def gate(place):
    """A SiLU with a scale for each column. Its backward takes an input, a number and an output."""
    backward = sj.Function(
        "T x, T w, T grad_y, T shift, T y",
        "T grad_w, T grad_x",
        "T s = 1 / (1 + exp(-x)); grad_x = grad_y * (w * s + (y - shift) * (1 - s)); grad_w = grad_y * x * s",
        backend=place.backend,
    )
    text = "y = w * x / (1 + exp(-x)) + shift"
    return sj.Function("T x, T w, T shift", "T y", text, "gate", backend=place.backend, backward=backward)


def plain_gate(x, w, shift):
    return w * torch.nn.functional.silu(x) + shift


def inputs(place, rows=3):
    options = {"device": place.device, "dtype": torch.float64, "requires_grad": True}
    return torch.randn(rows, 4, **options), torch.randn(4, **options), 0.5


def test_a_result_is_a_tensor_like_its_input(place):
    function = gate(place)
    x, w, shift = inputs(place)
    with torch.no_grad():
        for view in (x, x.T.contiguous().T, x[::2]):
            ours, theirs = function(view, w, shift), plain_gate(view, w, shift)
            torch.testing.assert_close(ours, theirs, check_stride=True)
    assert function(x.to("meta").T, w.to("meta")[:3], shift).stride() == (1, 4)


def test_opcheck_and_gradcheck(place):
    function = gate(place)
    x, w, shift = inputs(place)
    for arguments in [(x, w, shift), (x.T.contiguous().T.detach().requires_grad_(), w, shift)]:
        torch.library.opcheck(function.operator(*arguments), arguments)
    assert torch.autograd.gradcheck(function, (x, w, shift))
    written = (x.detach(), w.detach(), shift, torch.empty_like(x))
    torch.library.opcheck(function.operator(*written), written)


def test_gradients_go_to_any_depth(place):
    def function(inputs, outputs, text, backward=None):
        return sj.Function(inputs, outputs, text, backend=place.backend, backward=backward)

    second = function("T x, T dy, T gdx", "T gx, T gdy", "gx = 6 * x * dy * gdx; gdy = 3 * x * x * gdx")
    cube = function(
        "T x", "T y", "y = x * x * x", function("T x, T dy", "T dx", "dx = 3 * x * x * dy", second)
    )
    assert torch.autograd.gradgradcheck(cube, inputs(place)[:1])


def test_gradients_pair_up_by_their_usual_names(place):
    backward = sj.Function(
        "I n, T x, T w, T dy", "T dw, T dx", "dx = n * w * dy; dw = n * x * dy", backend=place.backend
    )
    function = sj.Function(
        "I n, T x, T w", "bool m, T y", "m = x > 0; y = n * x * w", backend=place.backend, backward=backward
    )
    x, w, _ = inputs(place)
    assert torch.autograd.gradcheck(lambda x, w: function(3, x, w)[1], (x, w))


def test_a_backward_follows_to_other_axes_or_says_why_not(place):
    def centre(axes, backward=None):
        names = (
            ("T x", "T y", "y = x - reduce_mean(x)")
            if backward
            else ("T dy", "T dx", "dx = dy - reduce_mean(dy)")
        )
        return sj.Function(*names, reduce_axes=axes, backend=place.backend, backward=backward)

    assert torch.autograd.gradcheck(centre((0, 1), centre((1, 0))).over(0), inputs(place)[:1])
    with pytest.raises(ValueError, match="write those alike"):
        centre(-1, centre(1)).over(0)


def test_no_gradient_is_lost_in_silence(place):
    from torch.fx.experimental.proxy_tensor import make_fx

    x, w, _ = inputs(place)
    product = sj.Function("T x, T a", "T y", "y = x * a", "product", backend=place.backend)
    with pytest.raises(RuntimeError, match="has no grad_shift in its backward"):
        gate(place)(x, w, w).sum().backward()
    with pytest.raises(ValueError, match="x requires a gradient, but none flows"):
        product(x, 2.0, torch.empty_like(x))
    with torch.autograd.forward_ad.dual_level(), pytest.raises(ValueError, match="x has a tangent"):
        product(torch.autograd.forward_ad.make_dual(x.detach(), x.detach()), 2.0)
    plain = x.detach()
    with pytest.raises(ValueError, match="x has a tangent"):
        torch.func.jvp(
            lambda a: torch.func.grad(lambda b: (product(a, 2.0) * b).sum())(plain), (plain,), (plain,)
        )
    traced = make_fx(lambda a: product(a, 2.0, torch.empty_like(a)) + a)(plain)
    with pytest.raises(ValueError, match="x requires a gradient, but none flows"):
        traced(x)
    assert torch.equal(torch.vmap(lambda row: product(row, 2.0))(x.detach()), 2 * x)


def train(place, activation, wrap, batches):
    torch.manual_seed(0)
    first, last = (torch.nn.Linear(4, 4, device=place.device, dtype=torch.float64) for _ in range(2))
    scale = torch.nn.Parameter(torch.ones(4, device=place.device, dtype=torch.float64))
    optimizer = torch.optim.SGD([*first.parameters(), *last.parameters(), scale], lr=0.1)
    loss_of = wrap(lambda x: (last(activation(first(x), scale, 0.5)) - x).square().mean())
    losses = []
    for rows in batches:
        optimizer.zero_grad()
        loss = loss_of(torch.randn(rows, 4, device=place.device, dtype=torch.float64))
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


@pytest.mark.parametrize("options", [{}, {"dynamic": True}, {"mode": "reduce-overhead"}], ids=str)
def test_a_network_trains_in_one_graph(place, options):
    from torch._dynamo.utils import counters

    if place.device == "cpu":
        if "mode" in options:
            pytest.skip("CUDA graphs need a GPU")
        options = options | {"backend": "aot_eager"}  # Inductor's own C++ takes long to compile.
    torch.compiler.reset()
    counters.clear()
    batches = range(5, 13) if "dynamic" in options else [8] * 8
    launches = sj.stats()["launches"]
    ours = train(place, gate(place), lambda step: torch.compile(step, fullgraph=True, **options), batches)
    torch.testing.assert_close(ours, train(place, plain_gate, lambda step: step, batches))
    assert counters["stats"]["unique_graphs"] == 1 and not counters["inductor"]["cudagraph_skips"]
    # A replay does not pass through the library.
    assert (sj.stats()["launches"] - launches < 16) == ("mode" in options)


def test_compiled_calls_take_outputs_keywords_and_symbolic_numbers(place):
    product = sj.Function("T x, T a", "T y", "y = x * a", backend=place.backend)

    @torch.compile(fullgraph=True, dynamic=True, backend="aot_eager")
    def program(x):
        product(x, x.shape[0], x, size=x.shape[0])
        return product(x, 2.0, shape=(2, x.shape[0]))

    for size in (3, 5):
        x = torch.ones(size, device=place.device, dtype=torch.float64)
        assert program(x).tolist() == [[2 * size] * size] * 2
        assert x.tolist() == [size] * size
