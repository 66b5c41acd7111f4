"""Each rank pools every rank's bags over its own rows, and a bag's owner combines the parts."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

import sylvite
from sylvite._bags import BagOptions
from sylvite.distributed._batch import Batch
from sylvite.torch._sparse import SparseTables, sparse_gradient


def _first_winners(batch: Batch, parts: Tensor, candidates: Tensor, rows: int) -> Tensor:
    """Of the ranks' winning rows, those that hold the largest value and come first in their bag."""
    last = len(batch.own_indices)
    keys, places = (batch.own_bags * rows + batch.own_indices).sort(stable=True)
    bags = torch.arange(parts.shape[1], device=parts.device)[:, None]
    place = pad(places, (0, 1), value=last)[torch.searchsorted(keys, bags * rows + candidates)]
    tied = (candidates >= 0) & ((parts == parts.amax(0)) | parts.isnan())
    return candidates.gather(0, place.masked_fill(~tied, last).argmin(0, keepdim=True))[0]


class ShardedLookup(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        weight: Tensor,
        own_weights: Tensor | None,
        batch: Batch,
        options: BagOptions,
        sparse: bool,
        training: bool,
        divisor: int,
    ) -> Tensor:
        is_max = options["mode"] == "max"
        shape = len(batch.offsets), weight.shape[1]
        winners = weight.new_empty(shape, dtype=torch.int64) if is_max and training else None
        options = {
            **options,
            "per_sample_weights": batch.per_sample_weights,
            "max_indices": winners,
        }
        # 16-bit parts travel as f32, so that the result is rounded once.
        wide = torch.promote_types(weight.dtype, torch.float32)
        part = sylvite.embedding_bag(
            weight, batch.indices, batch.offsets, out_dtype=wide, **options
        )
        parts = batch.bags.to_owners(part)
        if winners is not None:
            candidates = batch.bags.to_owners(winners.int())
            ctx.winners = _first_winners(batch, parts, candidates, options["total_rows"])

        ctx.batch, ctx.options = batch, {**options, "max_indices": None}
        ctx.divisor = divisor  # Of the table's gradient.
        ctx.sparse = SparseTables([weight]) if sparse else None
        ctx.weights_shape = None if own_weights is None else own_weights.shape
        # The table is kept only if it is read, since max_norm may change it before the backward.
        unread = weight.new_empty(()).expand_as(weight)
        ctx.save_for_backward(weight if batch.weights_need_gradient else unread)
        return (parts.amax(0) if is_max else parts.sum(0)).to(weight.dtype)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        batch, options, (weight,) = ctx.batch, dict(ctx.options), ctx.saved_tensors
        if options["mode"] == "max":
            options["max_indices"] = batch.bags.to_all(ctx.winners).long()
        of: list[Any] = ["sparse" if ctx.sparse else "weight"] if ctx.needs_input_grad[0] else []
        if batch.weights_need_gradient:
            of.append("per_sample_weights")
        # Dividing what comes in spares a pass over the table.
        grads = batch.bags.to_all(grad if ctx.divisor == 1 else grad / ctx.divisor)
        found = sylvite.embedding_bag_backward(
            grads, weight, batch.indices, batch.offsets, of=of, **options
        )

        of_table, of_weights = found.weight, None
        if "sparse" in of:
            of_table = sparse_gradient(found.sparse_rows, found.sparse_values, weight.shape)
            ctx.sparse.keep_coalesced()
        if batch.weights_need_gradient:
            used = batch.entries.to_owners(found.per_sample_weights).sum(0) * ctx.divisor
            if ctx.needs_input_grad[1]:
                of_weights = pad(used, (0, ctx.weights_shape.numel() - len(used)))
                of_weights = of_weights.view(ctx.weights_shape)
        return of_table, of_weights, None, None, None, None, None
