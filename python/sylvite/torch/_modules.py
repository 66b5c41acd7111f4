"""Embedding layers."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from sylvite import _core
from sylvite.torch._features import checked_feature_tables, rows_of_features
from sylvite.torch._functions import embedding_bag, embedding_bag_tables


def _arguments(
    table: nn.EmbeddingBag, input: Tensor, offsets: Tensor | None, weights: Tensor | None
) -> tuple[Any, ...]:
    return (
        input,
        table.weight,
        offsets,
        table.max_norm,
        table.norm_type,
        table.scale_grad_by_freq,
        table.mode,
        table.sparse,
        weights,
        table.include_last_offset,
        table.padding_idx,
    )


def _needs_its_hooks(table: nn.EmbeddingBag) -> bool:
    """`fully_shard` gathers a weight in a hook. Pruning and `weight_norm` compute it in one."""
    is_subclass = type(table) not in (EmbeddingBag, nn.EmbeddingBag)  # Quicker than `hasattr`.
    return (is_subclass and hasattr(table, "unshard")) or "weight" in table.__dict__


def prefer_huge_pages(weight: Tensor) -> None:
    """For a table that is about to be filled. One with no memory of its own is left alone."""
    is_plain = type(weight) in (Tensor, nn.Parameter) and weight.is_cpu and weight.is_contiguous()
    if is_plain and (memory := _core.borrow(weight.detach(), False)):
        _core.prefer_huge_pages(memory)


class EmbeddingBag(nn.EmbeddingBag):
    """`torch.nn.EmbeddingBag`, with the same arguments, state dict and `from_pretrained`."""

    def reset_parameters(self) -> None:
        prefer_huge_pages(self.weight)
        super().reset_parameters()

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        return embedding_bag(*_arguments(self, input, offsets, per_sample_weights))


class EmbeddingBagTables(nn.ModuleList):
    """A list of `torch.nn.EmbeddingBag`s that are looked up in one call.

    Each feature is looked up in the table that `feature_tables` gives the position of. By default
    each table has one. The result is the features' side by side. The tables' own `forward`s and
    hooks do not run, but for a table whose hooks provide its weight, as under `fully_shard`.
    """

    feature_tables: tuple[int, ...] | None = None  # Also for a module that was pickled without it.

    def __init__(
        self,
        tables: Iterable[nn.EmbeddingBag] | None = None,
        *,
        feature_tables: Iterable[int] | None = None,
    ) -> None:
        super().__init__(tables)
        self.feature_tables = checked_feature_tables(list(self), feature_tables)

    def forward(
        self,
        inputs: Sequence[Tensor] | Tensor,
        offsets: Sequence[Tensor | None] | Tensor | None = None,
        per_sample_weights: Sequence[Tensor | None] | Tensor | None = None,
    ) -> Tensor:
        """Each argument has one entry for each feature.

        Or each is one 1-D tensor, as TorchRec and FBGEMM have them: the features follow each other,
        and `offsets` has the start of every bag and then the end of the last.
        """
        rows = rows_of_features(
            list(self), self.feature_tables, inputs, offsets, per_sample_weights
        )
        if not any(map(_needs_its_hooks, self)):
            return embedding_bag_tables([_arguments(*row) for row in rows])
        results = [
            table(*batch) if _needs_its_hooks(table) else embedding_bag(*_arguments(table, *batch))
            for table, *batch in rows
        ]
        return torch.cat(results, 1)
