"""One of `ShardedEmbeddingBagTables`' tables: split by rows, or whole on one rank."""

from typing import Any, cast

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed.tensor import DTensor

from sylvite._bags import Mode
from sylvite._errors import InvalidArgumentError
from sylvite.distributed._module import ShardedEmbeddingBag


def choose_owners(tables: list[nn.EmbeddingBag], ranks: int) -> list[int | None]:
    """Splits a table that is over half a rank's share. The others go where there is most room."""
    sizes = [each.num_embeddings * each.embedding_dim for each in tables]
    owners: list[int | None] = [None] * len(tables)
    loads = [0] * ranks
    for i in sorted(range(len(tables)), key=lambda i: -sizes[i]):
        if 2 * ranks * sizes[i] <= sum(sizes) or tables[i].mode == "max":
            owners[i] = emptiest = loads.index(min(loads))
            loads[emptiest] += sizes[i]
    return owners


class PlacedTable(ShardedEmbeddingBag):
    """A whole table has no rows on the other ranks, and is left out of their state dicts."""

    def __init__(self, table: nn.EmbeddingBag, owner: int | None, device: Any, group: Any) -> None:
        object.__setattr__(self, "_owner", owner)  # The base class asks for its rows at once.
        has_values = not table.weight.is_meta
        super().__init__(
            table.num_embeddings,
            table.embedding_dim,
            max_norm=table.max_norm,
            norm_type=table.norm_type,
            scale_grad_by_freq=table.scale_grad_by_freq,
            mode=cast(Mode, table.mode),
            sparse=table.sparse,
            include_last_offset=table.include_last_offset,
            padding_idx=table.padding_idx,
            device=device or (table.weight.device if has_values else None),
            dtype=table.weight.dtype,
            process_group=group,
        )
        self.weight.requires_grad_(table.weight.requires_grad)
        if has_values:
            with torch.no_grad():
                self.weight.copy_(table.weight[self.first_row :][: len(self.weight)])

    def forward(self, *_batch: Tensor | None) -> Tensor:
        raise TypeError("call the ShardedEmbeddingBagTables that holds this table")

    def hosts(self) -> range:
        if self._owner is None:
            return range(dist.get_world_size(self.process_group))
        return range(self._owner, self._owner + 1)

    def as_dtensor(self, rows: Tensor) -> DTensor:
        if self._owner is not None:
            raise InvalidArgumentError(f"the table is not split: it is whole on rank {self._owner}")
        return super().as_dtensor(rows)

    def _own_rows(self) -> range:
        if self._owner is None:
            return super()._own_rows()
        return range(0 if self._is_elsewhere() else self.num_embeddings)

    def _after_save(self, state: dict[str, Any], prefix: str) -> None:
        if self._owner is None or self._is_misplaced():
            super()._after_save(state, prefix)
        elif self._is_elsewhere():
            del state[prefix + "weight"]

    def _before_load(self, state: dict[str, Any], prefix: str) -> None:
        if self._owner is None:
            super()._before_load(state, prefix)
        elif self._is_elsewhere():
            state[prefix + "weight"] = self.weight.detach()
