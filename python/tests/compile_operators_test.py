"""backend="scalarjit" on PyTorch's own samples of its operators, with their gradients.

SCALARJIT_TEST_OPERATORS is how many operators to take, or "all". SCALARJIT_TEST_SAMPLES is how many samples
of each, which take turns among its types and between static and dynamic shapes.
"""

import itertools
import os
import random

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("expecttest")

import scalarjit.torch  # noqa: E402
from scalarjit._backend.decompositions import decompositions  # noqa: E402
from scalarjit._backend.table import ROWS  # noqa: E402
from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402
from torch.utils._pytree import tree_leaves, tree_map_only  # noqa: E402

OPERATORS = os.environ.get("SCALARJIT_TEST_OPERATORS", "12")
SAMPLES = int(os.environ.get("SCALARJIT_TEST_SAMPLES", "2"))
TYPES = [torch.float32, torch.int64, torch.bfloat16, torch.float64, torch.bool, torch.uint8, torch.float16]
TOLERANCES = {torch.float64: 1e-7, torch.float32: 2e-4, torch.float16: 1e-2, torch.bfloat16: 5e-2}


class Watcher(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.seen.append(operation)
        return operation(*args, **kwargs or {})


def is_ours(info):
    """Whether it has an operation that the backend takes, and has results that can be compared."""
    if "empty" in info.name or info.name.startswith(("resize", "sparse", "jiterator", "linalg.l", "fft")):
        return False
    dtype = next((own for own in TYPES if info.supports_dtype(own, "cpu")), None)
    if dtype is None:
        return False
    sample = next(iter(info.sample_inputs("cpu", dtype)), None)
    if sample is None:
        return False
    with Watcher() as watcher:
        info.op(sample.input, *sample.args, **sample.kwargs)
    is_random = any(torch.Tag.nondeterministic_seeded in own.tags for own in watcher.seen)
    return not is_random and any(
        own in ROWS or own in decompositions() or own.is_view for own in watcher.seen
    )


def chosen_operators():
    shuffled = random.Random(1).sample(op_db, len(op_db))
    return shuffled if OPERATORS == "all" else [*itertools.islice(filter(is_ours, shuffled), int(OPERATORS))]


def results_of(function, sample):
    """Its outputs, and the gradients of its inputs."""
    torch.manual_seed(0)
    arguments = tree_map_only(
        torch.Tensor,
        lambda own: own.detach().requires_grad_(own.requires_grad),
        (sample.input, sample.args, sample.kwargs),
    )
    outputs = tree_leaves(function(*arguments))
    inputs, followed = (
        [t for t in tree_leaves(own) if getattr(t, "requires_grad", False)] for own in (arguments, outputs)
    )
    if not inputs or not followed:
        return outputs
    weights = [torch.rand(own.shape).to(own) for own in followed]
    return [
        *outputs,
        *torch.autograd.grad(followed, inputs, weights, allow_unused=True, materialize_grads=True),
    ]


def compare(function, sample, dtype, **options):
    torch.compiler.reset()
    found = results_of(torch.compile(function, **options), sample)
    context = f"{dtype}, {options}, {sample.summary()}\n"
    tolerance = TOLERANCES.get(dtype, TOLERANCES[torch.float32])
    for own, expected in zip(found, results_of(function, sample), strict=True):
        limits = {}
        if isinstance(expected, torch.Tensor) and expected.is_floating_point() and expected.numel() > 0:
            # A sum's error goes with its largest terms.
            scale = expected.abs().nan_to_num(0, 0).max().clamp(1, 10).item()
            limits = {"rtol": tolerance, "atol": tolerance * scale}
        torch.testing.assert_close(own, expected, equal_nan=True, msg=context.__add__, **limits)


def is_traceable(function, sample, dtype, dynamic):
    """Whether PyTorch's tracing gets it right, with no backend to blame."""
    try:
        compare(function, sample, dtype, backend="aot_eager", dynamic=dynamic)
    except Exception:
        return False
    return True


@pytest.mark.parametrize("info", chosen_operators(), ids=lambda info: info.full_name)
def test_samples_agree_with_eager(info, place):
    if not is_ours(info):
        pytest.skip("it runs in PyTorch, or is random")
    chooser = random.Random(info.full_name)
    types = [own for own in TYPES if info.supports_dtype(own, place.device)]
    types[1:] = chooser.sample(types[1:], len(types[1:]))
    if info.name == "nn.functional.soft_margin_loss":
        types.remove(torch.float16)  # Eager overflows inside it, where we work in float32.
    followed = info.supported_backward_dtypes(place.device) if info.supports_autograd else ()

    def function(input, args, kwargs):
        return info.op(input, *args, **kwargs)

    for number, dtype in zip(range(SAMPLES), itertools.cycle(types)):
        sample = chooser.choice([*info.sample_inputs(place.device, dtype, requires_grad=dtype in followed)])
        dynamic = number % 3 == 1
        scalarjit.torch.fallbacks(clear=True)
        try:
            compare(function, sample, dtype, backend="scalarjit", dynamic=dynamic)
        except Exception:
            if is_traceable(function, sample, dtype, dynamic):
                raise
        # The backend's own reasons start with "it". Any other is an error that it has caught.
        assert [own for own in scalarjit.torch.fallbacks() if not own.reason.startswith("it")] == [], dtype
