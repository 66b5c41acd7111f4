"""Sparse gradients that reach the optimiser still marked as coalesced."""

import weakref
from collections.abc import Iterable, Sequence
from math import prod
from typing import cast

import torch
from torch import Tensor

import sylvite
from sylvite.torch._eager import eager_is_rising
from sylvite.torch._private import after_backward, mark_if_coalesced, rows_and_values

# Row tensors that we have made on a GPU, and so know to be sorted, as storage: (offset, length).
# To check them would mean waiting for the GPU.
_known_to_rise: weakref.WeakKeyDictionary[object, tuple[int, int]] = weakref.WeakKeyDictionary()


def _is_slow_to_read(rows: Tensor) -> bool:
    return rows.is_cuda and type(rows) is Tensor and not torch.compiler.is_compiling()


def sparse_gradient(rows: Tensor, values: Tensor, shape: Sequence[int]) -> Tensor:
    if _is_slow_to_read(rows):
        _known_to_rise[rows.untyped_storage()] = rows.storage_offset(), len(rows)
    return torch.sparse_coo_tensor(
        rows[None], values, shape, is_coalesced=True, check_invariants=False
    )


def _is_rising(rows: Tensor) -> bool:
    found = eager_is_rising(rows)
    return bool((rows[1:] > rows[:-1]).all() if found is None else found)


def _is_ours(rows: Tensor) -> bool:
    return _known_to_rise.get(rows.untyped_storage()) == (rows.storage_offset(), len(rows))


def _are_rising(rows: list[Tensor]) -> list[bool]:
    """A GPU is waited for at most once, and only if other gradients have been added to ours."""
    if not any(map(_is_slow_to_read, rows)):
        return [_is_rising(each) for each in rows]
    if all(map(_is_ours, rows)):
        return [True] * len(rows)
    verdicts = [(each[1:] > each[:-1]).all().to(rows[0].device) for each in rows]
    return list(torch.stack(verdicts).tolist())


def summed_rows(sparse: Tensor) -> tuple[Tensor, Tensor]:
    """A gradient's rows, each once, and their values. It is much quicker than `coalesce`."""
    if sparse.sparse_dim() != 1:
        coalesced = sparse.coalesce()
        return coalesced.indices(), coalesced.values()
    rows, values = rows_and_values(sparse)
    if sparse.is_coalesced() or (sparse.is_cpu and _is_rising(rows)):
        return rows, values
    # That is the gradient of a lookup of those rows, each in a bag of its own.
    wide = values.reshape(len(rows), prod(sparse.shape[1:]))
    wide = wide.to(torch.promote_types(wide.dtype, torch.float32))
    table = wide.new_empty(()).expand(len(sparse), wide.shape[1])
    found = sylvite.embedding_bag_backward(wide, table, rows[:, None], of=["sparse"])
    return cast(Tensor, found.sparse_rows), cast(Tensor, found.sparse_values)


class SparseTables:
    """Autograd drops the mark when it stores a gradient, and most optimisers would then sort and
    copy it. So the mark is put back when the backward pass ends."""

    def __init__(self, tables: Iterable[Tensor]) -> None:
        self._leaves = [
            weakref.ref(table)
            for table in tables
            if table.is_leaf and type(table) in (Tensor, torch.nn.Parameter) and not table.is_meta
        ]

    def keep_coalesced(self) -> None:
        """Call this during the backward pass."""
        if self._leaves and not torch.compiler.is_dynamo_compiling():
            after_backward(self._mark)

    def _mark(self) -> None:
        stored = (getattr(leaf(), "grad", None) for leaf in self._leaves)
        sparse = [each for each in stored if each is not None and each.is_sparse]
        # Other gradients may have been added to ours.
        mark_if_coalesced([each for each in sparse if each.sparse_dim() == 1], _are_rising)
