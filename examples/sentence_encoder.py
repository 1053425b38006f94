"""The sentence encoder all-MiniLM-L6-v2. Its matrix products are the array library's, and the rest is ours.

python examples/sentence_encoder.py [--arrays numpy|torch|cupy] [--model NAME_OR_FOLDER] [SENTENCE...]

It needs the packages huggingface_hub, safetensors and tokenizers. NumPy runs on the CPU.
"""

import argparse
import importlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scalarjit as sj

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = ["A cat sleeps on the sofa.", "The kitten is napping on the couch.", "Shares fell on Monday."]

# The layer norm of a float `h`, which ends two of the steps.
NORM = "float d = h - reduce_mean(h); y = d * rsqrt(reduce_mean(d * d) + eps) * scale + shift;"
NORM_INPUTS = "T scale, T shift, float32 eps"


def place_in(arrays: Any) -> dict[str, str]:
    """The keywords that put a new array of this library where the model runs."""
    return {"device": "cuda"} if arrays.__name__ == "torch" else {}


class Steps:
    """All that is not a matrix product. Each step is one kernel."""

    def __init__(self, arrays: Any) -> None:
        self._arrays = arrays
        self._backend = "host" if arrays is np else "cuda"
        self.embed = self._function(
            f"raw T words, I token, T position, T segment, {NORM_INPUTS}",
            f"float h = words(token, i2) + position + segment; {NORM}",
            reduce_axes=-1,
        )
        self.add_and_norm = self._function(
            f"T x, T bias, T residual, {NORM_INPUTS}",
            f"float h = x + bias + residual; {NORM}",
            reduce_axes=-1,
        )
        self.softmax = self._function(
            "T score, bool is_token, float32 scale",
            "float s = is_token ? score * scale : -INFINITY, e = exp(s - reduce_max(s));"
            "y = e / reduce_sum(e);",
            reduce_axes=-1,
        )
        self.gelu = self._function(
            "T x, T bias", "float h = x + bias; y = h / 2 * (1 + erf(h * 0.70710678f))"
        )
        self.pool = self._function(
            "T x, bool is_token",
            "y = reduce_sum(x * is_token) / reduce_sum(float(is_token))",
            output="reduced T y",
            reduce_axes=1,
        )
        self.normalize = self._function("T x", "y = x * rsqrt(reduce_sum(x * x))", reduce_axes=-1)
        self._add = self._function("T x, T bias", "y = x + bias")

    def add_densely(self, x: Any, bias: Any) -> Any:
        """The sum in row-major order, however `x` is permuted."""
        return self._add(x, bias, self._arrays.empty(x.shape, dtype=x.dtype, **place_in(self._arrays)))

    def dense(self, x: Any) -> Any:
        return sj.to_copy(x, memory_format="contiguous", backend=self._backend)

    @staticmethod
    def product(left: Any, right: Any) -> Any:
        return left @ right

    def _function(self, inputs: str, operation: str, output: str = "T y", **options: Any) -> sj.Function:
        return sj.Function(inputs, output, operation, fast_math=True, backend=self._backend, **options)


class Encoder:
    """BERT with mean pooling. `weights` are the arrays of its checkpoint, by their published names."""

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Any], steps: Any) -> None:
        self._config = config
        self._weights = weights
        self._steps = steps

    def __call__(self, tokens: Any, is_token: Any) -> Any:
        """A unit vector for each row of `tokens`, in which `is_token` is false for the padding."""
        steps, weights = self._steps, self._weights
        x = steps.embed(
            weights["embeddings.word_embeddings.weight"],
            tokens[..., None],
            weights["embeddings.position_embeddings.weight"][: tokens.shape[1]],
            weights["embeddings.token_type_embeddings.weight"][0],
            *self._norm("embeddings"),
        )
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            context = self._attend(x, is_token, f"{layer}.attention.self")
            x = self._project_and_norm(context, x, f"{layer}.attention.output")
            inner = steps.gelu(*self._linear(x, f"{layer}.intermediate.dense"))
            x = self._project_and_norm(inner, x, f"{layer}.output")
        return steps.normalize(steps.pool(x, is_token[..., None]))

    def _attend(self, x: Any, is_token: Any, name: str) -> Any:
        steps = self._steps
        batch, length, width = x.shape
        heads = self._config["num_attention_heads"]

        def by_head(part: str) -> Any:
            product, bias = self._linear(x, f"{name}.{part}")
            permuted = product.reshape(batch, length, heads, -1).swapaxes(1, 2)
            return steps.add_densely(permuted, bias.reshape(heads, 1, -1))

        scores = steps.product(by_head("query"), by_head("key").swapaxes(2, 3))
        attention = steps.softmax(scores, is_token[:, None, None], (width // heads) ** -0.5)
        context = steps.product(attention, by_head("value"))
        return steps.dense(context.swapaxes(1, 2)).reshape(x.shape)

    def _project_and_norm(self, x: Any, residual: Any, name: str) -> Any:
        return self._steps.add_and_norm(*self._linear(x, f"{name}.dense"), residual, *self._norm(name))

    def _linear(self, x: Any, name: str) -> tuple[Any, Any]:
        """The product and the bias, which the next step adds on its way."""
        return self._steps.product(x, self._weights[f"{name}.weight"].T), self._weights[f"{name}.bias"]

    def _norm(self, name: str) -> tuple[Any, Any, float]:
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return scale, shift, self._config["layer_norm_eps"]


def fetch(model: str, file: str) -> Path:
    """A file of the model, which is a folder or a name at Hugging Face."""
    if Path(model).is_dir():
        return Path(model, file)
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(model, file))


def tokenize(model: str, sentences: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The tokens, padded to the longest sentence, and which of them are no padding."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(fetch(model, "tokenizer.json")))
    if hasattr(tokenizer, "compile"):  # From version 1.
        tokenizer = tokenizer.compile()
    rows = tokenizer.encode_batch([*sentences])  # The file has them cut or padded to 128 tokens.
    is_token = np.array([row.attention_mask for row in rows], bool)
    longest = is_token.sum(1).max()
    return np.array([row.ids[:longest] for row in rows]), is_token[:, :longest].copy()


def encode(model: str, sentences: Sequence[str], library: str = "numpy") -> np.ndarray:
    from safetensors.numpy import load_file

    arrays = importlib.import_module(library)
    place = place_in(arrays)
    config = json.loads(fetch(model, "config.json").read_text())
    checkpoint = load_file(fetch(model, "model.safetensors"))
    weights = {name: arrays.asarray(weight, **place) for name, weight in checkpoint.items()}
    inputs = [arrays.asarray(part, **place) for part in tokenize(model, sentences)]
    return np.array(Encoder(config, weights, Steps(arrays))(*inputs).tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints how alike each pair of sentences is.")
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    parser.add_argument("--arrays", choices=["numpy", "torch", "cupy"], default="numpy")
    parser.add_argument("--model", default=MODEL, help="a folder, or a name at Hugging Face")
    options = parser.parse_args()
    vectors = encode(options.model, options.sentences, options.arrays)
    for sentence, cosines in zip(options.sentences, vectors @ vectors.T, strict=True):
        print(*(f"{cosine:5.2f}" for cosine in cosines), "", sentence)


if __name__ == "__main__":
    main()
