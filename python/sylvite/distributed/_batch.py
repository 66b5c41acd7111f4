"""Each rank's batch, checked and then shared with all the others."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

import sylvite
from sylvite._bags import BagOptions
from sylvite._context import torch_runner


@dataclass(frozen=True)
class Shares:
    """How many rows of some tensor belong to each rank."""

    group: Any
    counts: list[int]

    def to_all(self, own: Tensor) -> Tensor:
        """Every rank's rows, in order of rank."""
        ranks = len(self.counts)
        whole = own.new_empty(sum(self.counts), *own.shape[1:])
        sent = torch.cat([own] * ranks)
        dist.all_to_all_single(whole, sent, self.counts, [len(own)] * ranks, self.group)
        return whole

    def to_owners(self, whole: Tensor) -> Tensor:
        """This rank's rows of every rank's `whole`, stacked."""
        ranks, own = len(self.counts), self.counts[dist.get_rank(self.group)]
        parts = whole.new_empty(ranks * own, *whole.shape[1:])
        dist.all_to_all_single(parts, whole, [own] * ranks, self.counts, self.group)
        return parts.view(ranks, own, *whole.shape[1:])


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


def _bag_of_each_entry(
    weight: Tensor, rows: int, input: Tensor, offsets: Tensor | None, options: BagOptions
) -> tuple[Tensor, int]:
    """And the number of bags. A lookup in a table of no columns makes all the library's checks."""
    owners = torch.empty_like(input, dtype=torch.int64, memory_format=torch.contiguous_format)
    checked: BagOptions = {**options, "offset2bag": owners}
    bags = len(sylvite.embedding_bag(weight.new_empty(rows, 0), input, offsets, **checked))
    if weight.is_cuda:
        torch_runner().synchronize(weight.device.index)
    return owners[owners >= 0], bags


def share_batch(
    group: Any,
    weight: Tensor,
    rows: int,
    input: Tensor,
    offsets: Tensor | None,
    options: BagOptions,
    weights_need_gradient: bool,
) -> Batch:
    """If any rank's arguments are wrong, all ranks raise, so that none is left waiting."""
    sample_weights: Any = options.get("per_sample_weights")
    error, own_bags, bag_count = None, weight.new_empty(0), 0
    try:
        own_bags, bag_count = _bag_of_each_entry(weight, rows, input, offsets, options)
    except Exception as caught:  # Whatever it is, the others wait for this rank's header.
        error = caught
    count = len(own_bags)
    header = error is not None, count, bag_count, sample_weights is not None, weights_need_gradient
    headers = Shares(group, [1] * dist.get_world_size(group)).to_all(
        torch.tensor([header], dtype=torch.int64, device=weight.device)
    )
    failed, counts, bag_counts, weighted, need_gradient = headers.T.tolist()
    if error is not None:
        raise error
    if any(failed):
        raise RuntimeError(f"embedding_bag: the arguments on rank {failed.index(1)} are wrong")

    entries, bags = Shares(group, counts), Shares(group, bag_counts)
    own_indices = input.flatten()[:count].int()
    lengths = bags.to_all(own_bags.bincount(minlength=bag_count).int())
    all_weights = None
    if any(weighted):
        own = weight.new_ones(count) if sample_weights is None else sample_weights.flatten()[:count]
        all_weights = entries.to_all(own.to(torch.promote_types(weight.dtype, torch.float32)))
    return Batch(
        entries,
        bags,
        entries.to_all(own_indices),
        lengths.cumsum(0) - lengths,
        all_weights,
        any(need_gradient),
        own_indices,
        own_bags,
    )
