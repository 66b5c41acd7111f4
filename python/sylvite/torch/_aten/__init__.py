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
from sylvite.torch._aten.scan import record_scan
from sylvite.torch._aten.thresholds import ALWAYS, thresholds_here
from sylvite.torch._bags import MODE_NUMBERS, Settings, bag_backward_op, table_gradients
from sylvite.torch._eager import allows_tf32, are_ordinary
from sylvite.torch._fallback import FLOATS

Kernel = Callable[..., Any]
INDEX_TYPES = (torch.int32, torch.int64)


def _unexpanded_matmul(products: _core.AtenProducts, a: Tensor, b: Tensor) -> Any:
    if (product := products.broadcast_product(a, b)) is not None:
        return product
    # This folds a broadcast dimension into the other operand's matrices, and then calls bmm.
    return torch.einsum("...mk,...kn->...mn", a, b).contiguous()


def _addmm_with_any_scales(
    products: _core.AtenProducts,
    addend: Tensor,
    a: Tensor,
    b: Tensor,
    *,
    beta: Any = 1,
    alpha: Any = 1,
    out: Tensor | None = None,
) -> Any:
    """For `force` alone, since the scales take passes of their own. There is one rounding."""
    if beta == alpha == 1:
        return products.addmm(addend, a, b, out=out)
    tensors = [addend, a, b] if out is None else [addend, a, b, out]
    if (
        a.dtype not in FLOATS
        or not are_ordinary(tensors)
        or any((each.dtype, each.device) != (a.dtype, a.device) for each in tensors)
        or any(isinstance(each, complex) for each in (alpha, beta))
        or alpha == 0  # There is then no product.
    ):
        return None
    wide = torch.promote_types(a.dtype, torch.float32)
    if (result := products.mm(a.to(wide), b.to(wide))) is None:
        return None
    sizes = zip(reversed(addend.shape), reversed(result.shape), strict=False)
    if addend.dim() > 2 or any(own not in (1, size) for own, size in sizes):
        return None
    result.mul_(alpha)
    if beta != 0:  # Otherwise even a NaN in the addend is ignored.
        result.add_(addend, alpha=beta)
    if out is None:
        return result.to(a.dtype)
    return out.copy_(result) if out.shape == result.shape else None


def _settings(
    grad: Tensor,
    indices: Tensor,
    offsets: Tensor,
    mode: int,
    padding_idx: int,
    *,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Settings | None:
    """None unless the call is one of those that Sylvite's forward pass takes."""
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
    flags = {"scale_grad_by_freq": scale_grad_by_freq, "sparse": sparse}
    settings = _settings(grad, indices, offsets, mode, padding_idx, **flags)
    if settings is None:
        return None
    winners = None
    if is_max:  # PyTorch's forward pass names row 0 for an empty bag.
        winners = max_indices.long().masked_fill(bag_size[: len(grad), None] == 0, -1)
    entries = indices, offsets, sample_weights, winners
    if found := table_gradients(grad, entries, [(rows, grad.shape[1], settings)]):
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
    settings = _settings(grad, indices, offsets, mode, padding_idx)
    if settings is None or weight.dtype != grad.dtype:
        return None
    lookup = indices, offsets, None, None, len(weight), grad.dtype, settings
    return bag_backward_op.compute(grad, weight, *lookup)


def _take_over(operator: str, key: str, attempt: Kernel, gate: Kernel | None = None) -> Any:
    pytorchs = torch.library.get_kernel(f"aten::{operator}", key).call_boxed
    # A call's own keys are slow to pass, and only a kernel that dispatches again reads them.
    keys = None if operator == "logcumsumexp" else _private.dispatch_keys(key)
    return _core.Takeover(gate, attempt, pytorchs, keys)


def takeovers(backend: str, force: bool) -> dict[tuple[str, str], _core.Takeover]:
    """By operator and dispatch key. PyTorch's own kernels must be the ones in place."""
    thresholds = thresholds_here() if backend == "CPU" and not force else [ALWAYS] * 4
    products = _core.AtenProducts(torch_runner(), _private, allows_tf32, thresholds)
    bags = _core.AtenBags(torch_runner(), _private, allows_tf32, force)
    hidden = _private.hide_from_dynamo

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
    if force:
        attempts["addmm"] = attempts["addmm.out"] = hidden(
            partial(_addmm_with_any_scales, products)
        )
    kernels = {(name, backend): _take_over(name, backend, each) for name, each in attempts.items()}
    if backend == "CPU":
        for operator in ("mm", "bmm", "addmm"):
            for overload in (operator, f"{operator}.out"):
                kernels[overload, backend].shorten_way_back(operator, thresholds)

    above = f"Autograd{backend}"
    # With a kernel below autograd too, an export would no longer decompose matmul.
    unexpanded = hidden(partial(_unexpanded_matmul, products))
    matmul = _take_over("matmul", above, unexpanded, products.would_expand)
    # A tracer's symbolic sizes need the decomposition in Python, which our kernel now hides.
    decomposition = hidden(partial(torch.ops.aten.matmul.default.decompose))
    matmul.decompose_for(_private.TRACED_TYPES, decomposition)
    scan = _take_over("logcumsumexp", above, partial(products.recorded_scan, record_scan))
    return kernels | {("matmul", above): matmul, ("logcumsumexp", above): scan}
