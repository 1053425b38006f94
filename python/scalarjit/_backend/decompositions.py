"""What AOTAutograd rewrites into other operations, before it decides what to save for the backward pass."""

import functools
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions

# These fill the table.
from . import creation, indexing, movement, norms, pointwise, pooling, reductions  # noqa: F401
from .passes import padded_product
from .table import ROWS, operations

_MORE = """_log_softmax _native_batch_norm_legit _native_batch_norm_legit_no_training _batch_norm_no_update
    _batch_norm_with_update_functional batch_norm_backward native_batch_norm native_group_norm arange elu
    linalg_vector_norm dist permute_copy unbind_copy.int view_copy.default tril_indices triu_indices
    upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_bilinear2d upsample_bicubic2d
    _upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d round.decimals
    uniform"""

# PyTorch's own kernels are quicker, or closer to eager's results.
_KEPT = """_scaled_dot_product_flash_attention_for_cpu baddbmm mv _euclidean_dist _embedding_bag
    _fused_moving_avg_obs_fq_helper_functional"""

_MEAN = 1


def _nll_loss_backward(
    grad: Any, x: Any, target: Any, weight: Any, reduction: int, ignored: int, total: Any
) -> Any:
    """A comparison where PyTorch has a scatter, so that the result need never be in memory."""
    axis = min(x.dim() - 1, 1)
    target = target.reshape(x.shape[:axis] + x.shape[axis + 1 :]).long()
    shares = -(grad / total if reduction == _MEAN else grad)
    if weight is not None:
        shares = shares * weight[target * (target != ignored)]
    shares = torch.where(target != ignored, shares, 0)
    classes = torch.arange(x.shape[axis], dtype=torch.int32, device=x.device).view(
        -1, *[1] * (x.dim() - axis - 1)
    )
    return torch.where(classes == target.unsqueeze(axis).int(), shares.unsqueeze(axis), 0)


def _diagonal_scatter(x: Any, source: Any, *place: int) -> Any:
    copy = x.clone(memory_format=torch.contiguous_format)
    view = copy.diagonal(*place)
    return copy.as_strided_scatter(source, view.shape, view.stride(), view.storage_offset())


@functools.cache
def decompositions() -> dict[Any, Any]:
    table = {**core_aten_decompositions(), **get_decompositions(operations(_MORE))}
    table |= dict.fromkeys(operations("mm.default addmm.default"), padded_product)
    table |= dict.fromkeys(operations("nll_loss_backward nll_loss2d_backward"), _nll_loss_backward)
    table |= dict.fromkeys(operations("diagonal_scatter"), _diagonal_scatter)
    kept = {*ROWS, *operations(_KEPT)}
    return {operation: function for operation, function in table.items() if operation not in kept}
