"""A model that holds a sharded table, under PyTorch's wrappers, clipping and checkpoints: each way
either works or raises on every rank. The table's rows hold 0 to 7."""

import copy
import io
import runpy
import sys
import warnings
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.distributed as dist
from distributed_test import join_group, own_rows
from processes import on_ranks
from torch import nn
from torch.distributed import _functional_collectives as collectives
from torch.distributed import checkpoint, fsdp
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp.sharded_grad_scaler import ShardedGradScaler
from torch.nn.parallel import DistributedDataParallel
from torch.testing import assert_close

import sylvite.distributed as sd
import sylvite.torch as st
from sylvite.distributed import ShardedEmbeddingBag

NUMBERED = torch.arange(8.0)[:, None].repeat(1, 2)
EVERY_ROW = torch.arange(8)[:, None]
REMEDY = "sylvite.distributed.data_parallel"


def numbered(**options):
    table = ShardedEmbeddingBag(8, 2, mode="sum", **options)
    table.load_state_dict({"weight": NUMBERED})
    return table


def mesh():
    return init_device_mesh("cpu", (dist.get_world_size(),))


def through_a_file_of_rank_0(saved):
    if dist.get_rank() == 0:
        torch.save(saved, "saved.pt")
    dist.barrier()
    loaded = torch.load("saved.pt", weights_only=False)
    dist.barrier()
    return loaded


def foreign_rows():
    rank, _ = join_group()
    table = numbered()
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        table.load_state_dict(through_a_file_of_rank_0(table.state_dict()))
    assert any("not loaded" in str(each.message) for each in warned) == (rank == 1)
    for _ in range(2):
        with pytest.raises(RuntimeError, match=f"rank 1 was given.*{REMEDY}"):
            table(EVERY_ROW)

    # A file for each rank is right, and mends it.
    torch.save(numbered().state_dict(), f"{rank}.pt")
    table.load_state_dict(torch.load(f"{rank}.pt", weights_only=False))
    assert_close(table(EVERY_ROW), NUMBERED)

    with pytest.raises(RuntimeError, match=f"rank 1 was given.*{REMEDY}"):
        through_a_file_of_rank_0(table)(EVERY_ROW)

    dist.broadcast(table.weight.data, 0)
    for _ in range(2):
        with pytest.raises(RuntimeError, match=f"rank 1's rows have been overwritten.*{REMEDY}"):
            table(EVERY_ROW)


def a_broadcast_after_a_step():
    join_group()
    table = ShardedEmbeddingBag(12, 2)
    table(EVERY_ROW).sum().backward()
    torch.optim.Adam(table.parameters(), lr=0.01).step()
    dist.broadcast(table.weight.data, 2)
    with pytest.raises(RuntimeError, match="have been overwritten with rank 2's"):
        table(EVERY_ROW)


def test_a_broadcast_after_a_step(tmp_path):
    on_ranks(3, tmp_path, a_broadcast_after_a_step)


def rows_that_training_makes_alike():
    """From zeros, a step of Adagrad leaves only 0 and plus or minus the rate."""
    join_group()
    warnings.simplefilter("error", UserWarning)
    table = ShardedEmbeddingBag(16, 1)
    nn.init.zeros_(table.weight)
    for rows in ([0], [8], [1, 2, 4], [10, 12], []):
        table(EVERY_ROW)
        whole = table.state_dict()["weight"].full_tensor()
        whole[rows] = torch.tensor([[0.1 * (1 + row % 8)] for row in rows]).view(-1, 1)
        table.weight.data.copy_(own_rows(table, whole))
    assert_close(table(EVERY_ROW), whole[:8])


def rows_that_are_alike_for_a_reason():
    join_group()
    table = numbered()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        table.load_state_dict({"weight": NUMBERED[:4].repeat(2, 1)})
        assert_close(table(EVERY_ROW), NUMBERED[:4].repeat(2, 1))
        nn.init.zeros_(table.weight)
        assert not table(EVERY_ROW).any()

    def initialise():
        torch.manual_seed(0)
        nn.init.normal_(table.weight)

    initialise()
    with pytest.warns(UserWarning, match="seed each rank differently"):
        table(EVERY_ROW)
    table.weight.data += dist.get_rank()  # As a step might that has changed one rank's rows only.
    table(EVERY_ROW)
    initialise()
    assert_close(*table(EVERY_ROW).chunk(2))


def plain_wrappers():
    join_group()
    for wrap in (DistributedDataParallel, partial(fsdp.fully_shard, mesh=mesh())):
        table = numbered()
        with pytest.raises(RuntimeError, match=REMEDY):
            wrap(nn.Sequential(table, nn.Linear(2, 2)))
        assert_close(table(EVERY_ROW), NUMBERED)

    model = nn.Sequential(numbered(), nn.Linear(2, 2))
    DistributedDataParallel._set_params_and_buffers_to_ignore_for_model(model, ["0.weight"])
    assert_close(DistributedDataParallel(model).module[0](EVERY_ROW), NUMBERED)

    alone, _ = dist.new_subgroups(1)
    model = nn.Sequential(numbered(process_group=alone), nn.Linear(2, 2))
    assert_close(DistributedDataParallel(model).module[0](EVERY_ROW), NUMBERED)
    with pytest.raises(ValueError, match="split over ranks"):
        sd.data_parallel(model)


def disagreements():
    rank, _ = join_group()
    for name, values in {
        "num_embeddings": (100, 120),
        "embedding_dim": (2, 3),
        "dtype": (torch.float16, torch.bfloat16),
        "mode": ("sum", "max"),
        "padding_idx": (None, 3),
        "max_norm": (1.0, 2.0),
        "scale_grad_by_freq": (False, True),
    }.items():
        table = ShardedEmbeddingBag(**{"num_embeddings": 8, "embedding_dim": 2, name: values[rank]})
        with pytest.raises(ValueError, match=f"{name} is {values[0]} on rank 0 and {values[1]} on"):
            table(EVERY_ROW)
    table = numbered()
    with torch.set_grad_enabled(rank == 0), pytest.raises(ValueError, match="grad_mode"):
        table(EVERY_ROW)
    with pytest.raises(ValueError, match="requires_grad"):
        table.requires_grad_(rank == 0)(EVERY_ROW)
    with torch.set_grad_enabled(rank == 0):
        assert_close(table.requires_grad_(False)(EVERY_ROW), NUMBERED)
    model = nn.ModuleDict({"a": numbered(), "b": numbered(), "dense": nn.Linear(1, 1)})
    sd.data_parallel(model)
    with pytest.raises(ValueError, match="name is a on rank 0 and b on rank 1"):
        model["ab"[rank]](EVERY_ROW)
    alike = numbered(padding_idx=[-1, 7][rank], max_norm=[99, 99.0][rank], sparse=rank == 0)
    assert_close(alike(EVERY_ROW[:7]), NUMBERED[:7])


def arguments_of_other_kinds():
    rank, ranks = join_group()
    table = numbered(process_group=dist.new_group())
    for wrong in (np.ones((8, 1), np.float32), [1.0] * 8, torch.ones(8, 1).to_sparse()):
        with pytest.raises(RuntimeError, match="per_sample_weights" if rank == 1 else "on rank 1"):
            table(EVERY_ROW, None, wrong if rank == 1 else None)
        assert_close(table(EVERY_ROW), NUMBERED)

    twin = copy.deepcopy(nn.Sequential(table))[0]
    assert twin.process_group is table.process_group
    assert twin.weight.data_ptr() != table.weight.data_ptr()
    assert_close(twin(EVERY_ROW), NUMBERED)

    def summed(tensor):
        return collectives.all_reduce(tensor, "sum", dist.group.WORLD)

    pooled = table(summed(torch.tensor([3, 1])), summed(torch.tensor([0])), summed(torch.ones(2)))
    assert pooled.tolist() == [[4 * ranks * ranks] * 2]
    with torch.autocast("cpu"):
        assert_close(table(EVERY_ROW, None, torch.ones(8, 1, dtype=torch.bfloat16)), NUMBERED)


class Branching(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate, self.table, self.head = nn.Linear(1, 1), numbered(), nn.Linear(2, 1)

    def forward(self, indices, gated=True):
        weights = self.gate(torch.ones(8, 1, dtype=self.gate.weight.dtype)) if gated else None
        return self.head(self.table(indices, None, weights)).sum()


def wrappers_with_options():
    rank, _ = join_group()
    model = sd.data_parallel(Branching(), find_unused_parameters=True)
    for _ in range(2):
        model(EVERY_ROW, gated=rank == 0).backward()
    assert model.module.gate.weight.grad is not None

    policy = fsdp.MixedPrecisionPolicy(param_dtype=torch.bfloat16)
    model = sd.fully_shard(Branching(), mesh=mesh(), mp_policy=policy)
    loss = model(EVERY_ROW)
    loss.backward()
    assert (loss.dtype, model.table.weight.grad.dtype) == (torch.bfloat16, torch.float32)


def compiled():
    join_group()
    model = Branching()
    expected = torch.autograd.grad(model(EVERY_ROW), model.table.weight)
    loss = torch.compile(model, backend="aot_eager")(EVERY_ROW)
    assert_close(torch.autograd.grad(loss, model.table.weight), expected)

    def builds_a_module(x):
        return nn.Sequential(nn.ReLU())(x)

    assert torch.compile(builds_a_module, fullgraph=True, backend="eager")(torch.ones(1)) == 1


def an_overflow_on_one_rank():
    join_group()
    model, scaler = Branching(), ShardedGradScaler("cpu")
    scaler.scale(sd.data_parallel(model)(EVERY_ROW)).backward()
    model.table.weight.grad[0] = torch.inf if dist.get_rank() == 1 else 0
    scaler.step(torch.optim.SGD(model.parameters(), lr=1))
    assert_close(model.table(EVERY_ROW), NUMBERED)


def tied_frozen_and_stray_parameters():
    join_group()
    tied = nn.ModuleList([numbered(), numbered()])
    tied[1].weight = tied[0].weight
    tied[0].weight.grad = torch.ones(4, 2)
    assert sd.clip_grad_norm_(tied, 9) == 4

    model = Branching()
    optimiser = torch.optim.Adam(model.parameters())
    model(EVERY_ROW).backward()
    optimiser.step()
    with pytest.raises(ValueError, match="not in the model"):
        sd.TrainingState(model.head, optimiser).state_dict()
    checkpoint.save({"all": sd.TrainingState(model, optimiser)}, checkpoint_id="saved")
    model.head.requires_grad_(False)
    fresh = sd.TrainingState(model, torch.optim.Adam(model.parameters()))
    with pytest.raises(ValueError, match="unfreeze"):
        checkpoint.load({"all": fresh}, checkpoint_id="saved")


def a_fully_sharded_table_among_many():
    join_group()
    tables = st.EmbeddingBagTables([st.EmbeddingBag(8, 2), st.EmbeddingBag(8, 3, mode="max")])
    whole = copy.deepcopy(tables)
    fsdp.fully_shard(tables[0], mesh=mesh())
    for _ in range(2):
        results = [each([EVERY_ROW, EVERY_ROW]) for each in (tables, whole)]
        assert_close(*results)
        for result in results:
            result.square().sum().backward()
        assert_close(tables[0].weight.grad.full_tensor(), whole[0].weight.grad)


@pytest.mark.parametrize(
    "scene",
    [
        foreign_rows,
        rows_that_training_makes_alike,
        rows_that_are_alike_for_a_reason,
        plain_wrappers,
        disagreements,
        arguments_of_other_kinds,
        wrappers_with_options,
        compiled,
        an_overflow_on_one_rank,
        tied_frozen_and_stray_parameters,
        a_fully_sharded_table_among_many,
    ],
)
def test_on_two_ranks(scene, tmp_path):
    on_ranks(2, tmp_path, scene)


class Model(nn.Module):
    def __init__(self, table):
        super().__init__()
        torch.manual_seed(1)
        self.table, self.gate, self.head = table, nn.Linear(1, 3), nn.Linear(2, 1)

    def forward(self, indices):
        weights = self.gate(indices[:, :1].double())
        return self.head(self.table(indices, None, weights).tanh()).square().mean()


OPTIMISERS = {
    "Adagrad": (True, lambda model: [torch.optim.Adagrad(model.parameters(), lr=0.1)]),
    "AdamW": (False, lambda model: [torch.optim.AdamW(model.parameters(), lr=0.1)]),
    "momentum": (True, lambda model: [torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)]),
    "SparseAdam and SGD": (
        True,
        lambda model: [
            torch.optim.SparseAdam(model.table.parameters(), lr=0.1),
            torch.optim.SGD([*model.gate.parameters(), *model.head.parameters()], 0.1),
        ],
    ),
}
WRAPPERS = {
    "data_parallel": sd.data_parallel,
    "fully_shard": lambda model: sd.fully_shard(model, mesh=mesh()),
}


def train(model, optimisers, steps, share, clip):
    """Every run takes the same six samples in a step, however many ranks share them."""
    for step in steps:
        batch = torch.randint(8, (6, 3), generator=torch.Generator().manual_seed(step))
        model.zero_grad()
        model(share(batch)).backward()
        norm = clip(model, 0.01, [2, 1, torch.inf][step % 3])
        for optimiser in optimisers:
            optimiser.step()
    return norm


def clip_whole(model, max_norm, norm_type):
    dense = [each.grad.to_dense() for each in model.parameters()]
    norm = nn.utils.get_total_norm(dense, norm_type)
    for each in model.parameters():
        each.grad.mul_((max_norm / (norm + 1e-6)).clamp(max=1))
    return norm


def part_of_a_run(wrapper, first, last):
    rank, ranks = join_group()
    torch.set_default_dtype(torch.float64)
    for name, (sparse, make_optimisers) in OPTIMISERS.items():
        model = Model(numbered(sparse=sparse))
        wrapped = WRAPPERS[wrapper](model)
        optimisers = make_optimisers(model)
        state = {"training": sd.TrainingState(wrapped, *optimisers)}
        if first == 0:  # Saving before the first step must change nothing either.
            checkpoint.save(state, checkpoint_id=f"{name}-0")
        checkpoint.load(state, checkpoint_id=f"{name}-{first}")
        steps = range(first, last)
        norm = train(wrapped, optimisers, steps, lambda b: b.chunk(ranks)[rank], sd.clip_grad_norm_)
        checkpoint.save(state, checkpoint_id=f"{name}-{last}")

        start = NUMBERED.double()
        whole = Model(nn.EmbeddingBag.from_pretrained(start, False, mode="sum", sparse=sparse))
        expected = train(whole, make_optimisers(whole), range(last), lambda b: b, clip_whole)
        assert_close(norm, expected, msg=lambda text, name=name: f"{name}: {text}")
        assert_close(model.table.weight, own_rows(model.table, whole.table.weight))
        assert_close(wrapped(EVERY_ROW.repeat(1, 3)), whole(EVERY_ROW.repeat(1, 3)))


@pytest.mark.parametrize("wrappers", [list(WRAPPERS), list(WRAPPERS)[::-1]], ids="-then-".join)
def test_training_is_clipped_saved_and_resumed_as_one_whole_table_would_be(wrappers, tmp_path):
    on_ranks(2, tmp_path, part_of_a_run, wrappers[0], 0, 3)
    on_ranks(3, tmp_path, part_of_a_run, wrappers[1], 3, 7)


def example(wrapper):
    sys.argv = ["sharded.py", "--wrapper", wrapper]
    names = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "sharded.py"))
    with redirect_stdout(io.StringIO()) as printed:
        names["main"]()
    if dist.get_rank() == 0:
        first, resumed, _ = (float(word) for word in printed.getvalue().split() if "." in word)
        assert resumed < first / 2


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_the_example_learns(wrapper, tmp_path):
    on_ranks(2, tmp_path, example, wrapper)
