"""Trains a click model whose table is split over the ranks, saves it halfway, and resumes it.

    torchrun --standalone --nproc-per-node 2 examples/sharded.py [--wrapper fully_shard]

It checks itself: the resumed run must end where one process ends that holds the whole table, takes
every rank's batch and never stops.
"""

import argparse
from pathlib import Path

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed import checkpoint
from torch.distributed.device_mesh import init_device_mesh
from torch.nn.functional import binary_cross_entropy_with_logits

from sylvite.distributed import (
    ShardedEmbeddingBag,
    TrainingState,
    clip_grad_norm_,
    data_parallel,
    fully_shard,
)

ITEMS, WIDTH, BATCH, HISTORY = 101, 16, 64, 3
STEPS, MAX_NORM = 60, 0.25


def make_model(table: nn.Module) -> nn.Module:
    torch.manual_seed(0)
    return nn.Sequential(table, nn.Linear(WIDTH, 32), nn.Tanh(), nn.Linear(32, 1))


def make_optimiser(model: nn.Module) -> torch.optim.Optimizer:
    # Under fully_shard only the other layers are DTensors, and on a GPU a group cannot mix the two.
    table, *others = model.parameters()
    return torch.optim.Adagrad([{"params": [table]}, {"params": others}], lr=0.2, eps=1e-4)


def loss_of(model: nn.Module, step: int, ranks: slice) -> Tensor:
    """A user clicks if most of the items in their history are even."""
    shape = dist.get_world_size(), BATCH, HISTORY
    histories = torch.randint(ITEMS, shape, generator=torch.Generator().manual_seed(step))
    histories = histories[ranks].flatten(0, 1)
    clicks = (histories % 2 == 0).sum(1) > HISTORY / 2
    return binary_cross_entropy_with_logits(model(histories)[:, 0], clicks.float())


def train_sharded(start: nn.Module, wrapper: str, steps: range, folder: Path) -> nn.Module:
    """Each run builds everything anew, as a restarted job would."""
    model = make_model(ShardedEmbeddingBag(ITEMS, WIDTH, mode="sum", sparse=True))
    model.load_state_dict(start.state_dict())  # Each rank takes its rows of the whole table.
    if wrapper == "data_parallel":
        model = data_parallel(model)
    else:
        model = fully_shard(model, mesh=init_device_mesh("cpu", (dist.get_world_size(),)))
    optimiser = make_optimiser(model)

    state = {"training": TrainingState(model, optimiser)}
    if steps.start > 0:
        checkpoint.load(state, checkpoint_id=folder / str(steps.start))
    for step in steps:
        optimiser.zero_grad()
        loss_of(model, step, slice(dist.get_rank(), dist.get_rank() + 1)).backward()
        clip_grad_norm_(model, MAX_NORM)
        optimiser.step()
    checkpoint.save(state, checkpoint_id=folder / str(steps.stop))
    return model


def train_whole(model: nn.Module) -> None:
    optimiser = make_optimiser(model)
    for step in range(STEPS):
        optimiser.zero_grad()
        loss_of(model, step, slice(None)).backward()
        nn.utils.clip_grad_norm_(model.parameters(), MAX_NORM)
        optimiser.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    wrappers = ["data_parallel", "fully_shard"]
    parser.add_argument("--wrapper", choices=wrappers, default=wrappers[0])
    parser.add_argument("--folder", type=Path, default="checkpoints", help="default: %(default)s")
    arguments = parser.parse_args()
    dist.init_process_group("gloo")

    torch.manual_seed(0)
    whole = make_model(nn.EmbeddingBag(ITEMS, WIDTH, mode="sum"))
    train_sharded(whole, arguments.wrapper, range(STEPS // 2), arguments.folder)
    resumed = train_sharded(whole, arguments.wrapper, range(STEPS // 2, STEPS), arguments.folder)
    with torch.no_grad():
        untrained = loss_of(whole, STEPS, slice(None))
    train_whole(whole)

    with torch.no_grad():
        ours, theirs = (loss_of(each, STEPS, slice(None)) for each in (resumed, whole))
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=0)
    if dist.get_rank() == 0:
        print(f"loss {untrained:.4f} at first, {ours:.4f} resumed, {theirs:.4f} in one process")


if __name__ == "__main__":
    main()
    dist.destroy_process_group()
