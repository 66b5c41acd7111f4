"""DLRM with MLPerf's tables. With Sylvite, they are looked up together, and have its optimiser."""

from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

import sylvite.torch
from serving.dlrm import BELOW_DIAGONAL, LENGTHS, TABLE_ROWS, VECTORS
from training.race import Program, Step, stepping

BATCHES = 4


def mlp(*widths: int) -> nn.Sequential:
    layers = [(nn.Linear(*each), nn.ReLU()) for each in pairwise(widths)]
    return nn.Sequential(*(each for pair in layers for each in pair))


def zipf(rows: int, *shape: int) -> Tensor:
    """A row's chance is inversely as its rank, and the ranks are spread over the table."""
    ranks = ((rows + 1) ** torch.rand(shape, dtype=torch.float64)).long().clamp(max=rows) - 1
    return torch.randperm(rows)[ranks]


def dlrm(width: int, batch: int, lengths: tuple[int, ...], optimiser: str, ours: bool) -> Step:
    tables = nn.ModuleList(
        nn.EmbeddingBag.from_pretrained(
            torch.empty(rows, width).uniform_(-0.05, 0.05), freeze=False, mode="sum", sparse=True
        )
        for rows in TABLE_ROWS
    )
    together = sylvite.torch.EmbeddingBagTables(tables)
    bottom = mlp(13, 512, 256, width)
    top = mlp(width + len(BELOW_DIAGONAL), 1024, 1024, 512, 256, 1)[:-1]
    dense, clicks = torch.rand(BATCHES, batch, 13), torch.rand(BATCHES, batch, 1).round()
    indices = [
        [zipf(rows, batch, length) for rows, length in zip(TABLE_ROWS, lengths, strict=True)]
        for _ in range(BATCHES)
    ]

    def loss_of(number: int) -> Tensor:
        own = number % BATCHES
        pairs = zip(tables, indices[own], strict=True)
        pooled = [together(indices[own])] if ours else [table(bags) for table, bags in pairs]
        x = bottom(dense[own])
        vectors = torch.cat([x, *pooled], 1).view(batch, VECTORS, width)
        dots = (vectors @ vectors.mT).flatten(1).index_select(1, BELOW_DIAGONAL)
        return functional.binary_cross_entropy_with_logits(
            top(torch.cat([x, dots], 1)), clicks[own]
        )

    kind: Any = getattr(sylvite.torch.optim if ours else torch.optim, optimiser)
    # From sums of 0, Adagrad's first step is the gradient's sign, which a rounding can flip.
    options = {"initial_accumulator_value": 0.1} if optimiser == "Adagrad" else {}
    weights = nn.ModuleList([tables, bottom, top]).parameters()
    return stepping(loss_of, kind(weights, lr=0.01, **options))


# Each program, and its target.
ROWS: dict[str, tuple[Program, float]] = {
    "train/dlrm/multi-hot": (partial(dlrm, 64, 2048, LENGTHS, "Adagrad"), 2.4),
    "train/dlrm/one-hot": (partial(dlrm, 16, 128, (1,) * len(LENGTHS), "SGD"), 1.2),
}
