"""The autograd node for the commonest lookup: on the CPU, where just the tables need a gradient.

The operator's own node serves every case, and takes longer in Python than a small lookup does.
"""

from typing import Any

from torch import Tensor

from sylvite.torch._bags import bag_backward_op, table_gradients
from sylvite.torch._eager import eager_learned_bags
from sylvite.torch._operator import Gradients, is_plain_backward
from sylvite.torch._private import node_type
from sylvite.torch._sparse import SparseTables


def _forward(ctx: Any, lookup: tuple[Any, ...], *_tables: Tensor) -> Any:
    pooled, entries, ctx.tables, sparse = lookup
    ctx.save_for_backward(*entries)
    ctx.sparse_tables = SparseTables(sparse) if sparse else None
    return pooled


def _backward(ctx: Any, grad: Tensor) -> Gradients:
    if ctx.sparse_tables is not None:
        ctx.sparse_tables.keep_coalesced()
    # It is sparse if the output served as the table of a sparse lookup.
    grad, entries = grad.to_dense() if grad.is_sparse else grad, ctx.saved_tensors
    found = table_gradients(grad, entries, ctx.tables) if is_plain_backward() else None
    if found is None:
        parts = grad.split([width for _, width, _ in ctx.tables], 1)
        found = [
            bag_backward_op(parts[i], None, *entries[4 * i : 4 * i + 4], rows, grad.dtype, settings)
            for i, (rows, _, settings) in enumerate(ctx.tables)
        ]
    return None, *found


_node = node_type("EmbeddingBag", _forward, _backward)


def learned_bags(arguments: list[Any]) -> Any:
    """Takes a tuple of `embedding_bag`'s arguments for each table. None for any other case."""
    found = eager_learned_bags(arguments)
    return None if found is None else _node.apply(*found)
