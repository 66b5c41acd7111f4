"""ShardedEmbeddingBagTables on gloo, beside the same model in one process."""

import pytest
import torch
import torch.distributed as dist
from processes import on_ranks
from torch import nn
from torch.distributed import checkpoint
from torch.testing import assert_close

from sylvite.distributed import (
    ShardedEmbeddingBagTables,
    TrainingState,
    clip_grad_norm_,
    data_parallel,
    fully_shard,
)
from sylvite.torch import EmbeddingBagTables, optim

FEATURE_TABLES = 0, 1, 2, 0, 3
SPLIT_AND_WHOLE = None, 1, None, 0


def tables():
    torch.manual_seed(0)
    return [
        nn.EmbeddingBag(50, 4, mode="sum", sparse=True),
        nn.EmbeddingBag(9, 3, mode="max"),
        nn.EmbeddingBag(10, 2, mode="mean", padding_idx=1, sparse=True),
        nn.EmbeddingBag(9, 1, mode="sum", sparse=True),
    ]


class Model(nn.Module):
    def __init__(self, kind, **options):
        super().__init__()
        self.tables = kind(tables(), feature_tables=FEATURE_TABLES, **options)
        torch.manual_seed(1)
        self.top = nn.Linear(14, 1)

    def forward(self, *batch):
        return self.top(self.tables(*batch)).sin().sum()


def batch_of(rank, step):
    """Ranks have different numbers of samples, and in the first step the first has none."""
    generator, bags = torch.Generator().manual_seed(10 * step + rank), 3 * rank + step
    lengths = torch.randint(4, (len(FEATURE_TABLES), bags), generator=generator)
    rows = [50, 9, 10, 50, 9]
    inputs = [
        torch.randint(each, (int(own.sum()),), generator=generator)
        for each, own in zip(rows, lengths, strict=True)
    ]
    return torch.cat(inputs), torch.cat([lengths.new_zeros(1), lengths.flatten().cumsum(0)])


def train_whole(name, steps):
    """Each step is on as many ranks' batches as `steps` gives."""
    model = Model(EmbeddingBagTables)
    optimiser = getattr(optim, name)(model.parameters(), lr=0.1)
    for step, ranks in enumerate(steps):
        optimiser.zero_grad()
        (sum(model(*batch_of(rank, step)) for rank in range(ranks)) / ranks).backward()
        optim.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
    return model


def assert_same_rows(sharded, whole):
    for own, table in zip(sharded.tables.children(), whole.tables, strict=True):
        expected = table.weight[own.first_row :][: len(own.weight)]
        assert_close(own.weight, expected, rtol=1e-4, atol=1e-4)


def train_sharded(owners, steps):
    """Resumes from the step before the last two, if there was one."""
    dist.init_process_group("gloo")
    for name in ("SGD", "Adagrad", "RowwiseAdagrad", "SparseAdam"):
        model = Model(ShardedEmbeddingBagTables, owners=owners)
        wrapped = data_parallel(model)
        optimiser = getattr(optim, name)(model.parameters(), lr=0.1)
        state = {"training": TrainingState(wrapped, optimiser)}
        if len(steps) > 2:
            checkpoint.load(state, checkpoint_id=f"{name}-{len(steps) - 2}")
        for step in range(len(steps) - 2, len(steps)):
            optimiser.zero_grad()
            wrapped(*batch_of(dist.get_rank(), step)).backward()
            clip_grad_norm_(wrapped, 1)
            optimiser.step()
        assert model.tables[0].weight.grad.is_sparse
        assert_same_rows(model, train_whole(name, steps))
        checkpoint.save(state, checkpoint_id=f"{name}-{len(steps)}")


def test_it_trains_as_one_process_does_and_resumes_on_other_ranks_and_owners(tmp_path):
    on_ranks(2, tmp_path, train_sharded, SPLIT_AND_WHOLE, [2, 2])
    on_ranks(3, tmp_path, train_sharded, None, [2, 2, 3, 3])


def weigh_and_refuse():
    dist.init_process_group("gloo")
    rank, whole = dist.get_rank(), tables()[::3]
    sharded = ShardedEmbeddingBagTables(whole, owners=[1, 1])  # Two ranks hold nothing.
    inputs = [torch.randint(9, (4 + rank, 3))] * 2
    weights = torch.rand(inputs[0].shape, requires_grad=True) if rank != 1 else None
    outcomes = []
    for layer in (sharded, EmbeddingBagTables(whole)):
        pooled = layer(inputs, None, [weights, None])
        pooled.sin().sum().backward()
        outcomes.append((pooled, None if weights is None else weights.grad))
        if weights is not None:
            weights.grad = None
    assert_close(*outcomes)

    with pytest.raises(RuntimeError, match="has 9 rows" if rank == 2 else "on rank 2 is wrong"):
        sharded([each + 20 * (rank == 2) for each in inputs])
    with pytest.raises(ValueError, match="rank 1 has other tables, owners"):
        ShardedEmbeddingBagTables(whole, owners=[rank, 0])(inputs)
    with pytest.raises(ValueError, match="must be whole"):
        ShardedEmbeddingBagTables(tables(), owners=[None] * 4)
    with pytest.raises(RuntimeError, match="would mix up"):
        nn.parallel.DistributedDataParallel(sharded)

    model = Model(ShardedEmbeddingBagTables, owners=SPLIT_AND_WHOLE)
    fully_shard(model)(*batch_of(rank, 1)).backward()
    alone = Model(EmbeddingBagTables)
    (sum(alone(*batch_of(each, 1)) for each in range(3)) / 3).backward()
    own = model.tables[0]
    expected = alone.tables[0].weight.grad.to_dense()[own.first_row :][: len(own.weight)]
    assert_close(own.weight.grad.to_dense(), expected)


def test_weights_learn_fully_shard_works_and_every_rank_refuses_together(tmp_path):
    on_ranks(3, tmp_path, weigh_and_refuse)
