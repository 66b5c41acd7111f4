"""The short ways of small calls: products that go to PyTorch, and the lean node of a lookup."""

from functools import partial

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

import sylvite.torch as st
from sylvite.torch import _learned_bags

# The operands' shapes, and whether their product goes to PyTorch.
PRODUCTS = [
    ((4, 4), (4, 4), True),
    ((4,), (4,), True),
    ((2, 3, 4), (4,), True),
    ((4,), (2, 4, 3), True),
    ((5, 2, 3, 4), (2, 4, 3), True),
    ((16, 64), (64, 63), True),
    ((16, 64), (64, 64), False),
    ((64, 4, 16), (16, 16), False),
    ((16, 16), (64, 16, 4), False),
    ((1, 3, 4), (2, 4, 3), False),
    ((0, 4), (4, 4), False),
]


def is_ours(result):
    return result.grad_fn.name() == "MatmulBackward"


def compiled_graph(function, *arguments, **options):
    graphs = []
    torch.compiler.reset()
    torch.compile(
        function, fullgraph=True, backend=lambda graph, _: graphs.append(graph) or graph, **options
    )(*arguments)
    return graphs[0].code


@pytest.mark.parametrize(("of_a", "of_b", "goes"), PRODUCTS)
def test_only_a_small_product_goes_to_pytorch(of_a, of_b, goes):
    a, b = torch.randn(of_a, requires_grad=True), torch.randn(of_b)
    result = st.matmul(a, b)
    assert is_ours(result) != goes
    assert_close(result, a @ b, rtol=1e-4, atol=1e-4)
    assert not goes or torch.equal(st.matmul(a.detach(), b), a.detach() @ b)
    assert ("sylvite" in compiled_graph(lambda a, b: st.matmul(a, b), a, b)) != goes  # noqa: PLW0108


class Square(torch.nn.Module):
    def forward(self, x):
        return st.matmul(x, x)


def test_a_small_product_stays_ours_in_16_bits_with_unknown_sizes_and_in_an_export():
    x = torch.randn(4, 4, requires_grad=True)
    assert is_ours(Square()(x.bfloat16()))
    assert "sylvite" in compiled_graph(Square(), x.bfloat16())
    assert "sylvite" in compiled_graph(Square(), x, dynamic=True)
    for strict in (False, True):
        assert "sylvite" in str(torch.export.export(Square(), (x,), strict=strict).graph)


@pytest.mark.usefixtures("no_fallback")
def test_a_small_product_stays_ours_without_fallback():
    x = torch.randn(4, 4, requires_grad=True)
    assert is_ours(Square()(x))
    assert "sylvite" in compiled_graph(Square(), x)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_small_product_serves_as_a_sparse_table(compiled):
    def loss(x):
        return st.embedding_bag(torch.tensor([[1, 1]]), Square()(x), mode="sum", sparse=True).sum()

    x = torch.eye(2, requires_grad=True)
    (torch.compile(loss, fullgraph=True, backend="aot_eager") if compiled else loss)(x).backward()
    assert x.grad.tolist() == [[0, 0], [4, 4]]


def test_a_small_product_serves_as_the_table_of_pytorchs_own_sparse_lookup():
    x = torch.eye(2, requires_grad=True)
    torch.nn.functional.embedding(torch.tensor([1, 1]), Square()(x), sparse=True).sum().backward()
    assert x.grad.tolist() == [[0, 0], [4, 4]]


def test_a_small_product_has_every_derivative_and_can_be_changed_in_place():
    x = torch.randn(3, 3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: Square()(x).mul_(2), x, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(Square(), x, check_fwd_over_rev=True)


def test_a_wrong_small_product_gets_our_error():
    x, freed = torch.ones(3, 3), torch.ones(3, 3)
    freed.untyped_storage().resize_(0)
    for other in (x[:2], x[0, 0], freed):
        with pytest.raises(ValueError, match="matmul"):
            st.matmul(x, other)


@pytest.fixture
def lean_calls(monkeypatch):
    """Gains an entry for each lookup that gets the lean node."""
    calls, real = [], _learned_bags.eager_learned_bags

    def noting(arguments):
        found = real(arguments)
        calls.extend([] if found is None else [len(arguments)])
        return found

    monkeypatch.setattr(_learned_bags, "eager_learned_bags", noting)
    return calls


def watched_gradients(*arguments):
    with torch.profiler.profile():
        return torch.autograd.grad(*arguments)


@pytest.mark.parametrize(
    "gradients",
    [torch.autograd.grad, watched_gradients, partial(torch.autograd.grad, create_graph=True)],
)
@pytest.mark.parametrize("count", [1, 4])
def test_the_lean_node_gives_pytorchs_gradients(count, gradients, lean_calls):
    options = [
        {"mode": "max", "padding_idx": -1},
        {"mode": "sum", "sparse": True},
        {"mode": "mean", "max_norm": 1.0},
        {"mode": "max"},
    ]
    tables = [torch.nn.EmbeddingBag(9, 2 + i, **each) for i, each in enumerate(options[:count])]
    indices, offsets = torch.randint(9, (count, 12)), torch.tensor([0, 5, 5]).expand(count, 3)
    weights = [torch.rand(12) if each.mode == "sum" else None for each in tables]
    batch = list(indices), list(offsets), weights
    ours = st.EmbeddingBagTables(tables)(*batch)
    theirs = torch.cat([table(*each) for table, *each in zip(tables, *batch, strict=True)], 1)
    assert lean_calls == [count]
    assert_close(ours, theirs)
    learned, grad = [each.weight for each in tables], torch.randn_like(ours)
    for found, expected in zip(
        gradients(ours, learned, grad), torch.autograd.grad(theirs, learned, grad), strict=True
    ):
        assert found.layout == expected.layout
        assert_close(found.to_dense(), expected.to_dense())


def test_the_lean_node_notices_changed_indices(lean_calls):
    indices = torch.tensor([[0, 1]])
    pooled = st.embedding_bag(indices, torch.ones(3, 2, requires_grad=True))
    indices += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        pooled.sum().backward()
    assert lean_calls == [1]


def test_other_lookups_keep_the_operators_node(lean_calls):
    indices, table = torch.tensor([[0, 1]]), torch.ones(3, 2, requires_grad=True)
    weights = torch.ones(1, 2, requires_grad=True)
    ours, theirs = (
        torch.autograd.grad(
            bag(indices, table, mode="sum", per_sample_weights=weights).sum(), (table, weights)
        )
        for bag in (st.embedding_bag, functional.embedding_bag)
    )
    assert_close(ours, theirs)
    with torch.inference_mode(), torch.enable_grad():
        assert not st.embedding_bag(indices, table).requires_grad
    assert lean_calls == []
