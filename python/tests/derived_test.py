"""Gradients that the library derives from a function's text."""

import math

import pytest
import scalarjit as sj

torch = pytest.importorskip("torch")
F = torch.nn.functional


@pytest.fixture
def function(place):
    return lambda *texts, **options: sj.Function(*texts, backend=place.backend, **options)


@pytest.fixture
def leaf(place):
    torch.manual_seed(0)

    def make(*shape, values=None, dtype=torch.float64):
        given = torch.randn(shape, dtype=dtype) if values is None else torch.tensor(values, dtype=dtype)
        return given.to(place.device).requires_grad_()

    return make


def assert_same_gradients(ours, theirs, *inputs):
    results = ours(*inputs), theirs(*inputs)
    torch.testing.assert_close(*results, equal_nan=True)
    incoming = torch.randn_like(results[0])
    gradients = [torch.autograd.grad(result, inputs, incoming, materialize_grads=True) for result in results]
    torch.testing.assert_close(*gradients, equal_nan=True)


def rms_norm(function, leaf, device):
    ours = function("T x, T w", "T y", "y = x * rsqrt(reduce_mean(x * x) + 1e-6) * w", reduce_axes=-1)
    return ours, lambda x, w: F.rms_norm(x, (4,), w, 1e-6), (leaf(3, 4), leaf(4))


def layer_norm(function, leaf, device):
    text = "auto d = x - reduce_mean(x); y = d * rsqrt(reduce_mean(d * d) + 1e-5) * w + b"
    ours = function("T x, T w, T b", "T y", text, reduce_axes=-1)
    return ours, lambda x, w, b: F.layer_norm(x, (4,), w, b), (leaf(3, 4), leaf(4), leaf(4))


def swiglu(function, leaf, device):
    ours = function("T gate, T up", "T y", "y = gate * sigmoid(gate) * up")
    return ours, lambda gate, up: F.silu(gate) * up, (leaf(3, 4), leaf(3, 4))


def rope(function, leaf, device):
    halves = function("T a, T b, T cos, T sin", "T p, T q", "p = a * cos - b * sin; q = b * cos + a * sin")

    def theirs(x, cos, sin):
        a, b = x.chunk(2, -1)
        return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)

    return (
        lambda x, *angles: torch.cat(halves(*x.chunk(2, -1), *angles), -1),
        theirs,
        (leaf(2, 3, 4), leaf(3, 2), leaf(3, 2)),
    )


def cross_entropy(function, leaf, device):
    text = """auto top = reduce_max(x);
              auto lost = log(reduce_sum(exp(x - top))) + top - reduce_sum(index(-1) == label ? x : 0);
              loss = label == -100 ? 0 : lost"""
    ours = function("T x, reduced int64 label", "reduced T loss", text, reduce_axes=-1)
    labels = torch.tensor([2, -100, 0], device=device)
    return lambda x: ours(x, labels), lambda x: F.cross_entropy(x, labels, reduction="none"), (leaf(3, 4),)


def embedding_bag(function, leaf, device):
    ours = function(
        "raw T table, int64 word, T weight",
        "reduced T y",
        "y = reduce_sum(table(word, i2) * weight)",
        reduce_axes=1,
    )
    words = torch.tensor([[1, 1, 3], [0, 1, 2]], device=device)
    return (
        lambda table, weight: ours(table, words[..., None], weight[..., None], shape=(2, 3, 2)),
        lambda table, weight: F.embedding_bag(words, table, mode="sum", per_sample_weights=weight),
        (leaf(5, 2), leaf(2, 3)),
    )


def running_sum(function, leaf, device):
    return function("T x", "T y", "y = scan_sum(x, along(-1))"), lambda x: x.cumsum(-1), (leaf(3, 4),)


@pytest.mark.parametrize(
    "make", [rms_norm, layer_norm, swiglu, rope, cross_entropy, embedding_bag, running_sum]
)
def test_a_layer_has_two_derivatives(function, leaf, place, make):
    ours, theirs, inputs = make(function, leaf, place.device)
    assert_same_gradients(ours, theirs, *inputs)
    assert torch.autograd.gradcheck(ours, inputs, nondet_tol=1e-12)
    assert torch.autograd.gradgradcheck(ours, inputs, nondet_tol=1e-12)


def shifted_by_extremes(function, leaf, device):
    text = "y = (x - reduce_max(x)) * reduce_logsumexp(x) / reduce_sum(int(x > s) + 1)"
    ours = function("T x, T s", "T y", text, reduce_axes=0)
    return (
        lambda x: ours(x, 0.5),
        lambda x: (x - x.amax(0)) * x.logsumexp(0) / ((x > 0.5) + 1).sum(0),
        (leaf(3, 4),),
    )


@pytest.mark.parametrize(
    ("make", "results"), [(rms_norm, 1), (layer_norm, 2), (cross_entropy, 2), (shifted_by_extremes, 2)]
)
def test_a_large_call_saves_its_groups_results(function, leaf, place, monkeypatch, make, results):
    ours, theirs, inputs = make(function, leaf, place.device)
    monkeypatch.setattr("scalarjit._tape.LEAST_SAVING_ELEMENTS", 0)
    monkeypatch.setattr("scalarjit._tape.LEAST_SAVING_MEMBERS", 0)
    monkeypatch.setattr("scalarjit._planner.Plan.tapes", property(lambda _: {}))  # None of another test's.
    node = ours(*inputs).grad_fn
    assert len(node.call[1].saved) == results
    assert_same_gradients(ours, theirs, *inputs)
    assert torch.autograd.gradgradcheck(ours, inputs, nondet_tol=1e-12)


def by_row(rows):
    """One text in which each row of the call has an expression of its own, and the same in PyTorch."""
    text = "".join(f"if (i0 == {row}) y = {own};\n" for row, own in enumerate(rows))
    return text, lambda *inputs: torch.stack(
        [theirs(*(x[row] for x in inputs)) for row, theirs in enumerate(rows.values())]
    )


def test_ties_and_kinks_are_pytorchs(function, leaf):
    rows = {
        "fabs(a)": lambda a, b: a.abs(),
        "maximum(a, b)": torch.maximum,
        "minimum(a, b)": torch.minimum,
        "max(a, b)": torch.maximum,
        "min(a, b)": torch.minimum,
        "fmax(a, b)": torch.fmax,
        "fmin(a, b)": torch.fmin,
        "clamp(a, b, 1)": lambda a, b: a.clamp(b, torch.ones_like(a)),
        "clamp(0, a, b)": lambda a, b: torch.zeros_like(a).clamp(a, b),
        "a > 0 ? a : 0": lambda a, b: a.relu(),
        "pow(a * a, b * b)": lambda a, b: (a * a) ** (b * b),
        "copysign(a, b)": torch.copysign,
        "hypot(a, b)": torch.hypot,
        "fmod(a, b + 3)": lambda a, b: a.fmod(b + 3),
        "floor_mod(a, b - 3)": lambda a, b: a % (b - 3),
        "floor(a) + sign(b)": lambda a, b: a.floor() + b.sign(),
    }
    text, theirs = by_row(rows)
    points = [-1, 0, 1, 2]
    a, b = ([[pair[k] for pair in ((p, q) for p in points for q in points)]] * len(rows) for k in (0, 1))
    assert_same_gradients(function("T a, T b", "T y", text), theirs, leaf(values=a), leaf(values=b))


def test_reductions_and_scans_have_pytorchs_gradients_at_ties_and_zeros(function, leaf):
    x = leaf(values=[[1, 3, 3, -2, -2], [2, 0, 1, 2, 0.5], [0, 4, 0, 1, 4]])
    reductions = function(
        "T x",
        "T y",
        """T high = reduce_max(x, along(1)), low = reduce_min(x, along(1)), all = reduce_prod(x, along(1));
           T spread = reduce_var(x, along(1)), soft = reduce_logsumexp(x, along(1));
           y = i1 == 0 ? high : i1 == 1 ? low : i1 == 2 ? all : i1 == 3 ? spread : i1 == 4 ? soft : 0""",
    )
    assert_same_gradients(
        reductions,
        lambda x: torch.stack([x.amax(1), x.amin(1), x.prod(1), x.var(1, correction=0), x.logsumexp(1)], 1),
        x,
    )
    for ours, theirs in {
        "scan_prod(x)": lambda x: x.cumprod(1),
        "scan_max(x)": lambda x: x.cummax(1).values,
        "scan_logsumexp(x * 400)": lambda x: (x * 400).logcumsumexp(1),
        "x * scan_sum(x, exclusive)": lambda x: x * (x.cumsum(1) - x),
    }.items():
        assert_same_gradients(function("T x", "T y", f"y = {ours}", reduce_axes=1), theirs, x)


def test_a_running_sums_gradient_does_not_cancel(function, leaf):
    x = leaf(3)
    (gradient,) = torch.autograd.grad(running_sum(function, leaf, None)[0](x), x, x.new_tensor([1e30, 1, 2]))
    assert gradient.tolist() == [1e30, 3, 2]


def test_complex_numbers_have_pytorchs_gradients(function, leaf):
    rows = {
        "a * b / (a + 3) - exp(b)": lambda a, b: a * b / (a + 3) - b.exp(),
        "conj(a) * abs(b) + norm(a) * arg(b)": lambda a, b: a.conj() * b.abs() + a.abs() ** 2 * b.angle(),
        "T(a.real(), imag(b)) + polar(abs(a), real(b))": lambda a, b: (
            torch.complex(a.real, b.imag) + torch.polar(a.abs(), b.real)
        ),
        "pow(a, b) + sqrt(a) * log(b) + tanh(a)": lambda a, b: a**b + a.sqrt() * b.log() + a.tanh(),
    }
    text, theirs = by_row(rows)
    assert_same_gradients(
        function("T a, T b", "T y", text), theirs, *(leaf(4, 3, dtype=torch.complex128) for _ in "ab")
    )


def test_loops_of_every_sort_have_two_derivatives(function, leaf):
    loops = [
        "for (int k = 0; k < 4; ++k) y += sin(x * t[k])",
        "for (int k = 0; k < 4; ++k) y = y * x + t[k]",
        "T u = x * x + 1; do { u = u * 1.5 + t[0] * t[0]; } while (u < 9); y = u",
        "y = 1; for (int k = 0;; ++k) { y *= x; if (k == i1) break; if (k == 1) continue; y += t[k]; }",
        "T p = x, q = t[1]; for (int k = 0; k < 3; ++k) { T r = p; p = q; q = sin(r) * q; } y = p - q",
        "for (int j = 0; j < 2; ++j) for (int k = j; k < 3; ++k) y += t.value_or(x, j + 2 * k) * x",
        "y = -INFINITY; for (int k = 0; k < 4; ++k) y = maximum(y, t[k] * x)",
    ]
    text = "".join(f"if (i0 == {row}) {{ {own}; }}\n" for row, own in enumerate(loops))
    ours, inputs = function("T x, raw T t", "T y", text), (leaf(len(loops), 3), leaf(4))
    assert torch.autograd.gradcheck(ours, inputs, nondet_tol=1e-12)
    assert torch.autograd.gradgradcheck(ours, inputs, nondet_tol=1e-12)
    summed = function("T x, raw T t", "T y", loops[0]).backward.operation(*inputs)
    assert summed.count("while") == 1


def test_scatters_have_gradients(function, leaf, place):
    text = "atomic_add(sums[k], x * x); sums[0] -= x; if (x > 0) moved[3 - i] = x; else moved[3 - i] = 2 * x"
    ours = function("T x, int64 k", "raw T sums, raw T moved", text)
    k = torch.tensor([1, 1, 0, 2], device=place.device)
    assert torch.autograd.gradcheck(lambda x: torch.cat(ours(x, k, (3,), (4,))), leaf(4), nondet_tol=1e-12)


def test_what_has_one_value_for_a_group_is_counted_once(function, leaf, place):
    ours = function("T x, T b, raw T t", "reduced T y", "y = reduce_sum(x) + b + t[i0]", reduce_axes=1)
    assert_same_gradients(ours, lambda x, b, t: x.sum(1) + b[:, 0] + t, leaf(2, 3), leaf(2, 1), leaf(2))
    x, b, t = leaf(2, 0), leaf(2, 1), leaf(2)
    assert torch.autograd.grad(ours(x, b, t.detach()).sum(), b)[0].tolist() == [[1], [1]]
    with pytest.raises(RuntimeError, match="a group with no members"):
        ours(x, b, t).sum().backward()
    nested = function(
        "T x, T c", "reduced T y", "T d = x - c; y = reduce_max(reduce_sum(d * d, along(2)), along(1))"
    )
    assert_same_gradients(nested, lambda x, c: ((x - c) ** 2).sum(2).amax(1), leaf(2, 1, 4), leaf(3, 4))


def test_narrow_gradients_are_summed_in_float(function, leaf, place):
    table, tokens = leaf(2, dtype=torch.bfloat16), torch.zeros(1000, dtype=torch.int64, device=place.device)
    lookup = function("raw T t, int64 k", "T y", "y = t[k]")
    assert torch.autograd.grad(lookup(table, tokens).sum(), table)[0].tolist() == [1000, 0]
    w = leaf(1, dtype=torch.float16)
    y = function("T x, T w", "T y", "y = x * w")(w.new_tensor([300, -150]), w)
    assert torch.equal(torch.autograd.grad(y, w, w.new_tensor([300, 300]))[0], w.new_tensor([45000]))


def test_only_what_is_needed_is_saved_and_computed(function, leaf):
    ours = function("T x, T w, T b", "T y, T z", "y = x * w + b; z = sqrt(x)")
    x, w, b = leaf(values=[-1, 2]), leaf(2), leaf(2)
    y, _ = ours(x, w.detach(), b)
    with torch.no_grad():
        b += 1
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], w)
    heading = ours.backward.operation(x.detach(), w.detach(), b).splitlines()[0]
    assert heading == "// (float64 grad_y) -> float64 grad_b"
    assert "grad_w" in ours.backward.source(x, w, b, arch="sm_90")


def test_a_softmax_has_no_gradient_through_its_maximum(function, leaf):
    softmax = function("T x", "T y", "auto e = exp(x - reduce_max(x)); y = e / reduce_sum(e)", reduce_axes=-1)
    assert softmax.backward.operation(leaf(2, 3)).count("reduce_") == 3
    assert_same_gradients(softmax, lambda x: x.softmax(-1), leaf(values=[[1, 1, 0], [-math.inf, 2, 0]]))
    shifted = function("T x", "T y", "y = exp(x - reduce_max(x))", reduce_axes=-1)
    assert_same_gradients(shifted, lambda x: (x - x.amax(-1, True)).exp(), leaf(2, 3))


@pytest.mark.parametrize(
    ("outputs", "text", "reason"),
    [
        ("T y", "T a[1] = {x}; y = a[0]", "outside the subset"),
        ("raw T y", "atomic_max(y[0], x)", "which element wins in atomic_max"),
        ("raw T y", "y[0] = y[1] * x", "reads a raw output"),
        ("raw T y", "y[i] = x; y[i] = 2 * x", "may undo each other"),
        ("T y", "y = bit_cast<T>(x)", "bit_cast has no derivative"),
    ],
)
def test_what_cannot_be_derived_says_why_and_where(function, leaf, outputs, text, reason):
    with pytest.raises(
        RuntimeError, match=f"line 1 of the operation: .*{reason}.*give the function a backward"
    ):
        function("T x", outputs, text).backward.source(leaf(2), size=2)


def test_a_refusal_waits_for_the_backward_pass(function, leaf):
    y = function("T x", "T y", "T a[1] = {x}; y = a[0]")(leaf(2))
    with pytest.raises(RuntimeError, match="outside the subset"):
        y.sum().backward()


@pytest.mark.parametrize("make", [rms_norm, cross_entropy, running_sum])
def test_a_derived_gradient_is_compiled_with_its_graph(function, leaf, place, make):
    ours, theirs, inputs = make(function, leaf, place.device)
    torch.compiler.reset()
    backend = "aot_eager" if place.device == "cpu" else "inductor"
    assert_same_gradients(torch.compile(ours, fullgraph=True, dynamic=True, backend=backend), theirs, *inputs)
