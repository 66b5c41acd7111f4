"""The multi-hot DLRM on two gloo ranks of one machine, which share its batch and its threads."""

import json
import logging
import os
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import torch
import torch.distributed as dist
import torchrec
from torch import Tensor, nn
from torch.distributed.optim import _apply_optimizer_in_backward
from torchrec.distributed import DistributedModelParallel
from torchrec.distributed.embeddingbag import EmbeddingBagCollectionSharder
from torchrec.optim.optimizers import in_backward_optimizer_filter

import sylvite.distributed
import sylvite.torch
from peers.dlrm_sizes import TABLE_ROWS
from peers.timing import Call
from training import race
from training.dlrm import BATCHES, FIRST_SUM, MULTI_HOT, RATE, Batch, Layers, batches
from training.fbgemm import EPSILON, end_to_end

RANKS, STEPS_IN_A_TURN = 2, 3
NAMES = [f"table_{i}" for i in range(len(TABLE_ROWS))]


class Model(nn.Module):
    def __init__(self, tables: nn.Module, layers: Layers) -> None:
        super().__init__()
        self.tables, self.layers = tables, layers

    def forward(self, batch: Batch, bags: Any) -> Tensor:
        pooled = self.tables(bags)
        return self.layers(batch, [pooled if isinstance(pooled, Tensor) else pooled.values()])


def own_batches() -> list[Batch]:
    def own(whole: Tensor) -> Tensor:
        return whole.chunk(RANKS)[dist.get_rank()]

    return [
        Batch(own(each.dense), list(map(own, each.indices)), own(each.clicks))
        for each in batches(MULTI_HOT)
    ]


def with_sylvite() -> race.Step:
    tables, layers, data = MULTI_HOT.tables(), Layers(MULTI_HOT.width), own_batches()
    sharded = sylvite.distributed.ShardedEmbeddingBagTables(tables)
    model = sylvite.distributed.data_parallel(Model(sharded, layers))
    return race.stepping(
        lambda number: model(data[number % BATCHES], data[number % BATCHES].indices),
        MULTI_HOT.optimiser_from(sylvite.torch.optim, model.parameters()),
    )


def with_torchrec() -> race.Step:
    """Its own planner places the tables."""
    tables, layers, data = MULTI_HOT.tables(), Layers(MULTI_HOT.width), own_batches()
    configs = [
        torchrec.EmbeddingBagConfig(rows, MULTI_HOT.width, name, feature_names=[name])
        for rows, name in zip(TABLE_ROWS, NAMES, strict=True)
    ]
    collection = torchrec.EmbeddingBagCollection(configs, device=torch.device("meta"))
    options = {"lr": RATE, "eps": EPSILON}
    _apply_optimizer_in_backward(torch.optim.Adagrad, collection.parameters(), options)
    model = DistributedModelParallel(
        Model(collection, layers),
        device=torch.device("cpu"),
        sharders=[EmbeddingBagCollectionSharder()],
    )
    weights = {
        f"tables.embedding_bags.{name}.weight": table.weight.detach()
        for name, table in zip(NAMES, tables, strict=True)
    }
    model.load_state_dict(model.state_dict() | weights)
    for state in model.fused_optimizer.state.values():
        for sums in state.values():
            for shard in sums.local_shards():
                shard.tensor.fill_(FIRST_SUM)
    bags = [end_to_end(batch.indices) for batch in data]

    def loss_of(number: int) -> Tensor:
        values, lengths = bags[number % BATCHES]
        jagged = torchrec.KeyedJaggedTensor(NAMES, values, lengths=lengths)
        return model(data[number % BATCHES], jagged)

    unfused = [weight for _, weight in in_backward_optimizer_filter(model.named_parameters())]
    return race.stepping(loss_of, MULTI_HOT.optimiser_from(torch.optim, unfused))


def turn_together(step: Call) -> float:
    """The ranks must take the same number of steps, so a turn cannot end by the clock."""
    durations = []
    for _ in range(STEPS_IN_A_TURN):
        dist.barrier()
        start = time.perf_counter()
        step()
        dist.barrier()
        durations.append(time.perf_counter() - start)
    return median(durations)


def run_rank(rank: int, folder: Path, name: str, rounds: int, threads: int) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    logging.disable(logging.WARNING)  # TorchRec gives advice, and warns of its own calls.
    warnings.simplefilter("ignore", FutureWarning)
    torch.set_num_threads(threads)
    torch.sparse.check_sparse_tensor_invariants.disable()
    dist.init_process_group("gloo", (folder / "store").as_uri(), world_size=RANKS, rank=rank)
    contestants = {
        "Sylvite": race.Contestant(with_sylvite, sylvite.torch.accelerate),
        "TorchRec": race.Contestant(with_torchrec),
    }
    times = race.seconds_for_a_step(name, contestants, rounds, turn_together)
    (folder / f"{rank}.json").write_text(json.dumps(times))
    dist.destroy_process_group()


def measure(name: str, rounds: int) -> dict[str, float]:
    threads = max(torch.get_num_threads() // RANKS, 1)
    with TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(run_rank, (Path(folder), name, rounds, threads), RANKS)
        return dict(json.loads(Path(folder, "0.json").read_text()))


ROWS: dict[str, Callable[[str, int], dict[str, float]]] = {"train/dlrm/two-ranks": measure}
