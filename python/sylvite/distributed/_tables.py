"""The layer of many tables, which share their exchanges."""

from collections.abc import Iterable, Sequence
from functools import reduce
from hashlib import sha256
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn

from sylvite._errors import InvalidArgumentError
from sylvite.distributed._agreement import REMEDY
from sylvite.distributed._exchange import exchange, messages_from_each_rank
from sylvite.distributed._placed_table import PlacedTable, choose_owners
from sylvite.distributed._routing import Bags, Feature, deliver, sort_out
from sylvite.torch._features import checked_feature_tables, rows_of_features
from sylvite.torch._functions import embedding_bag_tables
from sylvite.torch._private import hide_from_dynamo


def _lookup(table: PlacedTable, bags: Bags, is_weighted: bool) -> tuple[Any, ...]:
    """As `embedding_bag`'s arguments. A mean is a sum here, which the sender divides."""
    offsets = bags.lengths.cumsum(0) - bags.lengths
    wide = torch.promote_types(table.weight.dtype, torch.float32)
    weights = bags.weights.to(wide) if is_weighted and bags.weights is not None else None
    mode = "max" if table.mode == "max" else "sum"
    options = table.max_norm, table.norm_type, table.scale_grad_by_freq, mode, table.sparse
    return bags.indices, table.weight, offsets, *options, weights, False, None


class ShardedEmbeddingBagTables(nn.Module):
    """`sylvite.torch.EmbeddingBagTables` over a process group.

    `owners` has, for each table, the rank that holds it whole, or None to split it by rows. A rank
    takes its rows from `tables`, or for one on the meta device draws them at random. It passes its
    own batch, and all ranks must call `forward` together, and `backward` too.
    """

    def __init__(
        self,
        tables: Iterable[nn.EmbeddingBag],
        *,
        owners: Sequence[int | None] | None = None,
        feature_tables: Iterable[int] | None = None,
        device: torch.device | str | None = None,
        process_group: dist.ProcessGroup | None = None,
    ) -> None:
        super().__init__()
        given, ranks = list(tables), dist.get_world_size(process_group)
        self.feature_tables = checked_feature_tables(given, feature_tables)
        self.owners = tuple(choose_owners(given, ranks) if owners is None else owners)
        if not given or len(self.owners) != len(given):
            raise InvalidArgumentError(
                f"there are {len(given)} tables and {len(self.owners)} owners, but there must be "
                "as many of each, and at least one"
            )
        for i, (table, owner) in enumerate(zip(given, self.owners, strict=True)):
            if owner not in (None, *range(ranks)):
                raise InvalidArgumentError(f"owners[{i}] is {owner}, but there are {ranks} ranks")
            if owner is None and table.mode == "max":
                raise InvalidArgumentError(
                    f"tables[{i}] takes the max, so it must be whole: give it an owner, or use "
                    "ShardedEmbeddingBag"
                )
            # The keys of a state dict are then those of EmbeddingBagTables.
            self.add_module(str(i), PlacedTable(table, owner, device, process_group))

    def __len__(self) -> int:
        return len(self.owners)

    def __getitem__(self, i: int) -> Any:
        return list(self.children())[i]

    @hide_from_dynamo
    def forward(
        self,
        inputs: Sequence[Tensor] | Tensor,
        offsets: Sequence[Tensor | None] | Tensor | None = None,
        per_sample_weights: Sequence[Tensor | None] | Tensor | None = None,
    ) -> Tensor:
        tables: list[Any] = list(self.children())
        first, group = tables[0], tables[0].process_group
        features, bags, weighted, weights_learn = self._agree(inputs, offsets, per_sample_weights)
        dtype = reduce(torch.promote_types, (each.table.weight.dtype for each in features))
        wide = torch.promote_types(dtype, torch.float32)

        # Empty tensors that need a gradient bring a rank with no rows of its own into the backward.
        def anchor(learns: bool) -> Tensor:
            return first.weight.new_empty(0, dtype=wide).requires_grad_(learns)

        divisor = first._gradient_divisor
        for_weights = anchor(weights_learn) if weighted else None
        delivered, all_weights = deliver(features, bags, for_weights, divisor, group)
        hosted = [
            [i for i, each in enumerate(features) if host in each.for_hosts]
            for host in range(len(bags))
        ]
        lookups = [
            _lookup(features[i].table, each, bool(weighted >> i & 1))
            for i, each in zip(hosted[dist.get_rank(group)], delivered, strict=True)
        ]
        pooled = embedding_bag_tables(lookups) if lookups else anchor(False).view(sum(bags), 0)
        parts = [each.flatten() for each in pooled.to(wide).split(bags)]
        tables_learn = any(each.table.weight.requires_grad for each in features)
        anchors = [anchor(tables_learn), *([] if all_weights is None else [all_weights[:0]])]
        parts[0] = torch.cat([parts[0], *anchors])

        count = bags[dist.get_rank(group)]
        widths = [[features[i].table.embedding_dim for i in own] for own in hosted]
        received = exchange(parts, [count * sum(own) for own in widths], group, 1 / divisor)
        sums: list[Any] = [None] * len(features)
        for block, own, sizes in zip(received, hosted, widths, strict=True):
            columns = block.view(count, sum(sizes)).split(sizes, 1) if own else ()
            for i, part in zip(own, columns, strict=True):
                sums[i] = part if sums[i] is None else sums[i] + part
        results = [
            total / each.sizes.clamp(min=1)[:, None] if each.table.mode == "mean" else total
            for total, each in zip(sums, features, strict=True)
        ]
        return torch.cat(results, 1).to(first._compute_dtype or dtype)

    def _agree(self, *batch: Any) -> tuple[list[Feature], list[int], int, bool]:
        """This rank's features, and each rank's number of bags. Then a bit for each feature that
        any rank has weights for, and whether any of those learn.

        If anything is wrong on any rank, all of them raise, and all can go on afterwards.
        """
        tables: list[Any] = list(self.children())
        features, error = [], None
        try:
            if any(each._was_given_foreign_rows or each._is_misplaced() for each in tables):
                raise RuntimeError(f"this rank was given another rank's rows to load. {REMEDY}")
            rows = rows_of_features(tables, self.feature_tables, *batch)
            features = [sort_out(*row) for row in rows]
            if len(counts := {len(each.sizes) for each in features}) > 1:
                raise InvalidArgumentError(
                    f"the features have {sorted(counts)} bags, not one number"
                )
        except Exception as caught:  # Whatever it is, the others wait for this rank's report.
            error = caught
        layout = repr((self.owners, self.feature_tables, [each._settings() for each in tables]))
        weighted = sum(each.is_weighted << i for i, each in enumerate(features))
        own = error is None and (
            sha256(layout.encode()).hexdigest(),
            len(features[0].sizes),
            f"{weighted:x}",
            any(each.weights_learn for each in features),
        )
        reports = messages_from_each_rank(tables[0].process_group, own, tables[0].weight.device)
        if False in reports:
            wrong = f"ShardedEmbeddingBagTables: the call on rank {reports.index(False)} is wrong"
            raise error or RuntimeError(wrong)
        layouts, bags, of_ranks, learn = zip(*reports, strict=True)
        if unlike := [rank for rank, each in enumerate(layouts) if each != layouts[0]]:
            raise InvalidArgumentError(
                f"ShardedEmbeddingBagTables: rank {unlike[0]} has other tables, owners or features "
                "than rank 0, or differs in which need a gradient"
            )
        weighted = reduce(int.__or__, (int(each, 16) for each in of_ranks))
        return features, list(bags), weighted, any(learn)
