"""Each rank's batch, checked and then shared with all the others."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

import sylvite
from sylvite._bags import BagOptions
from sylvite._context import torch_runner
from sylvite._errors import UnsupportedError
from sylvite.distributed._exchange import Shares
from sylvite.torch._autocast import sample_weights_for
from sylvite.torch._fallback import refuse_freed


class BatchSummary(NamedTuple):
    """What the other ranks need to know before they can receive a batch."""

    entries: int
    bags: int
    is_weighted: bool
    weights_need_gradient: bool


@dataclass(frozen=True)
class OwnBatch:
    """This rank's bags, as checked copies without the entries that no bag has."""

    indices: Tensor
    owners: Tensor  # The bag of each.
    per_sample_weights: Tensor | None
    summary: BatchSummary


@dataclass(frozen=True)
class Batch:
    """All ranks' bags as one lookup, and this rank's entries."""

    entries: Shares
    bags: Shares
    indices: Tensor
    offsets: Tensor
    per_sample_weights: Tensor | None
    weights_need_gradient: bool  # On any rank.
    own_indices: Tensor
    own_bags: Tensor  # Of each of those.


def _copy(name: str, tensor: object) -> Tensor:
    """What is checked is then what is sent. It also waits for a functional collective's result."""
    if not isinstance(tensor, Tensor):
        raise UnsupportedError(f"{name} is a {type(tensor).__name__}: pass torch.as_tensor({name})")
    refuse_freed("embedding_bag", **{name: tensor})
    return tensor.detach().clone()


def check_batch(
    weight: Tensor, rows: int, input: Tensor, offsets: Tensor | None, options: BagOptions
) -> OwnBatch:
    """Raises whatever is wrong with this rank's arguments, and exchanges nothing."""
    refuse_freed("embedding_bag", weight=weight)
    given: Any = options.get("per_sample_weights")
    learns = (
        given is not None and torch.is_grad_enabled() and getattr(given, "requires_grad", False)
    )
    weights = (
        None if given is None else sample_weights_for(weight, _copy("per_sample_weights", given))
    )
    indices = _copy("input", input)
    offsets = _copy("offsets", offsets) if isinstance(offsets, Tensor) else offsets

    # A lookup in a table of no columns makes all the library's checks.
    owners = torch.empty(indices.shape, dtype=torch.int64, device=indices.device)
    checked: BagOptions = {**options, "per_sample_weights": weights, "offset2bag": owners}
    bags = len(sylvite.embedding_bag(weight.new_empty(rows, 0), indices, offsets, **checked))
    if weight.is_cuda:
        torch_runner().synchronize(weight.device.index)
    owners = owners[owners >= 0]
    count = len(owners)
    return OwnBatch(
        indices.flatten()[:count].int(),
        owners,
        None if weights is None else weights.flatten()[:count],
        BatchSummary(count, bags, weights is not None, learns),
    )


def share_batch(group: Any, weight: Tensor, own: OwnBatch, of_ranks: list[BatchSummary]) -> Batch:
    entries = Shares(group, [each.entries for each in of_ranks])
    bags = Shares(group, [each.bags for each in of_ranks])
    lengths = bags.to_all(own.owners.bincount(minlength=own.summary.bags).int())
    all_weights = None
    if any(each.is_weighted for each in of_ranks):
        weights = own.per_sample_weights
        weights = weight.new_ones(len(own.indices)) if weights is None else weights
        all_weights = entries.to_all(weights.to(torch.promote_types(weight.dtype, torch.float32)))
    return Batch(
        entries,
        bags,
        entries.to_all(own.indices),
        lengths.cumsum(0) - lengths,
        all_weights,
        any(each.weights_need_gradient for each in of_ranks),
        own.indices,
        own.owners,
    )
