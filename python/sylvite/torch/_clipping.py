"""Clipping by norm, for gradients that may be sparse."""

from collections.abc import Iterable

import torch
from torch import Tensor

from sylvite.torch._sparse import summed_rows


@torch.no_grad()
def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Tensor:
    """`torch.nn.utils.clip_grad_norm_`, which itself refuses sparse gradients."""
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    gradients = [each.grad for each in listed if each.grad is not None]
    values = [summed_rows(each)[1] if each.is_sparse else each for each in gradients]
    filled = [each for each in values if each.numel() > 0]
    total = torch.nn.utils.get_total_norm(filled, norm_type, error_if_nonfinite)
    factor = (max_norm / (total + 1e-6)).clamp(max=1)
    for gradient in gradients:
        gradient.mul_(factor.to(gradient.device))
    return total
