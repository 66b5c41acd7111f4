"""Under vmap, the samples' bags are laid end to end, so that one call takes them all."""

from typing import Any

import torch
from torch import Tensor

from sylvite.torch._operator import batch_first


def can_fold(entries: Any, dims: Any, include_last_offset: bool) -> bool:
    """`entries` are indices, offsets and weights. Offsets that differ by sample would lose their
    checks, and entries past a last offset would join the next sample's first bag."""
    (indices, offsets, weights), (of_indices, of_offsets, of_weights) = entries, dims
    rank = indices.dim() - (of_indices is not None)
    if weights is not None and weights.dim() - (of_weights is not None) != rank:
        return False
    if offsets is None:
        return bool(rank == 2)
    return rank == 1 and offsets.dim() == 1 and of_offsets is None and not include_last_offset


def steps_of(size: Any, samples: Tensor) -> Tensor:
    """0, size, 2 * size and so on, shaped to be added to each of `samples`."""
    numbers = torch.arange(len(samples), device=samples.device)
    return size * numbers.view(-1, *[1] * (samples.dim() - 1))


def fold(entries: Any, dims: Any, count: int, rows_apart: Any = 0) -> tuple[Any, Any, Any]:
    """With `rows_apart`, each sample names rows in a table of its own, after the last one's."""
    (indices, offsets, weights), (of_indices, _, of_weights) = entries, dims
    indices = batch_first(indices, of_indices, count)
    if offsets is not None:
        offsets = (offsets + steps_of(indices.shape[1], indices)).flatten()
    if weights is not None:
        weights = batch_first(weights, of_weights, count).flatten(0, 1)
    if rows_apart:
        indices = indices + steps_of(rows_apart, indices)
    return indices.flatten(0, 1), offsets, weights
