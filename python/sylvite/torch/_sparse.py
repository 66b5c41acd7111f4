"""Sparse gradients that reach the optimiser still marked as coalesced."""

import weakref
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor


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
            torch.autograd.Variable._execution_engine.queue_callback(self._mark)

    def _mark(self) -> None:
        for leaf in self._leaves:
            stored = getattr(leaf(), "grad", None)
            if stored is not None and stored.is_sparse and stored.sparse_dim() == 1:
                # Other gradients may have been added to ours.
                (rows,) = stored._indices()
                stored._coalesced_(bool((rows[1:] > rows[:-1]).all()))
