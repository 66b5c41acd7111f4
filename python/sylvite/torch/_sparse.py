"""Sparse gradients that reach the optimiser still marked as coalesced."""

import weakref
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from sylvite.torch._private import after_backward, mark_if_coalesced


def sparse_gradient(rows: Tensor, values: Tensor, shape: Sequence[int]) -> Tensor:
    return torch.sparse_coo_tensor(
        rows[None], values, shape, is_coalesced=True, check_invariants=False
    )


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
        for leaf in self._leaves:
            stored = getattr(leaf(), "grad", None)
            if stored is not None and stored.is_sparse and stored.sparse_dim() == 1:
                mark_if_coalesced(stored)  # Other gradients may have been added to ours.
