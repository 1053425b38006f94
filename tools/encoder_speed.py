"""The kernels of examples/sentence_encoder.py beside those that torch.compile makes for the same work.

PYTHONPATH=build/python python3 tools/encoder_speed.py

The weights are random, in f16. Both models are replayed in a CUDA graph, and PyTorch's profiler times each
kernel. The matrix products are hidden from torch.compile, so both models call the same ones.
"""

from __future__ import annotations

import importlib
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

sys.path.append(str(Path(__file__).resolve().parents[1] / "examples"))
example = importlib.import_module("sentence_encoder")

CONFIG = {"num_hidden_layers": 6, "num_attention_heads": 12, "layer_norm_eps": 1e-12}
WORDS, POSITIONS, WIDTH, INNER_WIDTH = 30522, 512, 384, 1536
BATCH, LENGTH = 256, 128
REPLAYS = 20

library = torch.library.Library("encoder", "DEF")
library.define("product(Tensor left, Tensor right) -> Tensor", tags=torch.Tag.needs_exact_strides)
library.impl("product", torch.matmul, "CompositeExplicitAutograd")


def norm(h: Any, scale: Any, shift: Any, eps: float) -> Any:
    return functional.layer_norm(h, scale.shape, scale, shift, eps)


class TorchSteps:
    """The example's steps as a user of PyTorch writes them."""

    product = torch.ops.encoder.product.default

    def embed(self, words: Any, token: Any, position: Any, segment: Any, *parameters: Any) -> Any:
        return norm(functional.embedding(token[..., 0], words) + position + segment, *parameters)

    def add_and_norm(self, x: Any, bias: Any, residual: Any, *parameters: Any) -> Any:
        return norm(x + bias + residual, *parameters)

    def softmax(self, score: Any, is_token: Any, scale: float) -> Any:
        return (score * scale).masked_fill(~is_token, -torch.inf).softmax(-1)

    def gelu(self, x: Any, bias: Any) -> Any:
        return functional.gelu(x + bias)

    def pool(self, x: Any, is_token: Any) -> Any:
        return (x * is_token).sum(1) / is_token.sum(1)

    def normalize(self, x: Any) -> Any:
        return functional.normalize(x)

    def add_densely(self, x: Any, bias: Any) -> Any:
        return (x + bias).contiguous()

    def dense(self, x: Any) -> Any:
        return x.contiguous()


def random_weights() -> dict[str, Any]:
    shapes: dict[str, tuple[int, ...]] = {"embeddings.LayerNorm": (WIDTH,)}
    for name, rows in {"word": WORDS, "position": POSITIONS, "token_type": 2}.items():
        shapes[f"embeddings.{name}_embeddings"] = (rows, WIDTH)
    square = ["attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"]
    layer: dict[str, tuple[int, ...]] = dict.fromkeys(square, (WIDTH, WIDTH))
    layer |= {"intermediate.dense": (INNER_WIDTH, WIDTH), "output.dense": (WIDTH, INNER_WIDTH)}
    layer |= dict.fromkeys(["attention.output.LayerNorm", "output.LayerNorm"], (WIDTH,))
    for number in range(int(CONFIG["num_hidden_layers"])):
        shapes |= {f"encoder.layer.{number}.{name}": shape for name, shape in layer.items()}

    weights = {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = 0.05 * torch.randn(shape, device="cuda") + name.endswith("LayerNorm")
        weights[f"{name}.bias"] = 0.05 * torch.randn(shape[0], device="cuda")
    return {name: weight.half() for name, weight in weights.items()}


def replayed(run: Callable[[], Any]) -> tuple[Any, dict[str, float]]:
    """The result, and each kernel's microseconds in one replay."""
    run()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        result = run()
    for _ in range(REPLAYS):
        graph.replay()
    torch.cuda.synchronize()
    with torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CUDA], acc_events=True
    ) as profile:
        for _ in range(REPLAYS):
            graph.replay()
        torch.cuda.synchronize()
    times = {event.key: event.device_time_total / REPLAYS for event in profile.key_averages()}
    return result, {name: time for name, time in times.items() if time > 0}


def main() -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    weights = random_weights()
    tokens = torch.randint(WORDS, (BATCH, LENGTH), device="cuda")
    is_token = torch.arange(LENGTH, device="cuda") < torch.randint(1, LENGTH + 1, (BATCH, 1), device="cuda")

    ours = example.Encoder(CONFIG, weights, example.Steps(torch))
    theirs = torch.compile(example.Encoder(CONFIG, weights, TorchSteps()).__call__, fullgraph=True)
    our_result, our_times = replayed(lambda: ours(tokens, is_token))
    their_result, their_times = replayed(lambda: theirs(tokens, is_token))
    torch.testing.assert_close(our_result, their_result, rtol=0, atol=2e-3)

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, {BATCH} x {LENGTH} tokens")
    products = our_times.keys() & their_times.keys()
    for title, times in [("scalarjit", our_times), ("torch.compile", their_times)]:
        own = Counter({name: time for name, time in times.items() if name not in products})
        shared = sum(times[name] for name in products)
        print(f"{title}: {own.total():.0f} us in its own kernels, and {shared:.0f} us in the products")
        for name, time in own.most_common():
            print(f"  {time:8.1f}  {name[:90]}")


if __name__ == "__main__":
    main()
