"""Lookups in one table or many, their gradients and max_norm, as PyTorch operators."""

from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

import torch
from torch import Tensor

import sylvite
from sylvite._bags import BagOptions, Mode
from sylvite.torch import _stock
from sylvite.torch._eager import eager_bag, eager_table_gradients, eager_tables, is_unwatched
from sylvite.torch._fallback import SIZE_LIMIT
from sylvite.torch._folding import can_fold, fold, steps_of
from sylvite.torch._operator import (
    TAGS,
    Arguments,
    Gradients,
    Operator,
    batch_first,
    is_plain_backward,
    readable,
    shape_of,
)
from sylvite.torch._sparse import SparseTables, sparse_gradient

MODES: tuple[Mode, ...] = get_args(Mode)
MODE_NUMBERS: dict[str, int] = {mode: number for number, mode in enumerate(MODES)}


class Settings(NamedTuple):
    """One table's options. An operator takes all its tables' as one list of numbers.

    Exported programs hold that list, so a new option has to be a new argument of the operator.
    """

    mode: int
    include_last_offset: int
    has_padding_idx: int
    padding_idx: int
    scale_grad_by_freq: int
    sparse: int

    @property
    def is_max(self) -> bool:
        return MODES[self.mode] == "max"

    def options(self, per_sample_weights: object, max_indices: object = None) -> BagOptions:
        return {
            "mode": MODES[self.mode],
            "include_last_offset": bool(self.include_last_offset),
            "padding_idx": self.padding_idx if self.has_padding_idx else None,
            "scale_grad_by_freq": bool(self.scale_grad_by_freq),
            "per_sample_weights": per_sample_weights,
            "max_indices": max_indices,
        }


class Table(NamedTuple):
    weight: Tensor
    indices: Tensor
    offsets: Tensor | None
    per_sample_weights: Tensor | None
    settings: Settings

    def is_well_formed(self) -> bool:
        """Enough for `bags` and the width to be read."""
        counted = self.indices if self.offsets is None else self.offsets
        return bool(self.weight.dim() == 2 and counted.dim() > 0 and self.bags() >= 0)

    def bags(self) -> Any:
        if self.offsets is None:
            return self.indices.shape[0]
        return self.offsets.shape[0] - self.settings.include_last_offset

    def gradient_settings(self) -> Settings:
        """The compiler gives a small product to PyTorch, whose node refuses a sparse gradient."""
        node = self.weight.grad_fn if self.settings.sparse else None
        is_product = node is not None and node.name() == "MmBackward0"
        return self.settings._replace(sparse=0) if is_product else self.settings

    def in_pytorch(self) -> Tensor:
        """With the sample weights that only Sylvite takes: those for a mean, or of another type."""
        options = self.settings.options(None)
        mode, weights = options["mode"], self.per_sample_weights

        def pool(table: Tensor, mode: str, weights: Tensor | None) -> Tensor:
            return _stock.embedding_bag(
                self.indices,
                table,
                self.offsets,
                mode=mode,
                per_sample_weights=weights,
                include_last_offset=options["include_last_offset"],
                padding_idx=options["padding_idx"],
            )

        if weights is None or (mode == "sum" and weights.dtype == self.weight.dtype):
            return pool(self.weight, mode, weights)
        wide = torch.promote_types(self.weight.dtype, weights.dtype)
        sums = pool(self.weight.to(wide), "sum", weights.to(wide))
        if mode == "mean":
            ones = sums.new_ones(()).expand(self.weight.shape[0], 1)
            sums = sums / pool(ones, "sum", None).clamp(min=1)
        return sums.to(self.weight.dtype)

    def as_arguments(self) -> tuple[Any, ...]:
        """Those of `torch.nn.functional.embedding_bag`."""
        own = self.settings
        padding_idx = own.padding_idx if own.has_padding_idx else None
        return (
            self.indices, self.weight, self.offsets, None, 2, bool(own.scale_grad_by_freq),
            MODES[own.mode], False, self.per_sample_weights, bool(own.include_last_offset),
            padding_idx,
        )  # fmt: skip

    def shape_lookup(self) -> sylvite.BagLookup[Any]:
        options = self.settings.options(shape_of(self.per_sample_weights))
        return sylvite.BagLookup(*map(shape_of, self[:3]), **options)


def _tables(args: Arguments) -> list[Table]:
    numbers = iter(args[4])
    settings = map(Settings, *[numbers] * len(Settings._fields))
    return [Table(*each) for each in zip(*args[:4], settings, strict=True)]


def _infer(tables: list[Table]) -> sylvite.Shape:
    if len(tables) > 1:
        return sylvite.embedding_bag_tables_shape(table.shape_lookup() for table in tables)
    (table,) = tables
    options = table.settings.options(shape_of(table.per_sample_weights))
    return sylvite.embedding_bag_shape(*map(shape_of, table[:3]), **options)


def _winner_widths(tables: list[Table], kept: bool) -> list[Any]:
    return [each.weight.shape[1] if kept and each.settings.is_max else 0 for each in tables]


def table_gradients(grad: Tensor, entries: tuple[Any, ...], tables: list[Any]) -> list[Any] | None:
    """The short way, if it is open. Each table has its (rows, width, settings), and four `entries`:
    the indices, offsets, per_sample_weights and winners."""
    if (found := eager_table_gradients(grad, entries, tables)) is None:
        return None
    return [
        sparse_gradient(each[0], each[1], table[:2]) if isinstance(each, tuple) else each
        for each, table in zip(found, tables, strict=True)
    ]


class EmbeddingBag(Operator):
    """Gives the pooled rows side by side and, for a gradient under max, the winning rows."""

    name = "embedding_bag"
    schema = (
        "(Tensor[] weights, Tensor[] indices, Tensor?[] offsets, Tensor?[] per_sample_weights, "
        "int[] settings, bool keep_winners) -> (Tensor, Tensor)"
    )

    def compute(self, *args: Any) -> Any:
        tables = _tables(args)
        if not all(table.is_well_formed() for table in tables):
            _infer(tables)  # Raises the library's message.
        winners = self._empty_winners(tables, args[5])
        if winners.shape[1] == 0:
            plain = [table.as_arguments() for table in tables]
            pooled = eager_bag(plain[0]) if len(plain) == 1 else eager_tables(plain)
            if pooled is not None:
                return pooled, winners
        columns = winners.split(_winner_widths(tables, args[5]), 1)
        options = [
            table.settings.options(table.per_sample_weights, kept if kept.shape[1] else None)
            for table, kept in zip(tables, columns, strict=True)
        ]
        if len(tables) == 1:
            return sylvite.embedding_bag(*tables[0][:3], **options[0]), winners
        pairs = zip(tables, options, strict=True)
        lookups = [sylvite.BagLookup(*table[:3], **each) for table, each in pairs]
        return sylvite.embedding_bag_tables(lookups), winners

    def _empty_winners(self, tables: list[Table], kept: bool) -> Tensor:
        shape = tables[0].bags(), sum(_winner_widths(tables, kept))
        return tables[0].weight.new_empty(shape, dtype=torch.int64)

    def fake(self, *args: Any) -> Any:
        tables = _tables(args)
        dtype = getattr(torch, _infer(tables).dtype)
        shape = tables[0].bags(), sum(table.weight.shape[1] for table in tables)
        return tables[0].weight.new_empty(shape, dtype=dtype), self._empty_winners(tables, args[5])

    def in_pytorch(self, *args: Any) -> Any:
        tables = _tables(args)
        pooled = [table.in_pytorch() for table in tables]
        joined = pooled[0] if len(pooled) == 1 else torch.cat(pooled, 1)
        return joined, self._empty_winners(tables, False)

    def inputs(self, args: Arguments) -> Sequence[Tensor]:
        return [*args[0], *(each for each in args[3] if each is not None)]

    def batched(self, info: Any, dims: Arguments, *args: Any) -> tuple[Any, Any]:
        count, tables = info.batch_size, _tables(args)
        lookups = list(zip(tables, zip(*dims[1:4], strict=True), strict=True))
        if any(each is not None for each in dims[0]) or not all(
            can_fold(table[1:4], own, bool(table.settings.include_last_offset))
            and not table.settings.scale_grad_by_freq
            for table, own in lookups
        ):
            return super().batched(info, dims, *args)
        folded = zip(*(fold(table[1:4], own, count) for table, own in lookups), strict=True)
        results = self.op(args[0], *map(list, folded), *args[4:])
        return tuple(each.unflatten(0, (count, len(each) // count)) for each in results), 0

    def differentiated(self, args: Arguments, tangents: Gradients | None) -> Any:
        return super().differentiated((*args[:5], True), tangents)

    def save(self, ctx: Any, args: Arguments, output: Any) -> None:
        tables = _tables(args)
        ctx.tables = [
            (*each.weight.shape, each.weight.dtype, each.gradient_settings()) for each in tables
        ]
        ctx.sparse_tables = SparseTables(each.weight for each in tables if each.settings.sparse)
        ctx.winner_widths = _winner_widths(tables, True)
        ctx.mark_non_differentiable(output[1])
        # A table is kept only if it is read, since max_norm may change it before the backward pass.
        read = [
            table.weight if weights is not None and weights.requires_grad else None
            for table, weights in zip(tables, args[3], strict=True)
        ]
        ctx.save_for_backward(output[1], *read, *args[1], *args[2], *args[3])

    def gradients(self, ctx: Any, grad: Tensor) -> Gradients:
        winners, *saved = ctx.saved_tensors
        count = len(ctx.tables)
        ctx.sparse_tables.keep_coalesced()
        all_winners = winners.split(ctx.winner_widths, 1)
        if is_plain_backward() and is_unwatched((grad, *saved)):
            return self._in_one_call(ctx, grad, saved, all_winners)
        grads = grad.split([width for _, width, _, _ in ctx.tables], 1)
        of_tables: list[Tensor | None] = []
        of_samples: list[Tensor | None] = []
        for i, (rows, _, dtype, settings) in enumerate(ctx.tables):
            weight, *entries = saved[i::count]
            lookup = *entries, all_winners[i] if settings.is_max else None, rows, dtype, settings
            of_tables.append(bag_backward_op(grads[i], None, *lookup) if ctx.wanted[i] else None)
            if entries[2] is not None:
                of_samples.append(
                    None if weight is None else bag_backward_op(grads[i], weight, *lookup)
                )
        return of_tables + of_samples

    def _in_one_call(
        self, ctx: Any, grad: Tensor, saved: list[Any], winners: Sequence[Tensor]
    ) -> Gradients:
        count = len(ctx.tables)
        lookups: list[sylvite.BagLookup[Any]] = []
        wanted: list[Any] = []
        for i, (rows, width, dtype, settings) in enumerate(ctx.tables):
            weight, indices, offsets, sample_weights = saved[i::count]
            of = ["sparse" if settings.sparse else "weight"] * ctx.wanted[i]
            wanted.append(of if weight is None else [*of, "per_sample_weights"])
            if weight is None:
                weight = grad.new_empty((), dtype=dtype).expand(rows, width)
            options = settings.options(sample_weights, winners[i] if settings.is_max else None)
            lookups.append(sylvite.BagLookup(weight, indices, offsets, **options))
        found = sylvite.embedding_bag_tables_backward(grad, lookups, of=wanted)
        of_tables = [
            each.weight
            if each.sparse_rows is None or each.sparse_values is None
            else sparse_gradient(each.sparse_rows, each.sparse_values, table[:2])
            for each, table in zip(found, ctx.tables, strict=True)
        ]
        weighted = zip(found, saved[3 * count :], strict=True)
        return of_tables + [
            each.per_sample_weights for each, given in weighted if given is not None
        ]


class EmbeddingBagGradient(Operator):
    """Given `weight`, the gradient of per_sample_weights. Otherwise the table's."""

    name = "embedding_bag_backward"
    schema = (
        "(Tensor grad_out, Tensor? weight, Tensor indices, Tensor? offsets, "
        "Tensor? per_sample_weights, Tensor? winners, SymInt rows, ScalarType dtype, "
        "int[] settings) -> Tensor"
    )

    def compute(self, *args: Any) -> Any:
        grad_out, weight, indices, offsets, sample_weights, winners, rows, dtype, numbers = args
        settings = Settings(*numbers)
        of: Any = "per_sample_weights"
        if weight is None:
            of = "sparse" if settings.sparse else "weight"
            weight = grad_out.new_empty((), dtype=dtype).expand(rows, grad_out.shape[1])
        options = settings.options(sample_weights, winners)
        found = sylvite.embedding_bag_backward(
            grad_out, weight, indices, offsets, of=[of], **options
        )
        if of == "sparse":
            return sparse_gradient(found.sparse_rows, found.sparse_values, weight.shape)
        return getattr(found, of)

    def batched(self, info: Any, dims: Arguments, *args: Any) -> tuple[Any, Any]:
        """The samples' dense gradients are together that of one tall table."""
        grad_out, weight, *entries, winners, rows, dtype, numbers = args
        settings, count = Settings(*numbers), info.batch_size
        is_plain = weight is None and not (settings.sparse or settings.has_padding_idx)
        if not (
            is_plain
            and 0 < count * rows < SIZE_LIMIT
            and can_fold(entries, dims[2:5], bool(settings.include_last_offset))
        ):
            return super().batched(info, dims, *args)
        if winners is not None:
            winners = batch_first(winners, dims[5], count)
            winners = torch.where(winners < 0, winners, winners + steps_of(rows, winners))
            winners = winners.flatten(0, 1)
        grads = batch_first(grad_out, dims[0], count).flatten(0, 1)
        folded = fold(entries, dims[2:5], count, rows)
        tall = self.op(grads, None, *folded, winners, count * rows, dtype, numbers)
        return tall.unflatten(0, (count, rows)), 0

    def fake(self, *args: Any) -> Any:
        grad_out, weight, indices, _, sample_weights, _, rows, dtype, numbers = args
        if weight is not None:
            return sample_weights.new_empty(indices.shape)
        shape = rows, grad_out.shape[1]
        if not Settings(*numbers).sparse:
            return grad_out.new_empty(shape, dtype=dtype)
        values = grad_out.new_empty((0, shape[1]), dtype=dtype)
        return sparse_gradient(indices.new_empty(0, dtype=torch.int64), values, shape)


@torch.library.custom_op("sylvite::embedding_renorm_", mutates_args=["weight"], tags=TAGS)
def renorm_op(weight: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> None:
    table = readable(weight)
    sylvite.embedding_renorm(table, readable(indices), max_norm, norm_type=norm_type)
    if table is not weight:
        weight.copy_(table)


@renorm_op.register_fake
def _check_renorm(weight: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> None:
    sylvite.embedding_renorm_shape(
        shape_of(weight), shape_of(indices), max_norm, norm_type=norm_type
    )


bag_op = EmbeddingBag()
bag_backward_op = EmbeddingBagGradient()
