"""examples/sentence_encoder.py, beside ONNX Runtime on the same model."""

import runpy
from pathlib import Path

import numpy as np
import pytest

EXAMPLE = runpy.run_path(str(Path(__file__).resolve().parents[2] / "examples/sentence_encoder.py"))
MODEL = EXAMPLE["MODEL"]
SENTENCES = [*EXAMPLE["SENTENCES"], "Hi", "Unquestionably, 42 naïve giraffes won't fit; who'd have thought?"]


@pytest.fixture(scope="module")
def expected():
    for package in ("huggingface_hub", "safetensors", "tokenizers"):
        pytest.importorskip(package)
    onnxruntime = pytest.importorskip("onnxruntime")
    try:
        for file in ("config.json", "tokenizer.json", "model.safetensors"):
            EXAMPLE["fetch"](MODEL, file)
        graph = EXAMPLE["fetch"]("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    except Exception as failure:  # The client's errors have no common base.
        pytest.skip(f"the model's weights cannot be fetched: {type(failure).__name__}")

    tokens, is_token = EXAMPLE["tokenize"](MODEL, SENTENCES)
    assert not is_token.all()
    inputs = {"input_ids": tokens, "attention_mask": is_token.astype(np.int64), "token_type_ids": 0 * tokens}
    states = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"]).run(None, inputs)[0]
    sums = (states * is_token[..., None]).sum(1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


@pytest.mark.parametrize("library", ["numpy", "torch", "cupy"])
def test_the_embeddings_match_onnx_runtime(library, expected, request):
    if library != "numpy":
        request.getfixturevalue("gpu")
        pytest.importorskip(library)
    np.testing.assert_allclose(EXAMPLE["encode"](MODEL, SENTENCES, library), expected, rtol=0, atol=1e-4)
