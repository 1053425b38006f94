"""The benchmark's models, with random weights in bf16. They come from transformers and timm."""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

import torch


class Workload(NamedTuple):
    model: Any
    inputs: dict[str, Any]
    is_training: bool

    def step(self, run: Callable[..., Any]) -> Any:
        """A forward pass by `run`, and a backward one if it trains. It gives the loss, or else the output."""
        self.model.zero_grad()
        with torch.set_grad_enabled(self.is_training):
            result = run(**self.inputs)
        if self.is_training:
            result.backward()
        return result.detach()


class _Loss(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Any = None, images: Any = None, labels: Any = None) -> Any:
        if tokens is not None:
            return self.model(input_ids=tokens, labels=tokens).loss
        logits = self.model(images)
        return logits if labels is None else torch.nn.functional.cross_entropy(logits, labels)


def _language(name: str, shape: tuple[int, int], **options: Any) -> Workload:
    transformers = importlib.import_module("transformers")
    model_class = getattr(transformers, name)
    config = model_class.config_class(use_cache=False, **options)
    return Workload(
        _Loss(model_class(config).bfloat16()).train(),
        {"tokens": torch.randint(config.vocab_size, shape)},
        True,
    )


def _image(name: str, batch: int, is_training: bool = True) -> Workload:
    model = (
        importlib.import_module("timm")
        .create_model(name)
        .to(torch.bfloat16, memory_format=torch.channels_last)
    )
    inputs = {"images": torch.randn(batch, 224, 224, 3, dtype=torch.bfloat16).permute(0, 3, 1, 2)}
    if is_training:
        inputs["labels"] = torch.randint(1000, (batch,))
    return Workload(_Loss(model).train(is_training), inputs, is_training)


_LLAMA = {"hidden_size": 2048, "intermediate_size": 8192, "num_attention_heads": 32, "num_key_value_heads": 8}
_DEBERTA = {"hidden_size": 768, "intermediate_size": 3072, "num_attention_heads": 12, "num_hidden_layers": 12}

# Each is made on the default device.
MODELS: dict[str, Callable[[], Workload]] = {
    "llama": lambda: _language(
        "LlamaForCausalLM", (4, 2048), num_hidden_layers=8, vocab_size=128256, **_LLAMA
    ),
    "bert": lambda: _language("BertForMaskedLM", (64, 256)),
    "gpt2": lambda: _language("GPT2LMHeadModel", (16, 1024)),
    "resnet50": lambda: _image("resnet50", 128),
    "convnext": lambda: _image("convnext_tiny", 128),
    "swin": lambda: _image("swin_tiny_patch4_window7_224", 256, is_training=False),
}
# Of other families, to check that nothing is tuned to those.
MORE_MODELS: dict[str, Callable[[], Workload]] = {
    "t5": lambda: _language("T5ForConditionalGeneration", (32, 512), decoder_start_token_id=0),
    "mobilenet": lambda: _image("mobilenetv3_large_100", 128),
    "mixer": lambda: _image("mixer_b16_224", 128),
    "vit": lambda: _image("vit_base_patch16_224", 128),
    "deberta": lambda: _language("DebertaV2ForMaskedLM", (32, 512), **_DEBERTA),
    "poolformer": lambda: _image("poolformer_s24", 128),
}
