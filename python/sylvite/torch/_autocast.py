"""The casts that autocast makes for Sylvite's operators."""

from contextlib import suppress
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import saved_tensors_hooks

from sylvite.torch._private import transforms_are_active

HALVES = (torch.float16, torch.bfloat16)


def _is_on(tensor: Tensor) -> bool:
    device = tensor.device.type
    return bool(torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device))


def _cached_copy(weight: Tensor) -> Tensor | None:
    """Autocast casts a weight once in a region, but lends the copy only to PyTorch's operators.

    So the weight is multiplied by an empty tensor, and the copy is caught as autograd saves it.
    """
    saved: list[Tensor] = []
    empty = weight.new_empty((0, *[1] * weight.dim()), requires_grad=True)
    # A caller may have forbidden hooks.
    with suppress(RuntimeError), torch.enable_grad(), saved_tensors_hooks(saved.append, id):
        torch.linalg.vecdot(weight, empty)
    copies = [each for each in saved if each.shape == weight.shape]
    saved.clear()  # The graph holds the hook, so this list would be in a cycle with it.
    return copies[0] if copies else None


def to_lower_precision(device: str, operand: Tensor) -> Tensor:
    if not operand.is_floating_point() or operand.dtype == torch.float64:
        return operand
    is_weight = operand.requires_grad and operand.is_leaf and operand.dtype == torch.float32
    is_real = type(operand) in (Tensor, torch.nn.Parameter)
    if is_weight and is_real and not (transforms_are_active() or torch.compiler.is_compiling()):
        operand = operand if (copy := _cached_copy(operand)) is None else copy
    return operand.to(torch.get_autocast_dtype(device))


def sample_weights_for(table: Tensor, weights: Tensor | None) -> Tensor | None:
    """Under autocast a layer gives 16-bit weights, whatever the table's type."""
    if (
        not isinstance(weights, Tensor)
        or weights.dtype not in HALVES
        or weights.dtype == table.dtype
    ):
        return weights
    return weights.float() if _is_on(weights) else weights


def widened(*tensors: Any) -> tuple[Any, ...]:
    return tuple(
        each.float() if each is not None and each.dtype in HALVES else each for each in tensors
    )


def alike_under_autocast(*tensors: Any) -> tuple[Any, ...]:
    """Autocast narrows only some of a layer's values. If they are mixed, all are widened."""
    given = [each for each in tensors if each is not None]
    if len({each.dtype for each in given}) == 1 or not _is_on(given[0]):
        return tensors
    return widened(*tensors)
