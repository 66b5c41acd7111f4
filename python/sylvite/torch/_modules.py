"""Embedding layers."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from sylvite import _core
from sylvite._arguments import integer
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


def _split(
    values: Tensor, offsets: Tensor, weights: Any, features: int
) -> tuple[list[Any], list[Any], list[Any] | None]:
    """Takes apart a batch in which all of one feature's bags come before the next one's."""
    bags, spare = divmod(len(offsets) - 1, features)
    if bags < 0 or spare:
        raise ValueError(
            f"offsets has {len(offsets)} entries, but for {features} features it must have a "
            "multiple of that, and one more for the end"
        )
    starts = offsets[::bags] if bags else offsets.expand(features + 1)
    bounds = starts.tolist()
    if bounds[0] != 0 or bounds != sorted(bounds) or bounds[-1] > len(values):
        raise ValueError(
            f"the features start at {bounds[:-1]} and end at {bounds[-1]}, but offsets must start "
            f"at 0, never decrease, and stay within the {len(values)} values"
        )
    if weights is not None and (not isinstance(weights, Tensor) or weights.shape != values.shape):
        raise ValueError("with concatenated values, per_sample_weights must have their shape")
    sizes = [end - start for start, end in pairwise([*bounds, len(values)])]
    own = offsets.unfold(0, bags + 1, bags) if bags else offsets.expand(features, 1)
    return (
        list(values.split(sizes)[:-1]),
        list((own - starts[:-1, None]).unbind()),
        None if weights is None else list(weights.split(sizes)[:-1]),
    )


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
        for i, table in enumerate(self):
            if not isinstance(table, nn.EmbeddingBag):
                raise TypeError(f"tables[{i}] is a {type(table).__name__}, not an EmbeddingBag")
        if feature_tables is not None:
            self.feature_tables = tuple(integer("feature_tables", each) for each in feature_tables)
            if absent := [each for each in self.feature_tables if not 0 <= each < len(self)]:
                raise ValueError(
                    f"feature_tables has {absent[0]}, but there are {len(self)} tables"
                )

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
        tables: list[Any] = list(self)
        if self.feature_tables is not None:
            tables = [tables[each] for each in self.feature_tables]
        if not tables:
            raise ValueError("there are no tables to look up")
        if isinstance(inputs, Tensor) and inputs.dim() == 1:
            if not (isinstance(offsets, Tensor) and offsets.dim() == 1):
                raise ValueError("inputs is 1-D, and so concatenated, but offsets is not")
            inputs, ended, per_sample_weights = _split(
                inputs, offsets, per_sample_weights, len(tables)
            )
            pairs = zip(tables, ended, strict=True)
            offsets = [own if table.include_last_offset else own[:-1] for table, own in pairs]
        given = {"inputs": inputs, "offsets": offsets, "per_sample_weights": per_sample_weights}
        for name, entries in given.items():
            if entries is not None and len(entries) != len(tables):
                kind = "tables" if self.feature_tables is None else "features"
                raise ValueError(f"{name} has {len(entries)} entries, for {len(tables)} {kind}")
        columns = [[None] * len(tables) if each is None else each for each in given.values()]
        rows = list(zip(tables, *columns, strict=True))
        if not any(map(_needs_its_hooks, self)):
            return embedding_bag_tables([_arguments(*row) for row in rows])
        results = [
            table(*batch) if _needs_its_hooks(table) else embedding_bag(*_arguments(table, *batch))
            for table, *batch in rows
        ]
        return torch.cat(results, 1)
