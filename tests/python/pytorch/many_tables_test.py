"""EmbeddingBagTables' one backward call, shared tables, concatenated batches, and vmap."""

import copy
from functools import partial
from itertools import accumulate

import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import sylvite
from sylvite.torch import EmbeddingBagTables, _sparse, embedding_bag

FEATURE_TABLES = 0, 1, 0, 2


def module(device="cpu", modes=("sum", "max", "mean")):
    tables = [
        nn.EmbeddingBag(9, 4, mode=modes[0], sparse=True),
        nn.EmbeddingBag(9, 3, mode=modes[1], include_last_offset=True),
        nn.EmbeddingBag(9, 2, mode=modes[2], padding_idx=1),
    ]
    return EmbeddingBagTables(tables, feature_tables=FEATURE_TABLES).to(device)


def concatenated(bags, device="cpu"):
    lengths = torch.randint(4, (len(FEATURE_TABLES) * bags,)).tolist()
    offsets = torch.tensor(list(accumulate(lengths, initial=0)), device=device)
    return torch.randint(9, (sum(lengths) + 2,), device=device), offsets


def one_by_one(tables, values, offsets, weights):
    bags, results = len(offsets) // len(FEATURE_TABLES), []
    for feature, table in enumerate(tables[each] for each in FEATURE_TABLES):
        own = offsets[feature * bags : (feature + 1) * bags + 1]
        entries = slice(own[0], own[-1])
        starts = (own if table.include_last_offset else own[:-1]) - own[0]
        results.append(
            table(values[entries], starts, None if weights is None else weights[entries])
        )
    return torch.cat(results, 1)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_concatenated_batch_and_shared_tables_give_pytorchs_gradients(weighted, device):
    ours = module(device, ["sum"] * 3) if weighted else module(device)
    theirs, (values, offsets) = copy.deepcopy(ours), concatenated(6, device)
    weights = torch.rand(len(values), device=device, requires_grad=True) if weighted else None
    outcomes = []
    for tables, call in ((ours, EmbeddingBagTables.__call__), (theirs, one_by_one)):
        pooled = call(tables, values, offsets, weights)
        learned = [*tables.parameters(), *[weights] * weighted]
        gradients = torch.autograd.grad(pooled.sin().sum(), learned)
        outcomes.append([pooled, *(each.to_dense() for each in gradients)])
    assert_close(*outcomes)


def test_the_backward_pass_is_one_call_even_beside_a_frozen_table(monkeypatch):
    tables, asked = module(), []
    tables[1].weight.requires_grad_(False)
    backward = sylvite.embedding_bag_tables_backward
    monkeypatch.setattr(
        sylvite,
        "embedding_bag_tables_backward",
        lambda *given, of: asked.append(of) or backward(*given, of=of),
    )
    tables(*concatenated(3)).sum().backward()
    assert asked == [[["sparse"], [], ["sparse"], ["weight"]]]
    assert tables[0].weight.grad.is_sparse


def test_a_batch_of_no_samples():
    assert module()(*concatenated(0)).shape == (0, 13)


def test_a_batch_that_does_not_fit_is_refused():
    tables, (values, offsets) = module(), concatenated(3)
    for given, words in [
        ((values, offsets[:-1]), "one more for the end"),
        ((values, offsets + 1), "must start at 0"),
        ((values[:1], offsets), "within the 1 values"),
        ((values, offsets, torch.ones(1)), "per_sample_weights"),
        ((values,), "offsets is not"),
        (([values] * 3,), "for 4 features"),
    ]:
        with pytest.raises(ValueError, match=words):
            tables(*given)
    with pytest.raises(ValueError, match="feature_tables has 3"):
        EmbeddingBagTables(tables, feature_tables=[3])


def test_the_plain_function_takes_numpy_and_one_list_for_all():
    table, grad = torch.zeros(3, 1).numpy(), torch.tensor([[2.0, 5.0]]).numpy()
    lookups = [sylvite.BagLookup(table, torch.tensor([rows]).numpy()) for rows in ([0, 0], [2])]
    found = sylvite.embedding_bag_tables_backward(grad, lookups, of=["sparse"])
    assert [(each.sparse_rows.item(), each.sparse_values.item()) for each in found] == [
        (0, 4),
        (2, 5),
    ]
    assert sylvite.embedding_bag_tables_backward_shape(grad, lookups)[1].weight.shape == (3, 1)
    with pytest.raises(ValueError, match="of has 1 lists, for 2 lookups"):
        sylvite.embedding_bag_tables_backward(grad, lookups, of=[["weight"]])


@pytest.mark.parametrize("with_offsets", [False, True])
@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_vmap_takes_all_samples_bags_and_gradients_in_one_call_each(mode, with_offsets):
    table, samples = torch.randn(9, 4), torch.randint(9, (5, 6) if with_offsets else (5, 2, 3))
    offsets = torch.tensor([0, 4, 4]) if with_offsets else None

    def loss(pool, table, indices):
        weights = indices.cos() if mode == "sum" else None
        return pool(indices, table, offsets, mode=mode, per_sample_weights=weights).sin().sum()

    class Calls(TorchDispatchMode):
        count = 0

        def __torch_dispatch__(self, operator, _types, args=(), kwargs=None):
            self.count += operator.namespace == "sylvite"
            return operator(*args, **kwargs or {})

    gradient = torch.func.grad_and_value(loss, 1)
    with Calls() as calls:
        found = torch.vmap(partial(gradient, embedding_bag, table))(samples)
    each = [gradient(nn.functional.embedding_bag, table, sample) for sample in samples]
    assert_close(found, tuple(map(torch.stack, zip(*each, strict=True))))
    assert calls.count == 2


def test_rows_on_a_gpu_are_read_again_only_if_others_were_added(monkeypatch):
    """To read them is to wait for the GPU. Here the CPU stands in for one."""
    monkeypatch.setattr(_sparse, "_is_slow_to_read", lambda _rows: True)
    reads = []
    monkeypatch.setattr(
        torch, "stack", lambda each, stack=torch.stack: reads.append(1) or stack(each)
    )
    tables = EmbeddingBagTables([nn.EmbeddingBag(9, 4, sparse=True) for _ in range(3)])
    tables([torch.tensor([[5, 2, 5]])] * 3).sum().backward()
    assert [each.weight.grad.is_coalesced() for each in tables] == [True] * 3
    assert reads == []

    tables([torch.tensor([[5, 0]])] * 3).sum().backward()
    assert reads == [1]
    for each in tables:
        rows = each.weight.grad._indices()[0].tolist()
        assert each.weight.grad.is_coalesced() == (rows == [0, 2, 5])
