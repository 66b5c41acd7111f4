"""ShardedEmbeddingBag on gloo processes, against one whole table."""

from datetime import timedelta
from itertools import product

import pytest
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as checkpoint
from processes import on_ranks
from torch.testing import assert_close

import sylvite.torch as st
from sylvite.distributed import ShardedEmbeddingBag

ROWS, WIDTH = 11, 6
OPTIONS = [
    {},
    {"padding_idx": -3, "sparse": True},
    {"include_last_offset": True, "max_norm": 2.5},
    {"dtype": torch.bfloat16},
]


def join_group():
    dist.init_process_group("gloo", timeout=timedelta(seconds=60))
    return dist.get_rank(), dist.get_world_size()


def own_rows(sharded, whole):
    return whole[sharded.first_row :][: len(sharded.weight)]


def compare_with_whole(rank, ranks, rows, weighted, **options):
    whole = st.EmbeddingBag(rows, WIDTH, **options)
    with torch.no_grad():
        whole.weight.copy_(torch.randint(-2, 3, whole.weight.shape))  # So that maxima tie.
    sharded = ShardedEmbeddingBag(rows, WIDTH, **options)
    sharded.load_state_dict(whole.state_dict())

    # Rank 1 has no bags, and some bags are empty.
    lengths = [torch.randint(6, (0 if each == 1 else 7 + each,)) for each in range(ranks)]
    indices = [torch.randint(rows, (int(each.sum()),)) for each in lengths]
    dtype = whole.weight.dtype
    weights = [torch.randn(each.shape, dtype=dtype, requires_grad=True) for each in indices]
    grads = [torch.randn(len(each), WIDTH, dtype=dtype) for each in lengths]

    def run(table, lengths, indices, weights, grad):
        offsets = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
        offsets = offsets if table.include_last_offset else offsets[:-1]
        result = table(indices, offsets, weights if weighted else None)
        return result, *torch.autograd.grad(
            result, [table.weight, weights], grad, allow_unused=True
        )

    batches = lengths, indices, weights, grads
    result, of_table, of_weights = run(whole, *map(torch.cat, batches))
    found = run(sharded, *(each[rank] for each in batches))
    assert_close(found[0], result.split([len(each) for each in lengths])[rank])
    assert found[1].layout == of_table.layout
    assert_close(found[1].to_dense(), own_rows(sharded, of_table.to_dense()))
    if weighted:
        assert_close(found[2], of_weights.split([len(each) for each in indices])[rank])
    assert_close(sharded.weight, own_rows(sharded, whole.weight))
    with torch.no_grad():
        fixed = torch.randint(rows, (ranks, 4, 3))
        sharded.max_norm = whole.max_norm = None
        assert_close(sharded(fixed[rank]), whole(fixed[rank]))


def every_mode():
    rank, ranks = join_group()
    for mode, options in product(["sum", "mean", "max"], OPTIONS):
        compare_with_whole(rank, ranks, ROWS, False, mode=mode, **options)
        if mode != "max":
            compare_with_whole(rank, ranks, ROWS, True, mode=mode, **options)
    compare_with_whole(rank, ranks, ROWS, False, scale_grad_by_freq=True)
    for mode in ("sum", "max"):
        compare_with_whole(rank, ranks, 1, False, mode=mode)  # Some ranks hold no row.

    table = ShardedEmbeddingBag(ROWS, WIDTH, padding_idx=-1)
    gathered = table.state_dict()["weight"].full_tensor()
    assert len(gathered.unique(dim=0)) == ROWS
    assert not gathered[-1].any()

    error, message = (IndexError, "is 11") if rank == 1 else (RuntimeError, "on rank 1")
    with pytest.raises(error, match=message):
        table(torch.tensor([[ROWS if rank == 1 else 0]]))
    assert_close(table(torch.tensor([[rank]]))[0], gathered[rank])
    with pytest.raises(RuntimeError):  # Not one of the library's errors.
        table(torch.tensor([[0]]).to_sparse() if rank == 1 else torch.tensor([[0]]))

    # Only rank 1 has anything to learn, and it needs the others' rows for that.
    weights = torch.ones(1, 1, requires_grad=True) if rank == 1 else None
    table.requires_grad_(False)(torch.tensor([[0]]), None, weights).sum().backward()
    if rank == 1:
        assert_close(weights.grad[0, 0], gathered[0].sum())


@pytest.mark.parametrize("ranks", [2, 3])
def test_every_mode_matches_one_whole_table(ranks, tmp_path):
    on_ranks(ranks, tmp_path, every_mode)


NUMBERED = torch.arange(ROWS * WIDTH, dtype=torch.float32).view(ROWS, WIDTH)


def state(table, moments):
    return {"model": torch.nn.Sequential(table).state_dict(), "moments": table.as_dtensor(moments)}


def save():
    join_group()
    table = ShardedEmbeddingBag(ROWS, WIDTH)
    table.load_state_dict({"weight": NUMBERED})
    checkpoint.save(state(table, -table.weight), checkpoint_id="saved")


def load():
    join_group()
    table = ShardedEmbeddingBag(ROWS, WIDTH)
    moments = torch.empty_like(table.weight)
    loaded = state(table, moments)
    checkpoint.load(loaded, checkpoint_id="saved")
    torch.nn.Sequential(table).load_state_dict(loaded["model"])
    assert_close((table.weight, -moments), (own_rows(table, NUMBERED),) * 2)


@pytest.mark.parametrize(("savers", "loaders"), [(2, 3), (3, 2)])
def test_a_checkpoint_loads_onto_another_number_of_ranks(savers, loaders, tmp_path):
    on_ranks(savers, tmp_path, save)
    on_ranks(loaders, tmp_path, load)
    whole = torch.nn.Sequential(torch.nn.EmbeddingBag(ROWS, WIDTH))
    checkpoint.load({"model": whole.state_dict()}, checkpoint_id=tmp_path / "saved", no_dist=True)
    assert_close(whole[0].weight, NUMBERED)
