"""DLRM with MLPerf's tables. With Sylvite, they are looked up together, and have its optimiser."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

import sylvite.torch
from peers.dlrm_sizes import BELOW_DIAGONAL, LENGTHS, TABLE_ROWS, VECTORS
from training.race import Program, Step, stepping

BATCHES, RATE = 4, 0.01
# From sums of 0, Adagrad's first step is the gradient's sign, which a rounding can flip.
FIRST_SUM = 0.1


def mlp(*widths: int) -> nn.Sequential:
    layers = [(nn.Linear(*each), nn.ReLU()) for each in pairwise(widths)]
    return nn.Sequential(*(each for pair in layers for each in pair))


def zipf(rows: int, *shape: int) -> Tensor:
    """A row's chance is inversely as its rank, and the ranks are spread over the table."""
    ranks = ((rows + 1) ** torch.rand(shape, dtype=torch.float64)).long().clamp(max=rows) - 1
    return torch.randperm(rows)[ranks]


@dataclass(frozen=True)
class Recipe:
    width: int
    batch: int
    lengths: tuple[int, ...]
    optimiser: str

    def optimiser_from(self, module: Any, weights: Iterable[Tensor]) -> Any:
        """`module` is `torch.optim`, or one like it."""
        options = {"initial_accumulator_value": FIRST_SUM} if self.optimiser == "Adagrad" else {}
        return getattr(module, self.optimiser)(weights, lr=RATE, **options)

    def tables(self) -> nn.ModuleList:
        weights = (torch.empty(rows, self.width).uniform_(-0.05, 0.05) for rows in TABLE_ROWS)
        return nn.ModuleList(
            nn.EmbeddingBag.from_pretrained(each, freeze=False, mode="sum", sparse=True)
            for each in weights
        )


MULTI_HOT = Recipe(64, 2048, LENGTHS, "Adagrad")
ONE_HOT = Recipe(16, 128, (1,) * len(LENGTHS), "SGD")


class Batch(NamedTuple):
    dense: Tensor
    indices: list[Tensor]
    clicks: Tensor


def batches(recipe: Recipe) -> list[Batch]:
    size, tables = recipe.batch, list(zip(TABLE_ROWS, recipe.lengths, strict=True))
    return [
        Batch(
            torch.rand(size, 13),
            [zipf(rows, size, length) for rows, length in tables],
            torch.rand(size, 1).round(),
        )
        for _ in range(BATCHES)
    ]


class Layers(nn.Module):
    """All but the tables. It gives the loss."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.bottom = mlp(13, 512, 256, width)
        self.top = mlp(width + len(BELOW_DIAGONAL), 1024, 1024, 512, 256, 1)[:-1]

    def forward(self, batch: Batch, pooled: list[Tensor]) -> Tensor:
        x = self.bottom(batch.dense)
        vectors = torch.cat([x, *pooled], 1).view(len(x), VECTORS, -1)
        dots = (vectors @ vectors.mT).flatten(1).index_select(1, BELOW_DIAGONAL)
        logits = self.top(torch.cat([x, dots], 1))
        return functional.binary_cross_entropy_with_logits(logits, batch.clicks)


def dlrm(recipe: Recipe, ours: bool) -> Step:
    tables, layers, data = recipe.tables(), Layers(recipe.width), batches(recipe)
    together = sylvite.torch.EmbeddingBagTables(tables)

    def loss_of(number: int) -> Tensor:
        batch = data[number % BATCHES]
        pairs = zip(tables, batch.indices, strict=True)
        pooled = [together(batch.indices)] if ours else [table(bags) for table, bags in pairs]
        return layers(batch, pooled)

    weights = [*tables.parameters(), *layers.parameters()]
    module = sylvite.torch.optim if ours else torch.optim
    return stepping(loss_of, recipe.optimiser_from(module, weights))


# Each program, and its target.
ROWS: dict[str, tuple[Program, float]] = {
    "train/dlrm/multi-hot": (partial(dlrm, MULTI_HOT), 2.4),
    "train/dlrm/one-hot": (partial(dlrm, ONE_HOT), 1.2),
}
