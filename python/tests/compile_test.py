"""torch.compile(backend="scalarjit") on small models, and what it must share with eager PyTorch."""

import copy
import os
import weakref

import pytest
import scalarjit as sj

torch = pytest.importorskip("torch")

import scalarjit.torch  # noqa: E402
from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch.testing import assert_close  # noqa: E402


@pytest.fixture(autouse=True)
def fresh():
    torch.compiler.reset()
    torch.manual_seed(0)
    sj.torch.fallbacks(clear=True)


def compiled(function, **options):
    return torch.compile(function, backend="scalarjit", **options)


def left_to_pytorch():
    """But for matrix products, convolutions and attention."""
    words = ("mm.", "convolution", "attention")
    return {
        own.operation: own.reason
        for own in sj.torch.fallbacks()
        if not any(w in own.operation for w in words)
    }


class Transformer(nn.Module):
    """As Llama is, with rotary positions, or else as GPT-2 is."""

    def __init__(self, is_rotary):
        super().__init__()
        self.is_rotary = is_rotary
        self.words, self.head = nn.Embedding(13, 8), nn.Linear(8, 13, bias=False)
        self.norm = nn.RMSNorm(8) if is_rotary else nn.LayerNorm(8)
        self.attend, self.widen = nn.Linear(8, 24, bias=not is_rotary), nn.Linear(8, 16, bias=not is_rotary)

    def forward(self, tokens):
        x = self.words(tokens)
        q, k, v = (
            own.unflatten(-1, (2, 4)).transpose(1, 2) for own in self.attend(self.norm(x)).chunk(3, -1)
        )
        if self.is_rotary:
            angles = torch.arange(tokens.shape[1], device=x.device)[:, None] * 0.3
            q = q * angles.cos() + torch.cat([-q[..., 2:], q[..., :2]], -1) * angles.sin()
        x = x + ((q @ k.mT / 2).softmax(-1) @ v).transpose(1, 2).flatten(2)
        gate, up = self.widen(x).chunk(2, -1)
        x = x + (functional.silu(gate) if self.is_rotary else functional.gelu(gate)) * up
        return functional.cross_entropy(self.head(x).flatten(0, 1), tokens.flatten(), ignore_index=3)


class Convolutional(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Conv2d(3, 4, 3, bias=False), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(3, 2, 1))

    def forward(self, images):
        return super().forward(images).mean((2, 3)).square().sum()


def train(model, run, batch):
    optimizer = torch.optim.SGD(model.parameters(), 0.05)
    losses = []
    for _ in range(4):
        optimizer.zero_grad()
        loss = run(batch)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0]
    return losses, model.state_dict()


def model_and_batch(name, device):
    if name == "convolutional":
        return Convolutional().to(device), torch.randn(2, 9, 9, 3, device=device).permute(0, 3, 1, 2)
    return Transformer(name == "rotary").to(device), torch.randint(13, (2, 5), device=device)


@pytest.mark.parametrize("name", ["rotary", "plain", "convolutional"])
def test_models_train_to_eagers_losses(name, place):
    model, batch = model_and_batch(name, place.device)
    twin = copy.deepcopy(model)
    assert_close(train(model, compiled(model), batch), train(twin, twin, batch), rtol=1e-4, atol=1e-4)
    assert left_to_pytorch() == {} and "(backward): " in sj.torch.explain()


def train_on_rank(rank, folder):
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", world_size=2, rank=rank)
    torch.manual_seed(rank)
    model, batch = model_and_batch("convolutional", "cpu")
    shared, twin = (nn.parallel.DistributedDataParallel(copy.deepcopy(model)) for _ in range(2))
    assert_close(train(shared, compiled(shared), batch), train(twin, twin, batch), rtol=1e-4, atol=1e-4)
    assert left_to_pytorch() == {} and sj.stats()["compiles"] == 0
    torch.distributed.barrier()
    os._exit(0)  # Freeing the models would join gloo's threads with the GIL held, and they may need it.


def test_two_ranks_train_from_the_disk_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    model, batch = model_and_batch("convolutional", "cpu")
    compiled(model)(batch).backward()
    torch.multiprocessing.spawn(train_on_rank, (tmp_path,), nprocs=2)


def test_dynamic_shapes_share_a_graph(place):
    def function(x):
        return (x[:, 1:] / x.shape[0]).flatten().cumsum(0) @ torch.ones(x[:, 1:].numel(), 2, device=x.device)

    run = compiled(function, dynamic=True)
    run(torch.randn(5, 7, device=place.device))
    with torch.compiler.set_stance("fail_on_recompile"):
        x = torch.randn(9, 4, device=place.device)
        assert_close(run(x), function(x))
    assert left_to_pytorch() == {}


def test_mutation_and_aliasing(place):
    def function(x, y, w):
        old = x.clone()
        x[1:].add_(y[1:])
        product = old @ w
        return x[0], product, product.clone(), product.t()

    def outcome(run):
        torch.manual_seed(1)
        memory, y, w = (torch.randn(size, device=place.device) for size in (10, (3, 3), (3, 3)))
        results = run(memory[1:].view(3, 3), y, w)  # It is not aligned.
        results[0].zero_()
        results[1].neg_()
        return memory, results, [own.stride() for own in results]

    assert_close(outcome(compiled(function)), outcome(function))
    assert left_to_pytorch() == {}


def test_a_view_of_an_input_that_is_not_aligned():
    x = torch.arange(20.0)[5:15]
    found = compiled(lambda x: (x[2:].view(2, -1), x[1:]), dynamic=True)(x)
    assert_close(found, (x[2:].view(2, -1), x[1:]))
    assert found[1].data_ptr() == x[1:].data_ptr()


def test_dropout_follows_the_seed(place):
    run = compiled(lambda x: (functional.dropout(x, 0.25), functional.dropout(x, 0.25)))
    x = torch.ones(4000, device=place.device, requires_grad=True)
    torch.manual_seed(5)
    (first, other), (second, _) = run(x), run(x)
    torch.manual_seed(5)
    assert torch.equal(run(x)[0], first) and not torch.equal(first, second) and not torch.equal(first, other)
    assert abs((first == 0).float().mean() - 0.25) < 0.03 and abs(first.mean() - 1) < 0.04
    assert_close(torch.autograd.grad(first, x, torch.ones_like(x))[0], first)
    assert left_to_pytorch() == {}


def test_autocast_and_rounding_are_eagers(place):
    def function(x, w):
        return (x @ w + 1) * 3 - x[:, :1].bfloat16()

    x, w = torch.randn(2, 8, 8, device=place.device)
    with torch.autocast(place.device, torch.bfloat16):
        assert_close(compiled(function)(x, w), function(x, w), rtol=0, atol=0)


def test_what_is_not_taken_runs_in_pytorch(place):
    def function(x):
        return torch.fft.rfft(x + 1).mul(2).real.sort().values, torch.tensor([1, 2]), x.view(torch.int32)

    x = torch.randn(16, device=place.device)
    assert_close(compiled(function)(x), function(x))
    reasons = left_to_pytorch()
    assert reasons["aten.mul.Tensor"] == "it has a tensor of type torch.complex64"
    assert reasons["aten.sort.default"] == "it is not in the table"

    sj.torch.fallbacks(clear=True)
    assert_close(compiled(lambda x: x[x > 0].sum(), fullgraph=True)(x), x[x > 0].sum())
    assert "depends on a tensor's values" in left_to_pytorch()["a whole inference graph"]


def test_a_label_out_of_range_is_an_error():
    with pytest.raises(IndexError, match="coordinate 4 is out of range"):
        compiled(lambda x, labels: functional.nll_loss(x, labels))(torch.randn(2, 4), torch.tensor([1, 4]))


def test_saved_tensors_are_freed_during_the_backward_pass():
    seen = []

    @torch.library.custom_op("scalarjit_tests::look", mutates_args=())
    def look(x: torch.Tensor) -> torch.Tensor:
        seen.append([own() is not None for own in saved])
        return x.clone()

    @torch.library.custom_op("scalarjit_tests::mark", mutates_args=())
    def mark(x: torch.Tensor) -> torch.Tensor:
        return x.clone()

    look.register_fake(torch.empty_like)
    mark.register_fake(torch.empty_like)
    mark.register_autograd(lambda ctx, grad: look(grad))
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda own: saved.append(weakref.ref(own)) or own, lambda own: own
    ):
        y = compiled(lambda x: mark(x).sin())(torch.randn(4, requires_grad=True))
    y.backward(torch.ones(4))
    assert seen == [[False]]


@torch.library.custom_op("scalarjit_tests::noted", mutates_args=())
def noted(x: torch.Tensor, keeps: bool) -> torch.Tensor:
    result = x.clone()
    addresses.extend([x.data_ptr(), result.data_ptr()])
    kept.extend([result.view(-1)] * keeps)
    return result


addresses, kept = [], []
noted.register_fake(lambda x, keeps: torch.empty_like(x))
noted.register_autograd(lambda ctx, grad: (noted(grad, False), None))


@pytest.mark.parametrize("is_kept", [False, True])
def test_an_output_takes_the_place_of_an_input_that_nothing_else_has(place, is_kept):
    x = torch.randn(1 << 18, device=place.device)
    found = compiled(lambda x: noted(x, is_kept) * 2)(x)
    assert_close(found, x * 2)
    assert (found.data_ptr() == addresses[-1]) != is_kept
    if is_kept:
        assert_close(kept.pop(), x)


def test_a_dropout_of_zero_saves_no_second_copy():
    def attend(scores, values):
        return nn.functional.dropout(scores.softmax(-1), 0.0) @ values

    scores, values = (torch.randn(*shape, requires_grad=True) for shape in [(32, 32), (32, 4)])
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda own: saved.append(own) or own, lambda own: own):
        found = compiled(attend)(scores, values)
    assert len({own.data_ptr() for own in saved if own.numel() == scores.numel()}) == 1
    assert_close(*(torch.autograd.grad(own.sum(), scores) for own in (found, attend(scores, values))))


def test_the_clone_of_a_result_is_saved_apart_from_it():
    x, weight = torch.randn(8, 8, requires_grad=True), torch.randn(8, 8, requires_grad=True)
    y, z = compiled(lambda x: ((y := x @ x).t(), y.clone() @ weight))(x)
    y.detach().zero_()
    assert_close(*(torch.autograd.grad(own.sum(), weight) for own in (z, x @ x @ weight)))


@pytest.mark.parametrize("retains", [False, True])
def test_a_gradient_takes_the_place_of_a_saved_tensor_unless_that_is_retained(place, retains):
    x = torch.randn(1 << 18, device=place.device, requires_grad=True)
    y = compiled(lambda x: noted(x, False).square().sum())(x)
    saved = addresses[-1]
    for _ in range(1 + retains):
        assert_close(torch.autograd.grad(y, x, retain_graph=retains)[0], 2 * x)
        assert (addresses[-2] == saved) != retains


def test_a_function_fuses_with_its_neighbours(place):
    scale = sj.Function("T x, T a", "T y", "y = a * x / reduce_sum(x)", reduce_axes=-1)

    def function(x):
        return scale(x.exp(), 3.0) + 1

    x = torch.randn(4, 6, device=place.device)
    assert_close(compiled(function, fullgraph=True)(x), 3 * x.softmax(-1) + 1)
    assert " as 1 kernel(s)" in sj.torch.explain().rpartition("\ngraph ")[2]

    a = torch.randn(6, device=place.device, requires_grad=True)
    found, expected = compiled(lambda x, a: scale(x.exp(), a))(x.requires_grad_(), a), a * x.softmax(-1)
    assert_close(*(torch.autograd.grad(own, (x, a), x.detach()) for own in (found, expected)))
    assert left_to_pytorch() == {}


def test_cuda_graphs_train_and_draw_anew(gpu):
    model, batch = model_and_batch("convolutional", "cuda")
    twin = copy.deepcopy(model)
    run = compiled(model, mode="reduce-overhead")
    assert_close(train(model, run, batch), train(twin, twin, batch), rtol=1e-4, atol=1e-4)
    noise = compiled(lambda x: x + torch.rand_like(x), mode="reduce-overhead")
    draws = {tuple(noise(torch.zeros(4, device="cuda")).tolist()) for _ in range(5)}
    assert len(draws) == 5 and left_to_pytorch() == {}
    assert torch._inductor.cudagraph_trees.get_manager(0).new_graph_id().id == 3


def test_large_products_of_odd_sizes_are_padded(gpu):
    def gradients(run):
        return torch.autograd.grad(run(x, w, b), (x, w, b))

    def function(x, w, b):
        return functional.cross_entropy(functional.gelu(functional.linear(x, w, b)), labels)

    x, w, b = (
        torch.randn(size, device="cuda").div(8).half().requires_grad_()
        for size in ((2048, 1001), (4099, 1001), 4099)
    )
    labels = torch.randint(4099, (2048,), device="cuda")
    assert_close(gradients(compiled(function)), gradients(function), rtol=1e-2, atol=1e-6)
    assert "4104" in sj.torch.explain() and left_to_pytorch() == {}


def test_an_unknown_mode_is_refused():
    with pytest.raises(Exception, match="must be 'default' or 'reduce-overhead'"):
        compiled(lambda x: x + 1, mode="max-autotune")(torch.ones(2))
