"""Gathers, scatters, windows and dropout in PyTorch and torch.compile. The other peers do not run them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from operations import UnsupportedError
from problem import DTYPE_NAMES, Launcher, make_operand, widened
from torch import Tensor
from torch.nn import functional

PAGE = 16  # Tokens in a page of the KV cache.
MARGIN = 3  # Of the paddings and the roll.
KEPT = 0.9  # Of the dropout.


def rope(low: Tensor, high: Tensor, a: Tensor, b: Tensor, table: Tensor, positions: Tensor) -> None:
    cosine, sine = table[positions.flatten()].split(1, dim=1)
    low.copy_(a * cosine - b * sine)
    high.copy_(b * cosine + a * sine)


def kv_write(cache: Tensor, new: Tensor, slots: Tensor) -> None:
    slots = slots.flatten()
    cache.view(torch.uint8)[slots // PAGE, :, slots % PAGE] = (
        (widened(new) * 0.5).to(cache.dtype).view(torch.uint8)
    )


def kv_read(out: Tensor, cache: Tensor, pages: Tensor) -> None:
    out.copy_(cache.view(torch.uint8)[pages.flatten()].view(cache.dtype).transpose(1, 2))


def upsample(out: Tensor, image: Tensor) -> None:
    out.copy_(functional.interpolate(image[None], scale_factor=2, mode="nearest")[0])


# Each takes the case's operands, and updates its outputs.
STATEMENTS: dict[str, Callable[..., object]] = {
    "take_rows": lambda out, table, rows: out.copy_(table[rows.flatten()]),
    "take_rows_scaled": lambda out, table, rows, scales: out.copy_(table[rows.flatten()] * scales),
    "kv_read": kv_read,
    "rope": rope,
    "lookup": lambda out, table, values: out.copy_(table[values.int()]),
    "take_along_rows": lambda out, table, columns: out.copy_(table.gather(1, columns.long())),
    "kv_write": kv_write,
    "put_rows": lambda table, new, rows: table.index_copy_(0, rows.flatten(), new),
    "add_rows": lambda table, new, rows: table.index_add_(0, rows.flatten(), new),
    "pad_zero": lambda out, image: out.copy_(functional.pad(image, [MARGIN] * 4)),
    "pad_reflect": lambda out, image: out.copy_(functional.pad(image, [MARGIN] * 4, mode="reflect")),
    "roll": lambda out, image: out.copy_(image.roll([-MARGIN] * 2, [1, 2])),
    "upsample": upsample,
    "dropout": lambda out, values: out.copy_(functional.dropout(values, 1 - KEPT)),
}

# Where PyTorch has one kernel that makes x0, eager code would not copy its result.
RESULTS: dict[str, Callable[..., Tensor]] = {
    "take_rows": lambda table, rows: table.index_select(0, rows.flatten()),
    "pad_zero": lambda image: functional.pad(image, [MARGIN] * 4),
    "pad_reflect": lambda image: functional.pad(image, [MARGIN] * 4, mode="reflect"),
    "roll": lambda image: image.roll([-MARGIN] * 2, [1, 2]),
    "upsample": lambda image: functional.interpolate(image[None], scale_factor=2, mode="nearest")[0],
    "dropout": lambda values: functional.dropout(values, 1 - KEPT),
}

# The extent of a window's image along a spatial axis, given that of its result.
IMAGE_EXTENTS: dict[str, Callable[[int], int]] = {
    "pad_zero": lambda extent: extent - 2 * MARGIN,
    "pad_reflect": lambda extent: extent - 2 * MARGIN,
    "roll": lambda extent: extent,
    "upsample": lambda extent: extent // 2,
}


def cropped(op: str, image: Tensor, shape: list[int]) -> Tensor:
    """Scaling a case shrinks its result alone, whereas PyTorch would process the whole image."""
    count, *others = shape
    return image[(slice(count), *(slice(IMAGE_EXTENTS[op](extent)) for extent in others))]


def tensor_for(operand: dict[str, Any], shape: list[int], device: str) -> Tensor:
    is_fp8 = operand["dtype"] == "f8e4m3"
    dtype = "uint8" if is_fp8 else DTYPE_NAMES[operand["dtype"]]
    view = make_operand(
        operand.get("shape", shape), operand["strides"], operand["offset"], dtype, device
    ).view
    values = operand.get("values")
    if values and values["distinct"]:
        view.copy_(torch.randperm(values["below"], device=device)[: view.numel()].view(view.shape))
    elif values:
        view.random_(0, values["below"])
    return view.view(torch.float8_e4m3fn) if is_fp8 else view


class IndexedProblem:
    """Like `Problem`, for a case whose op is in STATEMENTS."""

    def __init__(self, case: dict[str, Any], device: str) -> None:
        self.op: str = case["op"]
        self.tensors = [tensor_for(operand, case["shape"], device) for operand in case["operands"]]
        if self.op in IMAGE_EXTENTS:
            self.tensors[1] = cropped(self.op, self.tensors[1], case["shape"])

    def expected(self) -> Tensor:
        output = self.tensors[0].clone()
        STATEMENTS[self.op](output, *self.tensors[1:])
        return output

    def agrees(self, found: Tensor, expected: Tensor) -> bool:
        found = found.float()
        if self.op == "dropout":  # Each run draws its own numbers.
            kept = found != 0
            if abs(float(kept.float().mean()) - KEPT) > 0.02:
                return False
            expected = self.tensors[1] * kept / KEPT
        return bool(torch.isclose(found, expected.float(), rtol=2e-2, atol=1e-2).all())

    def launcher(self, peer: str) -> Launcher:
        tensors = self.tensors
        statement = STATEMENTS[self.op]
        if peer == "torch" and self.op in RESULTS:

            def replace() -> None:
                tensors[0] = RESULTS[self.op](*tensors[1:])

            return Launcher(replace, lambda: tensors[0])
        if peer == "torch.compile":
            torch.compiler.reset()
            statement = torch.compile(statement, dynamic=False, fullgraph=True)
        elif peer != "torch":
            raise UnsupportedError("only PyTorch and torch.compile run the indexed operations")
        return Launcher(lambda: statement(*tensors), lambda: tensors[0])
