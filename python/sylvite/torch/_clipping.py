"""Clipping by norm, for gradients that may be sparse."""

from collections.abc import Iterable

import torch
from torch import Tensor

from sylvite.torch._sparse import summed_rows


def norm_of(gradients: list[Tensor], norm_type: float, error_if_nonfinite: bool = False) -> Tensor:
    values = [summed_rows(each)[1] if each.is_sparse else each for each in gradients]
    filled = [each for each in values if each.numel() > 0]
    return torch.nn.utils.get_total_norm(filled, norm_type, error_if_nonfinite)


def scale_down(gradients: list[Tensor], norm: Tensor, max_norm: float) -> None:
    factor = (max_norm / (norm + 1e-6)).clamp(max=1)
    for gradient in gradients:
        gradient.mul_(factor.to(gradient.device))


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
    total = norm_of(gradients, norm_type, error_if_nonfinite)
    scale_down(gradients, total, max_norm)
    return total
