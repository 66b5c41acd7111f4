"""Clips by the norm of the whole model's gradient, of which each rank holds a different part."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.distributed.tensor import DTensor, Replicate, Shard

from sylvite._errors import InvalidArgumentError
from sylvite.distributed._exchange import from_each_rank
from sylvite.distributed._module import tables_by_weight
from sylvite.torch._clipping import norm_of, scale_down


def _norm(gradients: list[Tensor], norm_type: float, device: torch.device) -> Tensor:
    return norm_of(gradients, norm_type).to(device, torch.float64)[None]


def _norms_of_parts(gradients: list[DTensor], norm_type: float) -> list[Tensor]:
    """Of each rank's part of what `fully_shard` has split. PyTorch's fails if a part is empty."""
    alike: dict[Any, list[Tensor]] = {}
    for each in gradients:
        summed = [Replicate() if place.is_partial() else place for place in each.placements]
        split = tuple(place if place.is_replicate() else Shard(0) for place in summed)
        part = each.redistribute(placements=summed).to_local()
        alike.setdefault((each.device_mesh, split), []).append(part)
    return [
        DTensor.from_local(_norm(parts, norm_type, parts[0].device), *layout).full_tensor()
        for layout, parts in alike.items()
    ]


@torch.no_grad()
def clip_grad_norm_(model: nn.Module, max_norm: float, norm_type: float = 2.0) -> Tensor:
    """`torch.nn.utils.clip_grad_norm_` on a whole model, with every rank's rows of its sharded
    tables in the norm. All ranks must call it together, and each gets the same norm."""
    if not isinstance(model, nn.Module):
        raise TypeError(f"model is a {type(model).__name__}: pass the module, not its parameters")
    if not (norm_type := float(norm_type)) > 0:
        raise InvalidArgumentError(f"norm_type is {norm_type}, but it must be above 0")
    parameters = list(model.parameters())
    if not parameters:
        return torch.tensor(0.0)
    device, sharded = parameters[0].device, tables_by_weight(model)

    others = [each.grad for each in parameters if each not in sharded and each.grad is not None]
    norms = _norms_of_parts([each for each in others if isinstance(each, DTensor)], norm_type)
    norms += [_norm([each for each in others if not isinstance(each, DTensor)], norm_type, device)]
    for table in sharded.values():
        own = [] if table.weight.grad is None else [table.weight.grad]
        norms += from_each_rank(table.process_group, _norm(own, norm_type, table.weight.device))
    total = torch.linalg.vector_norm(torch.cat([each.to(device) for each in norms]), norm_type)

    scale_down([each.grad for each in parameters if each.grad is not None], total, max_norm)
    return total.to(torch.promote_types(parameters[0].dtype, torch.float32))
