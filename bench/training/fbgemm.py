"""DLRM on FBGEMM's table-batched bags, whose backward pass also takes the optimiser's step."""

from collections.abc import Callable
from functools import partial

import torch
from fbgemm_gpu.split_embedding_configs import EmbOptimType
from fbgemm_gpu.split_table_batched_embeddings_ops_common import EmbeddingLocation
from fbgemm_gpu.split_table_batched_embeddings_ops_training import (
    ComputeDevice,
    SplitTableBatchedEmbeddingBagsCodegen,
)
from torch import Tensor

from peers.dlrm_sizes import TABLE_ROWS
from training import race
from training.dlrm import (
    BATCHES,
    FIRST_SUM,
    MULTI_HOT,
    ONE_HOT,
    RATE,
    Layers,
    Recipe,
    batches,
    dlrm,
)

RULES = {"Adagrad": EmbOptimType.EXACT_ADAGRAD, "SGD": EmbOptimType.EXACT_SGD}
EPSILON = 1e-10  # That of PyTorch's Adagrad.


def end_to_end(indices: list[Tensor]) -> tuple[Tensor, Tensor]:
    """All the features' indices, and the lengths of their bags."""
    lengths = [torch.full(each.shape[:1], each.shape[1]) for each in indices]
    return torch.cat([each.flatten() for each in indices]), torch.cat(lengths)


def fused_dlrm(recipe: Recipe) -> race.Step:
    tables, layers, data = recipe.tables(), Layers(recipe.width), batches(recipe)
    fused = SplitTableBatchedEmbeddingBagsCodegen(
        [(rows, recipe.width, EmbeddingLocation.HOST, ComputeDevice.CPU) for rows in TABLE_ROWS],
        optimizer=RULES[recipe.optimiser],
        learning_rate=RATE,
        eps=EPSILON,
    )
    for weight, table in zip(fused.split_embedding_weights(), tables, strict=True):
        weight.copy_(table.weight.detach())
    if recipe.optimiser == "Adagrad":
        for (sums,) in fused.split_optimizer_states():
            sums.fill_(FIRST_SUM)
    bags = [
        (values, torch.cat([lengths.new_zeros(1), lengths.cumsum(0)]))
        for values, lengths in (end_to_end(batch.indices) for batch in data)
    ]
    return race.stepping(
        lambda number: layers(data[number % BATCHES], [fused(*bags[number % BATCHES])]),
        recipe.optimiser_from(torch.optim, layers.parameters()),
    )


def measure(recipe: Recipe, name: str, rounds: int) -> dict[str, float]:
    contestants = {
        "Sylvite": race.ours_and_stock(partial(dlrm, recipe))["Sylvite"],
        "FBGEMM": race.Contestant(partial(fused_dlrm, recipe)),
    }
    return race.seconds_for_a_step(name, contestants, rounds)


# Each takes its name and the number of rounds, and gives Sylvite's time and then the peer's.
ROWS: dict[str, Callable[[str, int], dict[str, float]]] = {
    "train/dlrm/multi-hot": partial(measure, MULTI_HOT),
    "train/dlrm/one-hot": partial(measure, ONE_HOT),
}
