"""Changes that let PyTorch's kernels take their quick paths, and its partitioner save less."""

import math
import operator
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.nn import functional

from .table import is_view, operations
from .tensors import Tensor

# Tensor cores want rows of whole vectors, and take several times as long without. Padding copies the
# matrices, which is little beside a product with no extent below the least, and at least so many terms.
_VECTOR, _LEAST_EXTENT, _LEAST_TERMS = 8, 256, 2**32


def expand_attention_masks(module: GraphModule) -> None:
    """No fused attention takes a mask that repeats along its last axis. It is for Dynamo's graph."""
    for node in module.graph.find_nodes(op="call_function", target=functional.scaled_dot_product_attention):
        mask = node.args[3] if len(node.args) > 3 else node.kwargs.get("attn_mask")
        fake = mask.meta.get("example_value") if isinstance(mask, Node) else None
        if (
            fake is not None
            and fake.is_cuda
            and fake.dim() > 0
            and not statically_known_true(fake.stride(-1) == 1)
        ):
            with module.graph.inserting_before(node):
                node.replace_input_with(mask, module.graph.call_method("contiguous", (mask,)))
            module.recompile()


def _is_transposed(matrix: Any) -> bool:
    return bool(statically_known_true(matrix.stride(0) == 1))


def _padded(matrix: Any, rows: int, columns: int) -> Any:
    if not (rows or columns):
        return matrix
    if _is_transposed(matrix):
        return functional.pad(matrix.t(), (0, rows, 0, columns)).t()
    return functional.pad(matrix, (0, columns, 0, rows))


def padded_product(*operands: Any, **factors: Any) -> Any:
    """A decomposition of mm and addmm. The padding mostly fuses into the kernels before and after."""
    *bias, a, b = operands
    extents = (a.shape[0], *b.shape)
    static = [extent if isinstance(extent, int) else 4 * _LEAST_EXTENT * _VECTOR for extent in extents]
    if not a.is_cuda or a.itemsize != 2 or min(static) < _LEAST_EXTENT or math.prod(static) < _LEAST_TERMS:
        return NotImplemented
    are_rows = (_is_transposed(a), not _is_transposed(a) or _is_transposed(b), True)
    m, k, n = (-extent % _VECTOR * is_row for extent, is_row in zip(static, are_rows, strict=True))
    if not (m or k or n) or any(own.dim() != 1 or own.shape[0] != extents[2] for own in bias):
        return NotImplemented
    padded = [*(functional.pad(own, (0, n)) for own in bias), _padded(a, m, k), _padded(b, k, n)]
    product = (torch.addmm if bias else torch.mm)(*padded, **factors)
    return (
        product[: extents[0], : extents[2]].clone(memory_format=torch.contiguous_format)
        if m or n
        else product
    )


def cancel_views(module: GraphModule) -> None:
    """Drops a view that undoes another. Two products then share one padded copy of a gradient, and the
    partitioner, which prefers to save what is few nodes from the backward pass, is not misled."""
    views = operations("permute view.default _unsafe_view")
    for node in module.graph.nodes:
        if node.target not in views or (inner := node.args[0]).target not in views:
            continue
        last, first = node.meta["val"], inner.args[0].meta["val"]
        is_undone = first.layout == torch.strided and Tensor.like(last) == Tensor.like(first)
        if is_undone and all(user.op != "output" for user in node.users):
            node.replace_all_uses_with(inner.args[0])


def _shares_memory(node: Node) -> bool:
    """Whether it may be a view of its first argument."""
    return is_view(node.target) or (node.target is operator.getitem and is_view(node.args[0].target))


def _is_returned(node: Node) -> bool:
    return any(user.op == "output" or (_shares_memory(user) and _is_returned(user)) for user in node.users)


def drop_clones(module: GraphModule) -> None:
    """Drops a copy that no caller can tell from its source, as a dropout of 0 leaves. Both may be saved."""
    for node in module.graph.find_nodes(op="call_function", target=torch.ops.aten.clone.default):
        base = source = node.args[0]
        while _shares_memory(base):
            base = base.args[0]
        copy, original = node.meta["val"], source.meta["val"]
        is_hidden = base.op == "call_function" and not _is_returned(base) and not _is_returned(node)
        if (
            is_hidden
            and original.layout == torch.strided
            and not (original.is_neg() or original.is_conj())
            and statically_known_true(original.storage_offset() == 0)
            and Tensor.like(copy) == Tensor.like(original)
        ):
            node.replace_all_uses_with(source)
