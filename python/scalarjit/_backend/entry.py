"""The function that torch.compile calls. An older PyTorch can import this file, but not the compiler."""

from typing import Any

import torch

from .._adapter import require_version


def backend(module: Any, inputs: list[Any], mode: str = "default", options: Any = None) -> Any:
    require_version(torch, "PyTorch", (2, 11), 'backend="scalarjit"')
    from .compiler import compile_graph

    return compile_graph(module, inputs, mode, options)
