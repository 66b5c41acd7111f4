"""Which of ATen's operators `accelerate` takes over, and the kernels that are not in `_core`.

Most are taken below autograd, where no tool can tell. Two are taken above it: `matmul`, before it
expands an operand, and `logcumsumexp`, whose gradient in PyTorch is many operators.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from sylvite import _core
from sylvite._context import torch_runner
from sylvite.torch import _private
from sylvite.torch._bags import MODE_NUMBERS, Settings, bag_backward_op, table_gradients
from sylvite.torch._eager import allows_tf32, are_ordinary
from sylvite.torch._fallback import FLOATS
from sylvite.torch._logcumsumexp import Scan, logcumsumexp_op
from sylvite.torch._thresholds import ALWAYS, thresholds_here

Kernel = Callable[..., Any]
INDEX_TYPES = (torch.int32, torch.int64)


def _unexpanded_matmul(products: _core.AtenProducts, a: Tensor, b: Tensor) -> Any:
    if (product := products.broadcast_product(a, b)) is not None:
        return product
    # This folds a broadcast dimension into the other operand's matrices, and then calls bmm.
    return torch.einsum("...mk,...kn->...mn", a, b).contiguous()


def _scan_with_our_gradient(input: Tensor, dim: int) -> Any:
    scan = Scan(dim, reverse=False, exclusive=False)
    scan.check_dim(input)
    return logcumsumexp_op(input, *scan)


def _settings(grad: Tensor, indices: Tensor, offsets: Tensor, mode: int, *rest: int) -> Any:
    """None unless the call is one of those that Sylvite's forward pass takes."""
    padding_idx, scale_grad_by_freq, sparse = rest
    if not (
        grad.dtype in FLOATS
        and grad.dim() == 2
        and indices.dim() == offsets.dim() == 1
        and indices.dtype in INDEX_TYPES
        and offsets.dtype in INDEX_TYPES
        and mode in MODE_NUMBERS.values()
        and 0 <= (extra_offsets := offsets.shape[0] - grad.shape[0]) <= 1
    ):
        return None
    flags = padding_idx >= 0, padding_idx, scale_grad_by_freq, sparse
    return Settings(mode, extra_offsets, *map(int, flags))


def _table_gradient(
    grad: Tensor,
    indices: Tensor,
    offsets: Tensor,
    _offset2bag: Tensor,
    bag_size: Tensor,
    max_indices: Tensor,
    rows: int,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    sample_weights: Tensor | None,
    padding_idx: int = -1,
) -> Any:
    is_max = mode == MODE_NUMBERS["max"]
    is_refused = (scale_grad_by_freq and (sparse or is_max)) or (is_max and sparse)
    if is_refused or not are_ordinary((grad, indices, offsets, max_indices, sample_weights)):
        return None
    settings = _settings(grad, indices, offsets, mode, padding_idx, scale_grad_by_freq, sparse)
    if settings is None:
        return None
    winners = None
    if is_max:  # PyTorch's forward pass names row 0 for an empty bag.
        winners = max_indices.long().masked_fill(bag_size[: len(grad), None] == 0, -1)
    entries = indices, offsets, sample_weights, winners
    if found := table_gradients(grad, [(*entries, rows, grad.shape[1], settings)]):
        return found[0]
    return bag_backward_op.compute(grad, None, *entries, rows, grad.dtype, settings)


def _sample_weights_gradient(
    grad: Tensor,
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    _offset2bag: Tensor,
    mode: int,
    padding_idx: int = -1,
) -> Any:
    if mode != MODE_NUMBERS["sum"] or not are_ordinary((grad, weight, indices, offsets)):
        return None
    settings = _settings(grad, indices, offsets, mode, padding_idx, False, False)
    if settings is None or weight.dtype != grad.dtype:
        return None
    lookup = indices, offsets, None, None, len(weight), grad.dtype, settings
    return bag_backward_op.compute(grad, weight, *lookup)


def _pytorchs_matmul(own: Kernel, keys: Any, a: Tensor, b: Tensor) -> Any:
    """A tracer's symbolic sizes need the decomposition in Python, which our kernel now hides."""
    if type(a) in _private.TRACED_TYPES or type(b) in _private.TRACED_TYPES:
        return torch.ops.aten.matmul.default.decompose(a, b)
    return own(keys, a, b)


def takeovers(backend: str, force: bool) -> dict[tuple[str, str], _core.Takeover]:
    """By operator and dispatch key. PyTorch's own kernels must be the ones in place."""
    thresholds = thresholds_here() if backend == "CPU" and not force else [ALWAYS] * 4
    products = _core.AtenProducts(torch_runner(), _private, allows_tf32, thresholds)
    bags = _core.AtenBags(torch_runner(), _private, allows_tf32, force)
    hidden = _private.hide_from_dynamo

    def pytorchs(operator: str, key: str) -> Kernel:
        own: Kernel = torch.library.get_kernel(f"aten::{operator}", key).call_boxed
        return hidden(partial(_pytorchs_matmul, own)) if operator == "matmul" else own

    attempts: dict[str, Kernel] = {
        "_embedding_bag": bags.pool,
        "_embedding_bag_forward_only": bags.pool_forward_only,
        "_embedding_bag_backward": hidden(_table_gradient),
        "_embedding_bag_per_sample_weights_backward": hidden(_sample_weights_gradient),
        "dot": products.dot,
        "mv": products.mv,
    }
    for operator in ("mm", "bmm", "addmm", "_logcumsumexp"):
        attempts[operator] = attempts[f"{operator}.out"] = getattr(products, operator.lstrip("_"))
    kernels: dict[tuple[str, str], tuple[Kernel | None, Kernel]] = {
        (operator, backend): (None, attempt) for operator, attempt in attempts.items()
    }
    above = f"Autograd{backend}"
    # With a kernel below autograd too, an export would no longer decompose matmul.
    kernels["matmul", above] = products.would_expand, hidden(partial(_unexpanded_matmul, products))
    kernels["logcumsumexp", above] = products.scan_needs_gradient, hidden(_scan_with_our_gradient)
    return {place: _core.Takeover(*ours, pytorchs(*place)) for place, ours in kernels.items()}
