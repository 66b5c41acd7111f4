"""Embedding layers."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from sylvite import _core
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

    The result is theirs side by side. Their own `forward`s and hooks do not run, but for a table
    whose hooks provide its weight, as under `fully_shard`.
    """

    def __init__(self, tables: Iterable[nn.EmbeddingBag] | None = None) -> None:
        super().__init__(tables)
        for i, table in enumerate(self):
            if not isinstance(table, nn.EmbeddingBag):
                raise TypeError(f"tables[{i}] is a {type(table).__name__}, not an EmbeddingBag")

    def forward(
        self,
        inputs: Sequence[Tensor],
        offsets: Sequence[Tensor | None] | None = None,
        per_sample_weights: Sequence[Tensor | None] | None = None,
    ) -> Tensor:
        """Each argument has one entry for each table."""
        if len(self) == 0:
            raise ValueError("there are no tables to look up")
        given = {"inputs": inputs, "offsets": offsets, "per_sample_weights": per_sample_weights}
        for name, entries in given.items():
            if entries is not None and len(entries) != len(self):
                raise ValueError(f"{name} has {len(entries)} entries, for {len(self)} tables")
        columns = [[None] * len(self) if each is None else each for each in given.values()]
        rows = list(zip(self, *columns, strict=True))
        if not any(map(_needs_its_hooks, self)):
            return embedding_bag_tables([_arguments(*row) for row in rows])
        results = [
            table(*batch) if _needs_its_hooks(table) else embedding_bag(*_arguments(table, *batch))
            for table, *batch in rows
        ]
        return torch.cat(results, 1)
